#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "benchmarks/lbfgs/contestants.hpp"
#include "benchmarks/support/measure.hpp"

// The solver's own time for an iteration.

namespace own_time {

using measure::Clock;
using ravine::Index;
using ravine::Real;

/// A chain of Rosenbrock valleys: cheap to evaluate, and not solved within the iterations timed.
template <Real Scalar>
Scalar chained_valleys(const Scalar* x, Index n, Scalar* g) {
  const Scalar steepness = n == 2 ? 1e4 : 100;  // Or one valley would be solved too soon.
  double cost = 0;
  Scalar carried = 0;
  for (Index i = 0; i + 1 < n; ++i) {
    const Scalar across = x[i + 1] - x[i] * x[i];
    cost += steepness * across * across + (1 - x[i]) * (1 - x[i]);
    g[i] = carried - 4 * steepness * x[i] * across - 2 * (1 - x[i]);
    carried = 2 * steepness * across;
  }
  g[n - 1] = carried;
  return static_cast<Scalar>(cost);
}

/// The time between evaluations once the history is full, times the evaluations in an iteration.
/// Every run takes the same steps, so each stretch counts with its least time in any run.
template <Real Scalar>
double seconds_per_iteration(const peers::ContestantIn<Scalar>& solver, Index n, int iterations) {
  constexpr int warm_up = 15;
  const bool apart = n >= 1000;  // Reading the clock at every evaluation would distort the rest.
  std::vector<double> stretches(apart ? iterations - warm_up : 1, ravine::infinity<double>);
  int evaluations = 0;
  int done = 0;
  Clock::time_point left;
  const peers::FunctionIn<Scalar> objective = [&](const auto& at, auto g) {
    const int past = ++evaluations - warm_up;
    if (apart ? past > 0 && evaluations <= iterations : evaluations == iterations) {
      double& stretch = stretches[apart ? past - 1 : 0];
      stretch = std::min(stretch, measure::seconds_since(left));
    }
    const Scalar cost = chained_valleys(at.data(), n, g.data());
    if (apart || past == 0) {
      left = Clock::now();
    }
    return cost;
  };
  measure::repeat(n > 1'000'000 ? 2 : 3, [&] {
    ravine::Vector<Scalar> x = Eigen::VectorXd::LinSpaced(n, -1.2, -0.4).cast<Scalar>();
    evaluations = 0;
    done = solver.run(objective, x, {}, iterations);
  });
  const double total = std::accumulate(stretches.begin(), stretches.end(), 0.0);
  return done < iterations ? ravine::infinity<double>
                           : total / (iterations - warm_up) * evaluations / iterations;
}

template <Real Scalar>
void add(const std::string& topic, Index n, int iterations) {
  std::vector<peers::ContestantIn<Scalar>> solvers = peers::contestants<Scalar>();
  if (n >= 1'000'000) {  // These two would take minutes, and are far from the fastest.
    std::erase_if(solvers, [](const auto& solver) {
      return solver.name == "Ceres" || solver.name == "L-BFGS-B";
    });
    solvers.insert(solvers.begin() + 1, peers::ravine_on<Scalar>(2));
  }
  const std::string title =
      topic + "/n = " + std::to_string(n) + (std::same_as<Scalar, float> ? ", float/" : "/");
  for (const auto& solver : solvers) {
    measure::add(title + solver.name, [=](benchmark::UserCounters&) {
      return seconds_per_iteration(solver, n, iterations);
    });
  }
}

inline void add_all() {
  const std::string topic = "LBFGS's own time";
  for (const Index n : {2, 10, 100, 1000, 10'000, 100'000, 1'000'000}) {
    add<double>(topic, n, 60);
  }
  for (const Index n : {300, 3000, 30'000}) {  // With more, float's rounding ends the run too soon.
    add<float>(topic, n, 60);
  }
  if (std::getenv("RAVINE_LONG_RUNS") != nullptr) {
    add<double>("LBFGS at ten million", 10'000'000, 30);
  }
}

}  // namespace own_time
