#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <ravine/core/monitor.hpp>
#include <ravine/search/damping.hpp>
#include <ravine/search/rounding_levels.hpp>
#include <ravine/solvers/lm_endgame.hpp>
#include <ravine/solvers/lm_options.hpp>
#include <ravine/solvers/lm_verdict.hpp>
#include <ravine/step/damped_step.hpp>

namespace ravine::detail {

/// The one Levenberg-Marquardt loop: `for (start(); propose();) judge();`. It comes in steps so
/// that many fits can run side by side, and share the evaluation of their trials.
///
/// Far from a solution, a trial is judged by its cost. Near one the loop goes blind: what is left
/// to gain is below the cost's rounding, and gradients judge instead. `Verdict` has the last word.
template <Point X, LinearSystem<X> System, Region Where, Object Watch>
class LmLoop {
 public:
  using Scalar = typename X::Scalar;

  LmLoop(System& system, X& x, const Where& bounds, Watch& monitor,
         const LevenbergMarquardtOptions& options, bool uniform_scale, Workspace& workspace)
      : system_(system),
        x_(x),
        bounds_(bounds),
        monitor_(monitor),
        options_(options),
        steps_(system, x, bounds, uniform_scale, workspace),
        damping_(options.damping_rule, options.initial_damping),
        held_(workspace) {}

  [[nodiscard]] const Result<Scalar>& result() const { return result_; }
  [[nodiscard]] const X& trial() { return steps_.trial(); }

  void start() {
    held_->extent = x_.cwiseAbs();
    result_.evaluations = 1;
    if (x_.allFinite() && linearize_trial(result_.cost)) {
      arrive();
    } else {
      finish(Status::non_finite_start);
    }
    result_.initial_cost = result_.cost;
  }

  /// Chooses the next trial point. False once the run is over.
  bool propose() {
    while (!finished_) {
      predicted_ = endgame_.is_undamped() ? solve_undamped() : solve_damped();
      if (predicted_ <= std::max(levels_.noise, levels_.negligible) && !endgame_.has_decrement() &&
          !review()) {
        continue;
      }
      if (by_secant_ && std::isfinite(predicted_)) {
        by_secant_ = steps_.solve_with_secant(predicted_);
      }
      if (std::isfinite(predicted_) && steps_.place_trial(damping_.step_length(), predicted_)) {
        if (const std::optional<Status> limit = monitor_.limit(result_)) {
          finish(*limit);
        }
        return !finished_;
      }
      by_secant_ = false;
      endgame_.resume_damping();
      damping_.stiffen(epsilon<Scalar>);
      if (damping_.exhausted()) {
        conclude(solve_undamped());
      }
    }
    return false;
  }

  /// Evaluates the trial point, and moves there if it is better.
  void judge() {
    const Scalar cost = evaluate();
    surprised_ = surprised_ || (predicted_ <= 1e-10 * result_.cost &&
                                std::abs(cost - result_.cost) > 100 * predicted_ + levels_.noise);
    if (endgame_.is_blind()) {
      judge_by_slopes(cost);
    } else {
      judge_by_cost(cost);
    }
  }

 private:
  struct Held {
    X extent, early_extent, spare;
  };

  double solve_damped() {
    const bool near_floor = damping_.value() < 10 * epsilon<Scalar>;
    return steps_.solve(damping_.value(), near_floor ? levels_.least_damping(result_.cost) : 0);
  }

  /// With as little damping as the system and rounding allow.
  double solve_undamped() {
    for (double floor = levels_.test_damping(result_.cost, x_.size());;
         floor = std::max<double>(100 * floor, epsilon<Scalar>)) {
      if (const double decrease = steps_.solve(0, floor); std::isfinite(decrease) || !(floor < 1)) {
        return decrease;
      }
    }
  }

  /// The damped step promises next to nothing: is that the damping's doing, or is this the end?
  /// True if a step stands ready. Otherwise the run is over, or the step must be solved for again.
  bool review() {
    const double decrement = endgame_.is_undamped() ? predicted_ : solve_undamped();
    endgame_.set_decrement(decrement);
    if (decrement <= levels_.finished || result_.cost == 0) {
      conclude(decrement);
    } else if (endgame_.is_blind()) {
      if (!endgame_.goes_on()) {
        conclude(decrement);
        return false;
      }
      endgame_.consider_undamped(predicted_);
      predicted_ = decrement;
      return endgame_.is_undamped();
    } else if (predicted_ <= levels_.noise && decrement > 4 * predicted_) {
      steps_.scales().forget();  // Try every damping, from the least up, before giving in.
      damping_.restart(levels_.least_damping(result_.cost));
      by_secant_ = false;
    }
    return false;
  }

  Scalar evaluate() {
    ++result_.evaluations;
    return system_.cost(trial());
  }

  [[nodiscard]] double gain(Scalar cost) const {
    return (double{result_.cost} - cost) / predicted_;
  }

  void judge_by_cost(Scalar cost) {
    const bool bent = gain(cost) < poor_gain && bend(cost);
    if (cost < result_.cost) {
      const double achieved = gain(cost);
      if (linearize_trial(cost)) {
        accept(cost, achieved, !bent);
        return;
      }
      system_.linearize(x_);
    }
    retreat();
    const bool futile =
        endgame_.has_decrement() && predicted_ <= levels_.noise &&
        (std::abs(cost - result_.cost) <= levels_.noise || predicted_ <= 1e-6 * levels_.noise);
    if (futile || damping_.exhausted()) {
      conclude(solve_undamped());
    }
  }

  /// Leads a poor trial back toward the valley's floor, for as long as each bend halves its
  /// shortfall.
  bool bend(Scalar& cost) {
    const Scalar straight = cost;
    if constexpr (AcceleratedSystem<System, X>) {
      bool pays = options_.geodesic_acceleration && !by_secant_ && predicted_ > levels_.noise &&
                  std::isfinite(cost);
      for (int round = 0; round < 4 && pays && !monitor_.limit(result_); ++round) {
        held_->spare = trial();
        const Scalar next = steps_.accelerate() ? evaluate() : cost;
        pays = gain(next) < poor_gain && 1 - gain(next) <= (1 - gain(cost)) / 2;
        if (next < cost) {
          cost = next;
        } else {
          steps_.trial() = held_->spare;
        }
      }
    }
    return cost < straight;
  }

  /// Costs can no longer be compared, but gradients still can: the trapezoid rule gives the
  /// decrease.
  void judge_by_slopes(Scalar cost) {
    constexpr double largest_tie = sizeof(Scalar) == 8 ? 1e-12 : 1e-5;
    const double allowance = std::min(levels_.noise, largest_tie * result_.cost);
    if (cost <= std::min<double>(result_.cost + allowance, result_.initial_cost)) {
      const double slope = system_.gradient().dot(trial() - x_);
      if (linearize_trial(cost)) {
        const double decrease = -(slope + system_.gradient().dot(trial() - x_)) / 2;
        if (decrease > 0) {
          accept(cost, decrease / predicted_, true);
          return;
        }
      }
      system_.linearize(x_);
    }
    retreat();
    if (!endgame_.bears_miss()) {
      conclude(solve_undamped());
    }
  }

  /// Moves the system to the trial point, and says whether all is finite there.
  bool linearize_trial(Scalar& cost) {
    const auto has_slopes = [&] {
      return std::isfinite((system_.gradient() + system_.diagonal()).sum());
    };
    cost = system_.linearize(trial());
    if constexpr (Box<Where>) {
      if (std::isfinite(cost) && !has_slopes() && steps_.step_off_bounds()) {
        cost = system_.linearize(trial());
      }
    }
    return std::isfinite(cost) && has_slopes();
  }

  /// Makes the trial point, at which the system stands, the current one.
  void arrive() {
    held_->extent = held_->extent.cwiseMax(trial().cwiseAbs());
    if (result_.iterations <= 10) {
      held_->early_extent = held_->extent;
    }
    levels_ = {result_.cost, trial(), held_->extent, system_.diagonal(), options_.tolerance};
    steps_.advance(levels_.negligible);
    x_ = trial();
    endgame_.leave_point();
  }

  /// `achieved` is the step's gain, and `straight` says that it was taken as solved for.
  void accept(Scalar cost, double achieved, bool straight) {
    const double decrease = double{result_.cost} - cost;
    // The cost has levelled off, yet the model still errs: the residuals' own curvature matters.
    by_secant_ = straight && damping_.is_adaptive() && decrease < 1e-3 * cost &&
                 (by_secant_ || std::abs(achieved - 1) > 0.02);
    slow_steps_ =
        options_.min_progress > 0 && decrease < options_.min_progress * cost ? slow_steps_ + 1 : 0;
    damping_.accept(achieved);
    result_.cost = cost;
    result_.damping = static_cast<Scalar>(damping_.value());
    ++result_.iterations;
    arrive();
    if (monitor_.report(result_, x_)) {
      finish(Status::stopped_by_callback);
    } else if (slow_steps_ == 3) {
      finish(Status::progress_limit);
    }
  }

  /// Gives up the shortcut that the failed step took, or else damps more.
  void retreat() {
    if (by_secant_) {
      by_secant_ = false;
    } else if (endgame_.is_undamped()) {
      endgame_.insist_on_damping();
    } else {
      damping_.reject(steps_.curvature());
    }
  }

  /// Ends the run with the status that it deserves, unless there is a way off a plateau.
  void conclude(double decrement) {
    std::optional<Status> limit;
    const auto cost_of_trial = [&]() -> double {
      limit = limit ? limit : monitor_.limit(result_);
      return limit ? result_.cost : evaluate();
    };
    // A J is in doubt if it is nearly singular, has grossly misled, or has been slow to lead.
    bool doubtful = surprised_ || result_.evaluations > 20;
    if constexpr (requires { system_.was_nearly_singular(); }) {
      doubtful = doubtful || system_.was_nearly_singular();
    }

    const std::optional<Status> status = Verdict<X, decltype(steps_)>{
        steps_,  x_,      held_->extent, held_->early_extent, system_.gradient(),
        bounds_, levels_, result_.cost,  decrement,           doubtful}(cost_of_trial);
    if (limit || status) {
      finish(limit ? *limit : *status);
    } else if (Scalar cost = 0; linearize_trial(cost) && cost < result_.cost) {
      damping_.restart(options_.initial_damping);
      endgame_.restart();
      accept(cost, 0.5, false);
    } else {
      finish(Status::zero_jacobian);
    }
  }

  void finish(Status status) {
    result_.status = status;
    result_.method = system_.method();
    finished_ = true;
  }

  // Just above the gain at which the damping stays put, so that a run cannot settle into short
  // steps.
  static constexpr double poor_gain = 0.6;

  System& system_;
  X& x_;
  const Where& bounds_;
  Watch& monitor_;
  const LevenbergMarquardtOptions& options_;
  DampedStep<X, System, Where> steps_;
  Damping damping_;
  Scratch<Held, X> held_;
  RoundingLevels<Scalar> levels_;
  Endgame<Scalar> endgame_{levels_};
  Result<Scalar> result_;
  double predicted_ = 0;  ///< The decrease in cost that the trial should bring.
  int slow_steps_ = 0;
  bool surprised_ = false;
  bool by_secant_ = false;
  bool finished_ = false;
};

}  // namespace ravine::detail
