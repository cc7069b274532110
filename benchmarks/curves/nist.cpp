// The time of NIST's 54 runs, as a geometric mean, beside Ceres's TinySolver. Needs
// RAVINE_DATA_DIR.

#include <cstdlib>
#include <deque>
#include <functional>
#include <map>

#include <benchmark/benchmark.h>

#include <ravine/problem/curve.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "benchmarks/support/measure.hpp"
#include "tests/support/nist.hpp"

#ifdef RAVINE_HAS_CERES
#include "benchmarks/support/tiny_solver.hpp"
#endif

namespace {

struct Run {
  const support::NistData& data;
  int start;
  std::function<void(Eigen::VectorXd& x)> solve;
};

double seconds_of(const Run& run, Eigen::VectorXd& x) {
  double least = ravine::infinity<double>;
  for (int repeat = 0; repeat < 5; ++repeat) {
    x = run.data.starts[run.start];
    const auto begin = measure::Clock::now();
    run.solve(x);
    least = std::min(least, measure::seconds_since(begin));
  }
  return least;
}

void time_runs(benchmark::State& state, const std::vector<Run>& runs) {
  Eigen::ArrayXd seconds(runs.size());
  Eigen::ArrayXd digits(runs.size());
  for ([[maybe_unused]] auto round : state) {
    for (Eigen::Index k = 0; k < seconds.size(); ++k) {
      Eigen::VectorXd x;
      seconds[k] = seconds_of(runs[k], x);
      digits[k] = support::matching_digits(x, runs[k].data.certified);
    }
    state.SetIterationTime(std::exp(seconds.log().mean()));
  }
  state.counters["runs with 6 digits"] = static_cast<double>((digits >= 6).count());
  state.counters["mean digits"] = digits.mean();
}

template <int Size, int Predictors, ravine::Object Model>
auto by_curve(const support::NistData& data, support::NistShape<Size, Predictors> /*shape*/,
              Model model) {
  return [problem = ravine::curve(model, data.predictors.leftCols<Predictors>(), data.values)](
             Eigen::VectorXd& x) {
    ravine::Vector<double, Size> p = x;
    ravine::LevenbergMarquardt{}.minimize(problem, p);
    x = p;
  };
}

#ifdef RAVINE_HAS_CERES
/// Its tolerance is as loose as still gives the most runs and 9 digits in the mean.
template <int Size, int Predictors, ravine::Object Model>
auto by_tiny_solver(const support::NistData& data, support::NistShape<Size, Predictors> shape,
                    Model model) {
  using Function = support::JetFunction<Size, decltype(nist_residuals(data, shape, model))>;
  return [solver = support::tuned_tiny_solver<Function>(1e-10),
          function = Function(data.values.size(), nist_residuals(data, shape, model))](
             Eigen::VectorXd& x) mutable {
    ravine::Vector<double, Size> p = x;
    solver.Solve(function, &p);
    x = p;
  };
}
#endif

}  // namespace

int main(int argc, char** argv) {
  const char* const folder = std::getenv("RAVINE_DATA_DIR");
  std::deque<support::NistData> sets;
  std::map<std::string, std::vector<Run>, std::greater<>> contestants;
  support::for_each_nist_model([&](const auto& names, auto shape, auto model) {
    for (std::size_t k = 0; folder != nullptr && k < names.size(); ++k) {
      const support::NistData& data = sets.emplace_back(support::read_nist(folder, names[k]));
      for (const int start : {0, 1}) {
        contestants["ravine"].push_back({data, start, by_curve(data, shape, model)});
#ifdef RAVINE_HAS_CERES
        contestants["TinySolver"].push_back({data, start, by_tiny_solver(data, shape, model)});
#endif
      }
    }
  });
  for (const auto& contestant : contestants) {
    benchmark::RegisterBenchmark(("NIST/54 runs/" + contestant.first).c_str(), time_runs,
                                 contestant.second)
        ->UseManualTime()
        ->Iterations(3);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
