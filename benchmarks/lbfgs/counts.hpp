#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "benchmarks/lbfgs/contestants.hpp"
#include "benchmarks/support/measure.hpp"
#include "tests/support/heap.hpp"
#include "tests/support/smooth_suite.hpp"

// Evaluations on the standard problems, and the vectors that LBFGS holds.

namespace counts {

using Eigen::VectorXd;
using Costs = std::vector<double>;

/// The cost at each evaluation of one run.
inline Costs trace(const peers::Contestant& solver, const support::SmoothCase& problem) {
  Costs costs;
  VectorXd x = problem.start;
  if (problem.bounds) {
    problem.bounds->project(x);
  }
  const peers::Function function = peers::on_views(problem);
  try {
    solver.run(
        [&](const peers::Point& at, peers::Gradient g) {
          costs.push_back(function(at, g));
          return costs.size() < 5000 ? costs.back() : throw peers::Enough{};
        },
        x, problem.bounds, 5000);
  } catch (const peers::Enough&) {
  }
  return costs;
}

struct Tally {
  double seconds = 0;
  int tried = 0;
  int solved = 0;
  int shared = 0;  ///< Solved by Ravine too.
  double log_ratios = 0;

  /// Each count of evaluations is zero for a failure.
  void add(double own, double ravines) {
    ++tried;
    solved += own > 0;
    if (own > 0 && ravines > 0) {
      ++shared;
      log_ratios += std::log(own / ravines);
    }
  }
};

/// One for each contestant, and a last one for Ravine's run to its own end.
inline std::vector<Tally> tally_suite() {
  const std::vector<peers::Contestant> solvers = peers::contestants<double>();
  std::vector<Tally> tallies(solvers.size() + 1);
  for (const support::SmoothCase& problem : support::smooth_suite(120)) {
    std::vector<Costs> traces(solvers.size());
    double least = ravine::infinity<double>;
    for (std::size_t k = 0; k < solvers.size(); ++k) {
      const auto start = measure::Clock::now();
      if (solvers[k].takes_bounds || !problem.bounds) {
        traces[k] = trace(solvers[k], problem);
      }
      tallies[k].seconds += measure::seconds_since(start);
      for (const double cost : traces[k]) {
        least = std::fmin(least, cost);
      }
    }
    const double target =
        least + std::min(1e-10 * (traces[0][0] - least), 1e-6 * std::max(1e-3, std::abs(least)));
    const auto needed = [&](const Costs& costs) {
      const auto hit =
          std::find_if(costs.begin(), costs.end(), [&](double cost) { return cost <= target; });
      return hit == costs.end() ? 0 : static_cast<double>(hit - costs.begin() + 1);
    };
    for (std::size_t k = 0; k < solvers.size(); ++k) {
      if (!traces[k].empty()) {
        tallies[k].add(needed(traces[k]), needed(traces[0]));
      }
    }
    VectorXd x = problem.start;
    const peers::Function function = peers::on_views(problem);
    const auto start = measure::Clock::now();
    const auto result = problem.bounds ? ravine::LBFGS().minimize(function, x, *problem.bounds)
                                       : ravine::LBFGS().minimize(function, x);
    tallies.back().seconds += measure::seconds_since(start);
    const bool right = result.converged() && result.cost <= target;
    tallies.back().add(right ? static_cast<double>(result.evaluations) : 0, needed(traces[0]));
  }
  return tallies;
}

inline void add_evaluations(const std::string& contestant, std::size_t place) {
  measure::add("LBFGS's evaluations/standard problems/" + contestant,
               [place](benchmark::UserCounters& counters) {
                 static const std::vector<Tally> tallies = tally_suite();
                 const Tally& tally = tallies[place];
                 counters["problems"] = tally.tried;
                 counters["solved"] = tally.solved;
                 counters["evaluations over Ravine's"] = std::exp(tally.log_ratios / tally.shared);
                 return tally.seconds;
               });
}

inline void add_vectors(const std::string& pairs, bool single) {
  measure::add(
      "LBFGS's memory/pairs in " + pairs + "/Ravine", [single](benchmark::UserCounters& counters) {
        const support::SmoothCase problem = support::smooth::torsion(500);
        const peers::Function function = peers::on_views(problem);
        VectorXd x = problem.start;
        const double before = support::heap_bytes();
        const auto start = measure::Clock::now();
        ravine::LBFGS solver({.max_iterations = 20, .single_history = single, .threads = 1});
        solver.minimize(function, x, *problem.bounds);
        counters["vectors"] = (support::heap_bytes() - before) / 8 / static_cast<double>(x.size());
        return measure::seconds_since(start);
      });
}

inline void add_all() {
  const std::vector<peers::Contestant> solvers = peers::contestants<double>();
  add_evaluations("Ravine", 0);
  add_evaluations("Ravine, until it says converged", solvers.size());
  for (std::size_t k = 1; k < solvers.size(); ++k) {
    add_evaluations(solvers[k].name, k);
  }
  add_vectors("float", true);
  add_vectors("double", false);
}

}  // namespace counts
