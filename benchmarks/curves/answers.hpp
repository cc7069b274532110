#pragma once

#include <cstdlib>

#include <benchmark/benchmark.h>

#include <ravine/core/random.hpp>
#include <ravine/problem/robust.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "benchmarks/support/least_squares_peers.hpp"
#include "tests/support/mgh.hpp"
#include "tests/support/nist.hpp"

// How many hard problems each solver solves, and how often it claims to when it has not.

namespace answers {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Order;

/// Minimises from x, and says whether it claims to have converged.
using Solver = std::function<bool(const support::AnyProblem&, VectorXd& x)>;

inline Solver tuned(const support::Peer& peer) {
  return [peer](const support::AnyProblem& problem, VectorXd& x) {
    const auto evaluate = [&](const double* at, double* r, double* jacobian, Order order) {
      VectorXd values(problem.rows);
      MatrixXd slopes(problem.rows, x.size());
      problem.linearize(VectorXd::Map(at, x.size()), values, slopes);
      VectorXd::Map(r, problem.rows) = values;
      if (jacobian != nullptr) {
        VectorXd::Map(jacobian, slopes.size()) = order == Order::rows
                                                     ? VectorXd(slopes.reshaped<Eigen::RowMajor>())
                                                     : VectorXd(slopes.reshaped());
      }
    };
    return peer.solve({static_cast<int>(problem.rows), evaluate}, {}, x);
  };
}

struct Tally {
  int runs = 0;
  int solved = 0;
  int false_claims = 0;

  /// `at_minimum` allows for local minima other than the one that is sought.
  void add(bool claimed, bool right, bool at_minimum) {
    ++runs;
    solved += right;
    false_claims += claimed && !right && !at_minimum;
  }
};

inline Tally mgh_tally(const Solver& solve) {
  Tally tally;
  for (const support::MghProblem& problem : support::mgh_problems()) {
    for (const double factor : {1, 10, 100}) {
      VectorXd x = problem.scaled_start(factor);
      VectorXd r(problem.rows);
      const bool claimed = solve(problem, x);
      problem.residuals(x, r);
      tally.add(claimed, problem.is_solved(r.squaredNorm() / 2),
                support::is_local_minimum(problem, x));
    }
  }
  return tally;
}

/// Ten runs from each start, with each entry shaken by up to 10%, and residuals in units from 1e-8
/// to 1e8.
inline Tally shaken_nist_tally(const Solver& solve) {
  Tally tally;
  ravine::Random random;
  const auto run = [&](const support::NistData& data, const support::AnyProblem& plain) {
    for (int k = 0; k < 20; ++k) {
      const double unit = std::pow(10, random.uniform(-8, 8));
      const support::AnyProblem problem =
          support::erase(ravine::weighted(plain, VectorXd::Constant(plain.rows, unit * unit)));
      VectorXd x = data.starts[k % 2].unaryExpr(
          [&](double entry) { return entry * random.uniform(0.9, 1.1); });
      const bool claimed = solve(problem, x);
      tally.add(claimed, support::matching_digits(x, data.certified) >= 6,
                support::is_local_minimum(plain, x));
    }
  };
  support::for_each_nist_model([&](const auto& names, auto shape, auto model) {
    for (const std::string& name : names) {
      const support::NistData data = support::read_nist(std::getenv("RAVINE_DATA_DIR"), name);
      run(data, support::differentiated(data.values.size(), nist_residuals(data, shape, model)));
    }
  });
  return tally;
}

inline void add_tally(const std::string& collection, Tally (*count)(const Solver&)) {
  const auto add = [&](const std::string& name, const Solver& solve) {
    benchmark::RegisterBenchmark(("least-squares answers/" + collection + "/" + name).c_str(),
                                 [=](benchmark::State& state) {
                                   for ([[maybe_unused]] auto round : state) {
                                     const Tally tally = count(solve);
                                     state.counters = {{"runs", tally.runs},
                                                       {"solved", tally.solved},
                                                       {"false claims", tally.false_claims}};
                                   }
                                 })
        ->Iterations(1);
  };
  for (const bool bends : {true, false}) {
    add(bends ? "Ravine" : "Ravine without acceleration",
        [=](const support::AnyProblem& problem, VectorXd& x) {
          return ravine::LevenbergMarquardt({.geodesic_acceleration = bends})
              .minimize(problem, x)
              .converged();
        });
  }
  add("Ravine with the tenfold rule", [](const support::AnyProblem& problem, VectorXd& x) {
    return ravine::LevenbergMarquardt({.damping_rule = ravine::DampingRule::tenfold})
        .minimize(problem, x)
        .converged();
  });
  for (const support::Peer& peer : support::least_squares_peers()) {
    add(peer.name, tuned(peer));
  }
}

/// The NIST rows need RAVINE_DATA_DIR.
inline void add_all() {
  add_tally("Moré-Garbow-Hillstrom", mgh_tally);
  if (std::getenv("RAVINE_DATA_DIR") != nullptr) {
    add_tally("NIST, shaken and rescaled", shaken_nist_tally);
  }
}

}  // namespace answers
