// Sparse problems beside Ceres, on one thread. The data sets come from RAVINE_DATA_DIR.

#include <cstdlib>
#include <filesystem>

#include "benchmarks/sparse/race.hpp"

namespace bench {
namespace {

constexpr const char* cholesky = "sparse_normal_cholesky";
const std::string on_defaults = "sparse problems, to the last digit/";

template <std::invocable Make>
auto race(const std::string& name, Leader leader, Make make) {
  return Race(name, leader, std::function(make));
}

/// Both interfaces to where Ceres stops, and Ceres to where the default stops.
template <std::invocable Make>
void race_both_ways(const std::string& topic, const std::string& name, const char* solver,
                    Make make) {
  race(topic + "/" + name, Leader::ceres, make).ceres(solver).blocks().matrix();
  race(on_defaults + name, Leader::ravine, make).blocks().ceres(solver);
}

void add_data_sets(const std::filesystem::path& folder) {
  const auto bundle = [=](const std::string& size, double huber) {
    return [=] {
      return case_of(example::read_bundle(folder / ("problem-" + size + "-pre.txt")), huber);
    };
  };
  for (const std::string size : {"21-11315", "39-18060"}) {
    race_both_ways("bundle adjustment", size, "dense_schur", bundle(size, 0));
  }
  race("bundle adjustment/21-11315 with Huber's loss", Leader::ceres, bundle("21-11315", 1))
      .ceres("dense_schur")
      .blocks();
  for (const std::string name : {"intel", "MIT"}) {
    race_both_ways("pose graphs", name, cholesky,
                   [=] { return case_of(example::read_pose_graph(folder / (name + ".g2o"))); });
  }
}

void add_seeded_cases() {
  race_both_ways("bundle adjustment", "turntable of 200 cameras", "sparse_schur",
                 [] { return case_of(turntable(200, 10'000)); });
  race("bundle adjustment/turntable of 2,000 cameras", Leader::ceres,
       [] { return case_of(turntable(2'000, 100'000)); })
      .ceres("sparse_schur")
      .blocks();
  race_both_ways("pose graphs", "city of 25 poses", cholesky, [] { return case_of(city(5)); });
  race_both_ways("pose graphs", "city of 6,400 poses", cholesky, [] { return case_of(city(80)); });
  race_both_ways("meshes", "line of 20,000", cholesky, [] { return mesh(20'000, 1); });
  race_both_ways("meshes", "image of 200^2", cholesky, [] { return mesh(200, 2); });
  race_both_ways("meshes", "volume of 24^3", cholesky, [] { return mesh(24, 3); });
  race("meshes/image of 100^2 with bounds", Leader::ceres,
       [] {
         Case<Contrast> image = mesh(100, 2);
         image.limit = 0.3;
         return image;
       })
      .ceres(cholesky)
      .blocks();
  race(on_defaults + "volume of 20^3 in float", Leader::ravine, [] { return mesh(20, 3); })
      .in_float()
      .ceres(cholesky);
  if (std::getenv("RAVINE_LONG_RUNS") != nullptr) {
    race("meshes/volume of 52^3", Leader::ceres, [] { return mesh(52, 3); })
        .ceres(cholesky)
        .blocks();
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  if (const char* data = std::getenv("RAVINE_DATA_DIR"); data != nullptr && *data != '\0') {
    bench::add_data_sets(std::filesystem::path(data) / "bal");
  }
  bench::add_seeded_cases();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
