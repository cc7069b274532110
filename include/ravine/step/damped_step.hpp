#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <ravine/core/bounds.hpp>
#include <ravine/core/context.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/variable_scales.hpp>

namespace ravine::detail {

/// Turns a linear system and an amount of damping into a trial point that keeps to the bounds.
template <Point X, LinearSystem<X> System, Region Where>
class DampedStep {
 public:
  using Scalar = typename X::Scalar;

  DampedStep(System& system, const X& x, const Where& bounds, bool uniform, Workspace& workspace)
      : system_(system), x_(x), bounds_(bounds), held_(workspace) {
    held_->scales.reset(x.size(), uniform);
    for (X* vector :
         {&held_->damping, &held_->step, &held_->extra, &held_->spare, &held_->gradient}) {
      vector->setZero(x.size());
    }
    held_->trial = x;
  }

  /// Follows the system to the trial point, just before x does. A variable counts as on a bound if
  /// reaching it could gain no more than `negligible`.
  void advance(double negligible) {
    negligible_ = negligible;
    held_->scales.update(system_.diagonal(), trial() - x_);
    held_->gradient_change = system_.gradient() - held_->gradient;
    held_->gradient = system_.gradient();
  }

  [[nodiscard]] VariableScales<X>& scales() { return held_->scales; }
  [[nodiscard]] const VariableScales<X>& scales() const { return held_->scales; }
  [[nodiscard]] const X& step() const { return held_->step; }
  [[nodiscard]] X& trial() { return held_->trial; }

  /// Whether variable j is fixed, or pressed against a bound.
  [[nodiscard]] bool is_held(Index j) const {
    if constexpr (Box<Where>) {
      const Scalar slope = system_.gradient()[j];
      const Scalar room = slope > 0 ? x_[j] - bounds_.lower[j] : bounds_.upper[j] - x_[j];
      return bounds_.lower[j] == bounds_.upper[j] ||
             (slope != 0 && (room <= 2 * epsilon<Scalar> * std::abs(x_[j]) ||
                             (room * std::abs(slope) <= negligible_ &&
                              room * scales().norms()[j] < std::abs(slope) * epsilon<Scalar>)));
    } else {
      return false;
    }
  }

  /// Solves for the free variables with `damping` times the scales, but at least `floor` times the
  /// squared column norms. Returns the decrease that the model predicts, or NaN without a solution.
  double solve(double damping, double floor) {
    using Range = std::numeric_limits<Scalar>;
    const auto share = static_cast<Scalar>(std::min<double>(damping, Range::max()));
    X& d = held_->damping;
    d = (share * scales().values())
            .cwiseMax(static_cast<Scalar>(floor) * scales().norms())
            .cwiseMax(Range::min())
            .cwiseMin(Range::max() / 4);
    if (Box<Where> || scales().any_dead()) {
      for (Index j = 0; j < d.size(); ++j) {
        d[j] = is_held(j) ? infinity<Scalar> : scales().is_dead(j) ? 1 : d[j];
      }
    }
    return system_.solve(d, held_->step) ? predicted_decrease() : not_a_number<double>;
  }

  /// Solves again with the model corrected by one BFGS update, so that along the last move it has
  /// the curvature that was really met. J'J misses part of it where the residuals are large, and
  /// near such a minimum would converge only linearly (Fletcher and Xu 1987). False if the step and
  /// its `predicted` decrease stay as they were.
  bool solve_with_secant(double& predicted) {
    const X& s = scales().last_move();
    X& y = held_->extra;
    for (Index j = 0; j < s.size(); ++j) {
      if (Box<Where> && s[j] != 0 && is_held(j)) {
        return false;
      }
      y[j] = held_->gradient_change[j] + pull(j, s[j]);
    }
    const Scalar bend = s.dot(y);
    if (!(bend > 0)) {
      return false;
    }
    const Scalar along = s.dot(system_.gradient()) / bend;
    held_->spare = along * y - system_.gradient();
    system_.solve_again(held_->spare, held_->step);
    held_->step -= (along + y.dot(step()) / bend) * s;
    predicted = predicted_decrease();
    return true;
  }

  /// Makes the trial point from a share of the last step, and brings its `predicted` decrease up to
  /// date. False unless the point is finite and promises one.
  bool place_trial(double length, double& predicted) {
    bool altered = length != 1;
    if constexpr (Box<Where>) {
      for (int round = 0; pin_crossings(); ++round) {
        altered = true;
        if (round == max_rounds || !solve_around_pins()) {
          break;
        }
      }
    }
    if (length != 1) {
      held_->step *= static_cast<Scalar>(length);
    }
    trial() = x_ + step();
    if constexpr (Box<Where>) {
      for (Index j = 0; j < x_.size(); ++j) {  // Rounding must neither miss a bound nor pass it.
        trial()[j] = step()[j] == bounds_.lower[j] - x_[j]   ? bounds_.lower[j]
                     : step()[j] == bounds_.upper[j] - x_[j] ? bounds_.upper[j]
                                                             : trial()[j];
      }
      bounds_.project(trial());
    }
    if (altered) {
      system_.multiply(step(), held_->spare);
      predicted = -step().dot(system_.gradient() + held_->spare / 2);
    }
    return predicted > 0 && std::isfinite(predicted + trial().sum());
  }

  /// A model such as a root has a value on its bound but no slope, so the trial moves a hair
  /// inside. The system stands at the trial point. False if no bound is to blame.
  bool step_off_bounds() {
    bool moved = false;
    for (Index j = 0; j < x_.size(); ++j) {
      Scalar& value = trial()[j];
      const Scalar inward = value == bounds_.lower[j] ? 1 : value == bounds_.upper[j] ? -1 : 0;
      if (inward != 0 && !std::isfinite(system_.diagonal()[j])) {
        const Scalar size = std::max(std::abs(value), std::abs(x_[j] - value));
        value += inward * epsilon<Scalar> * (size > 0 ? size : epsilon<Scalar>);
        moved = true;
      }
    }
    bounds_.project(trial());
    return moved;
  }

  /// The model's curvature along the step, as a multiple of the scales.
  [[nodiscard]] double curvature() const {
    const double ratio = -system_.gradient().dot(step()) / scales().squared_length(step());
    return std::isfinite(ratio) ? ratio : 0;
  }

  /// Geodesic acceleration (Transtrum and Sethna 2012), with the second derivative of r along the
  /// step taken from the trial itself. Moves the trial and returns true, unless the bend is too
  /// sharp.
  bool accelerate()
    requires AcceleratedSystem<System, X>
  {
    X& b = held_->spare;
    X& bend = held_->extra;
    system_.cross_gradient(trial(), b);
    for (Index j = 0; j < b.size(); ++j) {
      b[j] =
          -b[j] - pull(j, trial()[j] - x_[j]);  // -J'(r(trial) - r - J step), as (H + d) step = -g.
    }
    system_.solve_again(b, bend);
    if (!(scales().squared_length(bend) <= scales().squared_length(step()))) {
      return false;
    }
    trial() += bend;
    if constexpr (Box<Where>) {
      bounds_.project(trial());
    }
    return true;
  }

 private:
  static constexpr int max_rounds = 8;

  struct Held {
    VariableScales<X> scales;
    X damping, step, trial, gradient, gradient_change, extra, spare;
  };

  /// Of a step that solves the damped equations.
  [[nodiscard]] double predicted_decrease() const {
    if constexpr (!Box<Where>) {
      return step().dot(held_->damping.cwiseProduct(step()) - system_.gradient()) / 2;
    }
    double twice = 0;
    for (Index j = 0; j < x_.size(); ++j) {
      twice += step()[j] * (double{pull(j, step()[j])} - system_.gradient()[j]);
    }
    return twice / 2;
  }

  /// The damping's pull on variable j, which is nothing if a bound holds it.
  [[nodiscard]] Scalar pull(Index j, Scalar move) const {
    return Box<Where> && std::isinf(held_->damping[j]) ? 0 : held_->damping[j] * move;
  }

  /// Stops at its bound each variable that the step would carry past it. True if there was one.
  bool pin_crossings() {
    bool crossed = false;
    for (Index j = 0; j < x_.size(); ++j) {
      const Scalar inside =
          std::clamp(step()[j], bounds_.lower[j] - x_[j], bounds_.upper[j] - x_[j]);
      if (std::abs(inside) < std::abs(step()[j])) {
        held_->step[j] = inside;
        held_->damping[j] = infinity<Scalar>;
        crossed = true;
      }
    }
    return crossed;
  }

  /// Gives the free variables their best step, now that the pinned ones move as far as they can.
  bool solve_around_pins() {
    X& pinned = held_->extra;
    for (Index j = 0; j < x_.size(); ++j) {
      pinned[j] = std::isinf(held_->damping[j]) ? step()[j] : 0;
    }
    if (!system_.solve(held_->damping, trial())) {
      return false;
    }
    system_.multiply(pinned, held_->spare);
    system_.solve_again(held_->spare, held_->step);
    held_->step = pinned + (trial() - step());
    return true;
  }

  System& system_;
  const X& x_;
  const Where& bounds_;
  double negligible_ = 0;
  Scratch<Held, X> held_;
};

}  // namespace ravine::detail
