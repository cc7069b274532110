#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/lbfgs/contestants.hpp"
#include "benchmarks/support/measure.hpp"

// Whole solves, timed until the cost is within 1e-8 of the whole fall from the least one.

namespace race {

using Eigen::VectorXd;
using ravine::Index;

/// The clock of one run.
class Finish {
 public:
  explicit Finish(double target) : target_(target) {}

  /// For an objective to call with each cost. Ends the run at the target.
  void see(double cost) {
    if (is_reached(cost, evaluations_ + 1)) {
      throw peers::Enough{};
    }
  }

  /// The same as a callback, which sees the cost a little later.
  ravine::Action operator()(const ravine::Progress<double>& progress) {
    return is_reached(progress.cost, progress.evaluations) ? ravine::Action::stop
                                                           : ravine::Action::proceed;
  }

  [[nodiscard]] double seconds() const { return seconds_; }
  [[nodiscard]] Index evaluations() const { return evaluations_; }

 private:
  bool is_reached(double cost, Index evaluations) {
    evaluations_ = evaluations;
    if (cost <= target_) {
      seconds_ = measure::seconds_since(start_);
    }
    return cost <= target_;
  }

  double target_;
  double seconds_ = ravine::infinity<double>;
  Index evaluations_ = 0;
  measure::Clock::time_point start_ = measure::Clock::now();
};

struct Race {
  std::string title;  ///< The topic and the case.
  VectorXd start;
  peers::Function function;  ///< What the peers are given.
  peers::Box bounds = {};
  VectorXd l1 = {};

  using Runner = std::function<void(VectorXd& x, Finish& finish)>;

  /// `function`, which ends the run at the target.
  [[nodiscard]] peers::Function watched(Finish& finish) const {
    return [&](const peers::Point& at, peers::Gradient g) {
      const double cost = function(at, g);
      finish.see(cost + (l1.size() > 0 ? l1.dot(at.cwiseAbs()) : 0));
      return cost;
    };
  }

  void add(const std::string& contestant, const Runner& runner) const {
    measure::add(title + "/" + contestant, [*this, runner](benchmark::UserCounters& counters) {
      const double goal = target();
      double least = ravine::infinity<double>;
      measure::repeat(1, [&] {
        VectorXd x = start;
        Finish finish(goal);
        try {
          runner(x, finish);
        } catch (const peers::Enough&) {
        }
        least = std::min(least, finish.seconds());
        counters["evaluations"] = static_cast<double>(finish.evaluations());
      });
      return least;
    });
  }

  void add(const peers::Contestant& solver) const {
    add(solver.name, [*this, solver](VectorXd& x, Finish& finish) {
      solver.run(watched(finish), x, bounds, 20'000);
    });
  }

  /// Each peer that can take the problem.
  void add_peers() const {
    for (const peers::Contestant& solver : peers::contestants<double>()) {
      if (solver.name != "ravine" && (solver.takes_bounds || !bounds)) {
        add(solver);
      }
    }
  }

  void add_everyone() const {
    add(peers::ravine_on<double>(1));
    add_peers();
  }

 private:
  [[nodiscard]] double target() const {
    VectorXd x = start;
    ravine::LBFGS solver({.l1 = l1, .threads = 1});
    const auto best = bounds ? solver.minimize(function, x, *bounds) : solver.minimize(function, x);
    return best.cost + 1e-8 * (best.initial_cost - best.cost);
  }
};

}  // namespace race
