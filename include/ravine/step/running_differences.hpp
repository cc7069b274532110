#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include <ravine/problem/differences.hpp>

namespace ravine::detail {

/// The Jacobians of `f(x, r)` at the points of one run, for few more calls than forward differences
/// take, and with the final accuracy of central ones.
///
/// The first is central, which finds the steps and measures each column's curvature. Later ones
/// look to one side, and subtract that curvature. They look to the other side too only if what
/// remains of the error could matter.
template <Point X>
class RunningDifferences {
 public:
  using Scalar = typename X::Scalar;
  using Values = Vector<Scalar>;

  /// Starts a new run.
  void forget() {
    central_.forget();
    precise_ = false;
  }

  /// Whether the last Jacobian is a precise one, and x so near that it holds here too. A small move
  /// can still change a factor of the model greatly, so its effect on f must be small as well.
  [[nodiscard]] bool hold_at(const X& x) const {
    if (!precise_) {
      return false;
    }
    double longest = 0;  // In steps.
    double effect = 0;
    double least_change = infinity<double>;
    for (Index j = 0; j < x.size(); ++j) {
      if (const StepReading& last = central_.reading(j); !central_.stencil().is_fixed(j)) {
        const double steps = std::abs(x[j] - central_.stencil().x()[j]) / last.step;
        longest = std::max(longest, steps);
        effect += steps * last.change;
        least_change = std::min(least_change, last.change);
      }
    }
    return longest <= 0.01 && effect <= 0.1 * least_change;
  }

  /// `r` is f at x, and the caller's gradient is J' `pulls`.
  template <std::invocable<const X&, Values&> Function>
  void fill(Function& f, const X& x, const Values& r, const Values& pulls,
            BoundsView<Scalar> bounds, Matrix<Scalar>& jacobian) {
    central_.stencil().centre(x, r, bounds);
    const bool begun = central_.has_readings();
    if (begun && one_side_serves(f, pulls, jacobian)) {
      turn_into_slopes(jacobian);
    } else {
      central_.fill(f, jacobian, begun);
      measured_at_ = x;
      precise_ = true;
    }
  }

 private:
  [[nodiscard]] double offset(Index j) const {
    return central_.stencil().first_offset(j, central_.first_step(j));
  }

  [[nodiscard]] auto bend_over(Index j, double move) const {
    const double share = move / central_.reading(j).step;
    return central_.bend(j) * static_cast<Scalar>(share * share);
  }

  /// Fills J with the changes in f to one side. They serve if they are precise, or if they show a
  /// slope that their error cannot explain, so that the point is no minimum.
  template <std::invocable<const X&, Values&> Function>
  bool one_side_serves(Function& f, const Values& pulls, Matrix<Scalar>& jacobian) {
    Stencil<X>& stencil = central_.stencil();
    const double stale = staleness();
    double worst_error = 0;
    double steepest = 0;
    for (Index j = 0; j < jacobian.cols(); ++j) {
      if (!stencil.is_fixed(j)) {
        const double move = offset(j);
        jacobian.col(j) = stencil.change(f, j, move);
        const double change = jacobian.col(j).norm();
        worst_error = std::max(worst_error, error(central_.reading(j), move, change, stale));
        const double rise = (jacobian.col(j) - bend_over(j, move)).dot(pulls) / change;
        const double room = rise * move < 0 ? stencil.room_above(j) : stencil.room_below(j);
        steepest = std::max(steepest, room > std::abs(move) ? std::abs(rise) : 0);
      }
    }
    precise_ = worst_error <= difference_error<Scalar>();
    return precise_ || steepest > 2 * worst_error * pulls.norm();
  }

  void turn_into_slopes(Matrix<Scalar>& jacobian) const {
    for (Index j = 0; j < jacobian.cols(); ++j) {
      if (central_.stencil().is_fixed(j)) {
        jacobian.col(j).setZero();
      } else {
        const Scalar move = central_.stencil().moved(j, offset(j));
        jacobian.col(j) = (jacobian.col(j) - bend_over(j, move)) / move;
      }
    }
  }

  /// The share by which the curvatures may have changed since they were measured: about that by
  /// which the slopes have.
  [[nodiscard]] double staleness() const {
    double sum = 0;
    for (Index j = 0; j < measured_at_.size(); ++j) {
      const StepReading& last = central_.reading(j);
      const double move = std::abs(central_.stencil().x()[j] - measured_at_[j]);
      const double per_step = std::max<double>(last.bend / last.change, std::cbrt(epsilon<Scalar>));
      sum += move == 0 ? 0 : move / last.step * per_step;
    }
    return std::fmin(1, sum);
  }

  /// The relative error of a one-sided difference whose norm is `change`. Once that has drifted far
  /// from the last reading, the reading says nothing.
  [[nodiscard]] double error(const StepReading& last, double move, double change,
                             double stale) const {
    const double drift = std::max(change / last.change, last.change / change);
    const double share = std::max(1.0, std::abs(move) / last.step);
    const double bend = share * share * last.bend / last.change / 2;
    return drift <= 10
               ? drift * (std::min(1.0, stale + drift - 1) * bend + central_.rounding_error(last))
               : infinity<double>;
  }

  CentralDifferences<X> central_;
  X measured_at_;
  bool precise_ = false;
};

}  // namespace ravine::detail
