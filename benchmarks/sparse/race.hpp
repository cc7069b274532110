#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/sparse/sparse_jacobian.hpp>

#ifdef RAVINE_HAS_CERES
#include "benchmarks/sparse/ceres_peer.hpp"
#endif
#include "benchmarks/sparse/cases.hpp"

#include <benchmark/benchmark.h>

// A race is to one cost. One side stops by its own defaults, and the other once it gets as low.

namespace bench {

enum class Leader { ceres, ravine };

struct Outcome {
  double cost;
  Index steps;
  bool converged;
};

inline std::string miss_of(const Outcome& outcome, std::optional<double> target) {
  return target ? ravine::detail::join("above that cost by ",
                                       static_cast<float>(outcome.cost / *target - 1),
                                       " of it after ", outcome.steps, " steps")
                : "did not converge";
}

/// On default options, but stops at the `target` cost if there is one.
template <ravine::Real Scalar, Analytic Function, ravine::CountsResiduals Problem>
Outcome solve_with_ravine(const Case<Function>& given, const Problem& problem,
                          std::optional<double> target) {
  const std::function<ravine::Action(const ravine::Progress<Scalar>&)> watch =
      [&](const auto& now) {
        return target && now.cost <= *target ? ravine::Action::stop : ravine::Action::proceed;
      };
  ravine::Vector<Scalar> x = given.start.template cast<Scalar>();
  ravine::LevenbergMarquardt<Scalar> lm({.threads = 1});
  const auto result = given.is_bounded()
                          ? lm.minimize(problem, x, given.template bounds<Scalar>(), watch)
                          : lm.minimize(problem, x, watch);
  // A cost that was summed in float is too coarse to set a target.
  const double cost = std::same_as<Scalar, double>
                          ? result.cost
                          : given.blocks.residuals(x.template cast<double>()).squaredNorm() / 2;
  return {cost, result.iterations, result.converged()};
}

/// The contestants on one case. The leader's first sets the target, so it must be entered first.
template <Analytic Function>
class Race {
 public:
  using Solver = std::function<Outcome(std::optional<double> target)>;
  using Prepare = std::function<Solver(const Case<Function>&)>;

  Race(std::string name, Leader leader, std::function<Case<Function>()> make)
      : name_(std::move(name)),
        leader_(leader),
        shared_(std::make_shared<Shared>(std::move(make))) {}

  Race& blocks() {
    return enter("ravine", Leader::ravine, [](const Case<Function>& given) -> Solver {
      return [&](auto target) { return solve_with_ravine<double>(given, given.blocks, target); };
    });
  }

  Race& matrix() {
    return enter("ravine_matrix", Leader::ravine, [](const Case<Function>& given) -> Solver {
      return [&](auto target) {
        return solve_with_ravine<double>(given, ravine::sparse(given), target);
      };
    });
  }

  Race& in_float() {
    return enter("ravine", Leader::ravine, [](const Case<Function>& given) -> Solver {
      const auto single = std::make_shared<ravine::ResidualBlocks<float>>(given.in_float());
      return [&given, single](auto target) {
        return solve_with_ravine<float>(given, *single, target);
      };
    });
  }

  Race& ceres([[maybe_unused]] const std::string& solver) {
#ifdef RAVINE_HAS_CERES
    enter("ceres_" + solver, Leader::ceres, [=](const Case<Function>& given) -> Solver {
      return [peer = std::make_shared<CeresPeer>(given, solver)](auto target) {
        const ceres::Solver::Summary summary = peer->solve(target);
        return Outcome{summary.final_cost, summary.num_successful_steps - 1,
                       summary.termination_type == ceres::CONVERGENCE};
      };
    });
#endif
    return *this;
  }

 private:
  struct Shared {
    explicit Shared(std::function<Case<Function>()> maker) : make(std::move(maker)) {}

    std::function<Case<Function>()> make;
    std::optional<Case<Function>> given;  ///< Made when it is first needed.
    Prepare first_leader;
    std::optional<double> cost;
  };

  Race& enter(const std::string& contestant, Leader side, const Prepare& prepare) {
    const bool leads = side == leader_;
    if (leads && !shared_->first_leader) {
      shared_->first_leader = prepare;
    }
    const auto run = [=, shared = shared_](benchmark::State& state) {
      const Case<Function>& given =
          shared->given ? *shared->given : shared->given.emplace(shared->make());
      if (!leads && !shared->cost && shared->first_leader) {
        shared->cost = shared->first_leader(given)({}).cost;
      }
      // The margin is for the rounding of the sums.
      const auto target =
          leads || !shared->cost ? std::nullopt : std::optional(*shared->cost * (1 + 1e-12));
      const Solver solve = prepare(given);
      for ([[maybe_unused]] auto repeat : state) {
        const Outcome outcome = solve(target);
        shared->cost = shared->cost.value_or(outcome.cost);
        state.counters["steps"] = static_cast<double>(outcome.steps);
        state.counters["cost"] = outcome.cost;
        if (!(target ? outcome.cost <= *target : outcome.converged)) {
          state.SkipWithError(miss_of(outcome, target).c_str());
          break;
        }
      }
    };
    benchmark::RegisterBenchmark((name_ + "/" + contestant).c_str(), run)
        ->UseRealTime()
        ->MinTime(0.1)
        ->Unit(benchmark::kMillisecond);
    return *this;
  }

  std::string name_;
  Leader leader_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace bench
