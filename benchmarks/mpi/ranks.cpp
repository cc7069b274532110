// Times one process alone, and then all ranks, on a million rows: mpirun -n 2 bench_mpi

#include <algorithm>
#include <string>

#include <benchmark/benchmark.h>

#include <ravine/mpi/distributed.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>
#include <ravine/solvers/lbfgs.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "examples/mpi/wave_rows.hpp"

namespace {

/// The ranks measure together, and then the first one alone reports.
void add(const std::string& name, double seconds, double alone) {
  const auto body = [=](benchmark::State& state) {
    for (auto _ : state) {
      state.SetIterationTime(seconds);
    }
    if (alone > 0) {
      state.counters["gain"] = alone / seconds;
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->UseManualTime()->Iterations(1);
}

}  // namespace

int main(int argc, char** argv) {
  constexpr Eigen::Index rows = 1'000'000;
  ravine::mpi::Group group;
  const ravine::Mlp<double> net({8, 20, 1});
  const auto whole = example::wave_rows(net, {0, group.rank() == 0 ? rows : 0});
  const auto shared = ravine::mpi::distributed(group, example::wave_rows(net, group.share(rows)));
  // With a row a rank, nothing is left but what does not shrink as ranks are added.
  const auto bare =
      ravine::mpi::distributed(group, example::wave_rows(net, group.share(group.size())));

  const auto compare = [&](const std::string& name, auto solver) {
    const auto time = [&](const auto& problem, double& least) {
      Eigen::VectorXd weights = net.initial_weights(7);
      const double start = MPI_Wtime();
      const auto iterations = static_cast<double>(solver.minimize(problem, weights).iterations);
      least = std::min(least, (MPI_Wtime() - start) / iterations);
    };
    double alone = ravine::infinity<double>;
    double together = alone;
    double fixed = alone;
    for (int run = 0; run < 3; ++run) {
      if (whole) {
        time(*whole, alone);
      }
      MPI_Barrier(MPI_COMM_WORLD);
      time(shared, together);
    }
    for (int run = 0; run < 3; ++run) {
      time(bare, fixed);
    }
    const std::string title = "MPI/" + name + "/Ravine, ";
    add(title + "one process", alone, 0);
    add(title + std::to_string(group.size()) + " ranks", together, alone);
    add(title + "without rows", fixed, 0);
  };
  compare("LevenbergMarquardt", ravine::LevenbergMarquardt({.max_iterations = 3, .threads = 1}));
  compare("LBFGS", ravine::LBFGS({.max_iterations = 10, .threads = 1}));
  compare("ImprovedLBFGS, batches of 8,192",
          ravine::ImprovedLBFGS({.epochs = 2, .batch_size = 8192, .threads = 1}));
  if (group.rank() == 0) {
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
  }
}
