#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include <ravine/problem/stencil.hpp>

namespace ravine::detail {

/// The relative error at which a differenced column is good enough.
template <Real Scalar>
double difference_error() {
  return std::sqrt(double{epsilon<Scalar>}) / 4;
}

/// The Jacobians of `f(x, r)` at the points of one run, by differences inside the bounds.
///
/// A step that suits a parameter cannot be told from its value: 1e-13 may be a poor guess at 40,
/// and 1.7e9 the centre of a peak of width 2. So each step starts in proportion to the value, and
/// then moves while the error that central differences themselves show goes down. These also show
/// what a one-sided difference would err by, so later points can often do with half the work.
template <Point X>
class Differences {
 public:
  using Scalar = typename X::Scalar;
  using Values = Vector<Scalar>;

  /// Starts a new run.
  void forget() { columns_.clear(); }

  /// Whether x is so near the last point that its central differences hold here too.
  [[nodiscard]] bool hold_at(const X& x) const {
    bool near = !columns_.empty() && two_sided_;
    for (Index j = 0; j < x.size() && near; ++j) {
      near = std::abs(x[j] - stencil_.x()[j]) <= columns_[j].best.step / 100;
    }
    return near;
  }

  /// `r` is f at x. The caller's gradient is J' `pulls`; J may be one-sided while that gradient is
  /// above the error that this brings, so never near a minimum.
  template <std::invocable<const X&, Values&> Function>
  void operator()(Function f, const X& x, const Values& r, const Values& pulls,
                  BoundsView<Scalar> bounds, Matrix<Scalar>& jacobian) {
    if (std::isnan((r * 0).sum())) {
      jacobian.setConstant(not_a_number<Scalar>);
      forget();
      return;
    }
    stencil_.centre(x, r, bounds);
    const bool begun = !columns_.empty();
    columns_.resize(x.size());
    two_sided_ = !begun || !one_side_serves(f, pulls, jacobian);
    if (two_sided_) {
      take_both_sides(f, begun, jacobian);
    }
  }

 private:
  static constexpr double eps = epsilon<Scalar>;

  /// What is known of a column from its last central difference.
  struct Known {
    StepReading best;
    bool adapted = false;  ///< Whether the step in proportion to the value would not do.
  };

  [[nodiscard]] double first_step(Index j) const {
    const double size = std::abs(stencil_.x()[j]);
    return columns_[j].adapted ? columns_[j].best.step : std::cbrt(eps) * (size != 0 ? size : 1);
  }

  [[nodiscard]] double first_offset(Index j) const {
    return stencil_.first_offset(j, first_step(j));
  }

  /// If false, it leaves each column of J as the change in f, and not yet a slope.
  template <std::invocable<const X&, Values&> Function>
  bool one_side_serves(Function& f, const Values& pulls, Matrix<Scalar>& jacobian) {
    double worst_error = 0;
    double steepest = 0;
    for (Index j = 0; j < jacobian.cols(); ++j) {
      if (stencil_.is_fixed(j)) {
        jacobian.col(j).setZero();
        continue;
      }
      const double offset = first_offset(j);
      jacobian.col(j) = stencil_.change(f, j, offset);
      const double change = jacobian.col(j).norm();
      worst_error = std::max(worst_error, one_sided_error(columns_[j].best, change));
      const double rise = jacobian.col(j).dot(pulls) / change;
      const double room = rise * offset < 0 ? stencil_.room_above(j) : stencil_.room_below(j);
      steepest = std::max(steepest, room > std::abs(offset) ? std::abs(rise) : 0);
    }
    if (!(steepest > 2 * worst_error * pulls.norm())) {
      return false;
    }
    for (Index j = 0; j < jacobian.cols(); ++j) {
      jacobian.col(j) *= stencil_.is_fixed(j) ? 0 : 1 / stencil_.moved(j, first_offset(j));
    }
    return true;
  }

  /// The relative error of a one-sided difference whose norm is `change`. Once that has drifted far
  /// from the last reading, the reading says nothing.
  [[nodiscard]] double one_sided_error(const StepReading& last, double change) const {
    const double drift = std::max(change / last.change, last.change / change);
    return drift <= 10 ? drift * (last.bend / last.change / 2 + rounding_error(last)) : 1;
  }

  template <std::invocable<const X&, Values&> Function>
  void take_both_sides(Function& f, bool begun, Matrix<Scalar>& jacobian) {
    model_size_ = 0;
    for (Index j = 0; j < jacobian.cols(); ++j) {
      if (begun) {
        stencil_.column() = jacobian.col(j);
      }
      const StepReading first = stencil_.differentiate(f, j, first_step(j), begun);
      columns_[j].best = first;
      jacobian.col(j) = stencil_.column();
      if (first.bend < first.change) {
        model_size_ = std::max(model_size_, first.change / first.step * std::abs(stencil_.x()[j]));
      }
    }
    for (Index j = 0; j < jacobian.cols(); ++j) {
      refine(f, j, jacobian);
    }
  }

  [[nodiscard]] double rounding_error(const StepReading& reading) const {
    return reading.change > 0 ? eps * (reading.size + model_size_) / reading.change : 1;
  }

  [[nodiscard]] static double bend_error(const StepReading& reading) {
    const double share = reading.bend / reading.change;
    return reading.bend == 0 ? 0 : std::min(1.0, share * share);
  }

  [[nodiscard]] double error(const StepReading& reading) const {
    return std::isfinite(reading.change)
               ? std::min(1.0, rounding_error(reading) + bend_error(reading))
               : 2;
  }

  /// Whether the step changed nothing beyond rounding.
  [[nodiscard]] bool is_unfelt(const StepReading& reading) const {
    return reading.change + reading.bend <= 100 * eps * (reading.size + model_size_);
  }

  template <std::invocable<const X&, Values&> Function>
  void refine(Function& f, Index j, Matrix<Scalar>& jacobian) {
    const StepReading& best = columns_[j].best;
    const StepReading first = best;
    if (error(first) <= difference_error<Scalar>() || stencil_.is_fixed(j)) {
      return;
    }
    // A bend may be the function's own, or noise beyond rounding. Only a shorter step can tell.
    if (!std::isfinite(first.change) || bend_error(first) >= rounding_error(first)) {
      search(f, j, first, /*grow=*/false, jacobian);
    }
    if (error(best) > 100 * difference_error<Scalar>() || best.step == first.step) {
      search(f, j, first, /*grow=*/true, jacobian);
    }
  }

  /// Changes the step in one direction while that lowers the error, or nothing is known yet.
  template <std::invocable<const X&, Values&> Function>
  void search(Function& f, Index j, StepReading last, bool grow, Matrix<Scalar>& jacobian) {
    // A parameter without effect is not moved to absurd values: no further than its own size, or 1,
    // or what it would need if it were in the residuals' units.
    const double furthest = std::max({double{std::abs(stencil_.x()[j])}, 1.0,
                                      std::sqrt(eps) * stencil_.r().cwiseAbs().maxCoeff()});
    const StepReading& best = columns_[j].best;
    int in_the_dark = 0;
    for (int round = 0; round < 24 && error(best) > difference_error<Scalar>(); ++round) {
      const double step = last.step * stretch(last, grow);
      const StepReading next =
          stencil_.differentiate(f, j, grow && last.change == 0 ? std::min(step, furthest) : step);
      const bool hopeful =
          grow ? is_unfelt(next) || (std::isfinite(next.change) && ++in_the_dark < 3)
               : !is_unfelt(next);
      if (error(next) < error(best)) {
        columns_[j] = {next, true};
        jacobian.col(j) = stencil_.column();
      } else if (!hopeful || error(best) < 0.01 || next.step == last.step) {
        return;
      }
      last = next;
    }
  }

  /// The factor that should bring a step near its best length.
  [[nodiscard]] double stretch(const StepReading& reading, bool grow) const {
    const double goal = std::cbrt(eps * eps);
    if (!grow) {
      const double balance = std::cbrt(rounding_error(reading) / bend_error(reading));
      return error(reading) >= 0.1 ? 1e-2 : std::clamp(balance, 1e-4, 0.25);
    }
    if (reading.change > 0 && bend_error(reading) > rounding_error(reading)) {
      return 8;
    }
    return std::clamp(rounding_error(reading) / goal, 4.0, 1 / std::sqrt(goal));
  }

  Stencil<X> stencil_;
  std::vector<Known> columns_;
  bool two_sided_ = false;
  double model_size_ = 0;  ///< The largest term of the model, whose rounding all columns suffer.
};

}  // namespace ravine::detail
