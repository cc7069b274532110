#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include <ravine/core/bounds.hpp>
#include <ravine/core/types.hpp>

namespace ravine::detail {

/// What one step of a difference showed. All but `step` are norms over the residuals.
struct StepReading {
  double step = 0;
  double change = 0;  ///< The first difference; NaN if the function was not finite.
  double bend = 0;    ///< The second difference.
  double size = 0;    ///< The residuals that changed.
};

/// Differences of `f(x, r)` along one parameter at a time, without leaving the bounds.
template <Point X>
class Stencil {
 public:
  using Scalar = typename X::Scalar;
  using Values = Vector<Scalar>;

  /// `r` is f at x. It and the bounds must outlive the differences.
  void centre(const X& x, const Values& r, BoundsView<Scalar> bounds) {
    x_ = x;
    r_ = &r;
    bounds_ = bounds;
    near_.resize(r.size());
    far_.resize(r.size());
  }

  [[nodiscard]] const X& x() const { return x_; }
  [[nodiscard]] const Values& r() const { return *r_; }
  [[nodiscard]] double room_above(Index j) const { return double{bounds_.upper(j)} - x_[j]; }
  [[nodiscard]] double room_below(Index j) const { return double{x_[j]} - bounds_.lower(j); }
  [[nodiscard]] bool is_fixed(Index j) const { return bounds_.lower(j) == bounds_.upper(j); }

  /// The nearest step that rounding and the bounds allow, with the sign of a side that has room.
  [[nodiscard]] double first_offset(Index j, double step) const {
    step = std::max(step, 2.0 * epsilon<Scalar> * std::abs(x_[j]));
    step = std::min({step, std::max(room_above(j), room_below(j)) / 2,
                     double{std::numeric_limits<Scalar>::max()} / 8});
    return room_above(j) >= step ? step : -step;
  }

  /// How far parameter j really moves.
  [[nodiscard]] Scalar moved(Index j, double offset) const { return place(j, offset) - x_[j]; }

  /// The change in f when parameter j moves.
  template <std::invocable<const X&, Values&> Function>
  const Values& change(Function& f, Index j, double offset) {
    evaluate(f, j, offset, near_);
    return near_;
  }

  /// The buffer that `change` fills, and in which `differentiate` leaves its slope.
  Values& column() { return near_; }

  /// The quadratic term of the last parabola, at its step.
  [[nodiscard]] const Values& bend() const { return far_; }

  /// The slope of the parabola through x and two more points, on the sides that have room and
  /// finite values. `begun` says that `column` holds the change at `first_offset` already.
  template <std::invocable<const X&, Values&> Function>
  StepReading differentiate(Function& f, Index j, double wanted, bool begun = false) {
    const double offset = first_offset(j, wanted);
    const double step = std::abs(offset);
    StepReading reading{step, not_a_number<double>};
    for (const auto& [first, second] : {std::pair{1, -1}, {1, 2}, {-1, -2}}) {
      const bool fits =
          room_above(j) >= std::max(first, second) * step && room_below(j) >= -second * step;
      if (fits && !std::isfinite(reading.change)) {
        if (!std::exchange(begun, false) || first * step != offset) {
          evaluate(f, j, first * step, near_);
        }
        evaluate(f, j, second * step, far_);
        reading = fit_parabola(step, moved(j, first * step), moved(j, second * step));
      }
    }
    return reading;
  }

 private:
  [[nodiscard]] Scalar place(Index j, double offset) const {
    return bounds_.clamp(j, static_cast<Scalar>(x_[j] + offset));
  }

  template <std::invocable<const X&, Values&> Function>
  void evaluate(Function& f, Index j, double offset, Values& change) {
    const Scalar home = std::exchange(x_[j], place(j, offset));
    f(std::as_const(x_), change);
    x_[j] = home;
    change -= r();
  }

  /// From the changes at a and b.
  StepReading fit_parabola(double step, Scalar a, Scalar b) {
    StepReading reading{step};
    const bool all_changed = near_.cwiseAbs().minCoeff() > 0;  // Spares a loop without SIMD.
    reading.size = all_changed ? r().norm() : (near_.array() == 0).select(0, r()).norm();
    if (a == 0 || a == b) {
      near_.setZero();
      far_.setZero();
      return reading;
    }
    far_ = (far_ * (a / b) - near_) * (a / (b - a));  // The quadratic term at a.
    near_ -= far_;
    reading.bend = 2 * far_.norm();
    reading.change = std::isfinite(reading.bend) ? near_.norm() : not_a_number<double>;
    near_ /= a;
    return reading;
  }

  X x_;
  const Values* r_ = nullptr;
  BoundsView<Scalar> bounds_;
  Values near_;
  Values far_;
};

}  // namespace ravine::detail
