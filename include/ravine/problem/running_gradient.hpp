#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include <ravine/core/bounds.hpp>
#include <ravine/problem/differences.hpp>

namespace ravine::detail {

/// The differenced gradients of one descent, for a problem whose only residual is the cost.
///
/// Central differences take 2n calls, and more to find their steps. But they also show each
/// variable's curvature c, and so the best forward step, 2 sqrt(noise / c). Such a step errs by
/// about four times the noise, and n of them serve while they change the cost by far more.
template <Point X, Object Problem>
class RunningGradient {
  using Scalar = typename X::Scalar;

 public:
  /// If `sharp`, all differences are central, and search for their steps.
  RunningGradient(const Problem& problem, BoundsView<Scalar> bounds, bool sharp)
      : problem_(problem), bounds_(bounds), allowed_(sharp ? Kind::sharp : Kind::forward) {}

  Scalar operator()(const X& x, X& g) {
    const Scalar cost = this->cost(x);
    if (!std::isfinite(cost)) {
      g.setConstant(not_a_number<Scalar>);
    } else if (!forward_ || !take_forward(x, cost, g)) {
      take_central(x, cost);
      g = slopes_.row(0).transpose();
      forward_ = allowed_ == Kind::forward && plan_forward(x, cost);
    }
    return cost;
  }

  Scalar cost(const X& x) {
    problem_.residuals(x, value_);
    return value_[0];
  }

  /// Gives up the roughest kind of difference that has been taken, for good. False if all have been
  /// sharp.
  bool sharpen() {
    const Kind roughest = std::exchange(taken_, Kind::sharp);
    allowed_ = roughest == Kind::forward ? Kind::planned : Kind::sharp;
    forward_ = false;
    return roughest != Kind::sharp;
  }

 private:
  /// Central differences that search for their steps, central ones that do not, and forward ones.
  enum class Kind { sharp, planned, forward };

  static constexpr double eps = epsilon<Scalar>;
  static constexpr double least_lead = 1000;  // Of the typical change over the noise.

  /// The rounding of the cost and of x.
  [[nodiscard]] double noise(const X& x, Scalar cost) const {
    return eps * (std::abs(cost) + slopes_.row(0).cwiseAbs().dot(x.cwiseAbs()));
  }

  /// Whether `count` forward steps will do. Their changes in cost are in units of the noise.
  static bool stands_out(double squared_changes, Index count) {
    return std::isfinite(squared_changes) &&
           squared_changes > least_lead * least_lead * static_cast<double>(count);
  }

  /// How far variable j moves from `point_` in a forward step, and how much the cost changes.
  std::pair<Scalar, Scalar> step_forward(Index j, Scalar cost, double level) {
    const Scalar home = point_[j];
    const double step = std::max(2 * std::sqrt(level) * lengths_[j], 4 * eps * std::abs(home));
    const bool up = home + step <= bounds_.upper(j);
    point_[j] = bounds_.clamp(j, static_cast<Scalar>(home + (up ? step : -step)));
    const Scalar moved = point_[j] - home;
    const Scalar change = moved != 0 ? this->cost(point_) - cost : 0;
    point_[j] = home;
    return {moved, change};
  }

  bool take_forward(const X& x, Scalar cost, X& g) {
    const double level = noise(x, cost);
    double squares = 0;
    point_ = x;
    for (Index j = 0; j < x.size(); ++j) {
      const auto [moved, change] = step_forward(j, cost, level);
      g[j] = slopes_(0, j) = moved != 0 ? change / moved : 0;
      squares += is_held(x, j) ? 0 : change / level * (change / level);
    }
    forward_ = stands_out(squares, x.size());
    taken_ = forward_ ? Kind::forward : taken_;
    return forward_;
  }

  void take_central(const X& x, Scalar cost) {
    auto f = [this](const X& at, Vector<Scalar>& values) { problem_.residuals(at, values); };
    value_[0] = cost;
    central_.stencil().centre(x, value_, bounds_);
    if (allowed_ != Kind::sharp && central_.has_readings() &&
        planned_steps_serve(f, noise(x, cost))) {
      taken_ = std::max(taken_, Kind::planned);
      return;
    }
    slopes_.setZero(1, x.size());
    central_.forget();
    central_.fill(f, slopes_);
    const double level = noise(x, cost);
    lengths_ = Eigen::VectorXd::NullaryExpr(x.size(), [&](Index j) {
      return central_.reading(j).step / std::sqrt(std::max(central_.reading(j).bend, 4 * level));
    });
  }

  /// As the slopes fade, a search for steps finds nothing better and takes most of the calls. The
  /// known curvatures give steps that stand out from the noise, unless they have changed much.
  template <std::invocable<const X&, Vector<Scalar>&> Function>
  bool planned_steps_serve(Function& f, double level) {
    const double bend = 1e5 * level;
    Stencil<X>& stencil = central_.stencil();
    for (Index j = 0; j < slopes_.cols(); ++j) {
      if (!stencil.is_fixed(j)) {
        const StepReading now = stencil.differentiate(f, j, lengths_[j] * std::sqrt(bend));
        if (!(now.change + now.bend > bend / 100 && now.bend < 100 * bend)) {
          return false;
        }
        slopes_(0, j) = stencil.column()[0];
      }
    }
    return true;
  }

  /// After central differences: whether forward ones will do.
  bool plan_forward(const X& x, Scalar cost) {
    const double level = noise(x, cost);
    double squares = 0;
    double largest = 0;
    Index strongest = 0;
    for (Index j = 0; j < x.size(); ++j) {
      const double effect = is_held(x, j) ? 0 : std::abs(slopes_(0, j) * lengths_[j]);
      squares += 4 * effect / level * effect;
      strongest = effect > largest ? j : strongest;
      largest = std::max(largest, effect);
    }
    // With a margin, or both kinds would be taken at every point near the limit.
    if (!stands_out(squares / 16, x.size())) {
      return false;
    }
    point_ = x;  // One trial shows up a function that is noisier than its rounding.
    const auto [moved, change] = step_forward(strongest, cost, level);
    return std::abs(change - slopes_(0, strongest) * moved) < least_lead / 30 * level;
  }

  /// A slope that presses against a bound leads nowhere, however well it is known.
  [[nodiscard]] bool is_held(const X& x, Index j) const {
    return x[j] == (slopes_(0, j) > 0 ? bounds_.lower(j) : bounds_.upper(j));
  }

  const Problem& problem_;
  BoundsView<Scalar> bounds_;
  CentralDifferences<X> central_;
  Vector<Scalar> value_ = Vector<Scalar>::Zero(1);
  Matrix<Scalar> slopes_;    // The last gradient, as a row.
  Eigen::VectorXd lengths_;  // 1 / sqrt(c)
  X point_;
  bool forward_ = false;
  Kind taken_ = Kind::sharp;  // The roughest since the last sharpening.
  Kind allowed_;
};

}  // namespace ravine::detail
