#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include <ravine/core/bounds.hpp>
#include <ravine/core/random.hpp>
#include <ravine/problem/stencil.hpp>
#include <ravine/search/probes.hpp>

namespace ravine::detail {

/// One run's `f(x, g)` whose gradient comes from differences, and which can give its cost alone.
template <class Differenced, class X>
concept DifferencedObjective = requires(Differenced& f, const X& x) {
  { f.cost(x) } -> std::convertible_to<typename X::Scalar>;
};

/// Keeps differenced gradients right for a cost with fewer digits than its scalar, such as one from
/// float or from a simulation.
///
/// Steps that suit rounding give such a cost a gradient of pure noise, or of zero. So before any
/// verdict the noise is measured. If there is some, each step is from then on made long enough for
/// its second difference to stand far above it.
template <Point X, DifferencedObjective<X> Differenced>
class NoiseAwareGradient {
  using Scalar = typename X::Scalar;

 public:
  NoiseAwareGradient(Differenced objective, BoundsView<Scalar> bounds)
      : objective_(std::move(objective)), bounds_(bounds) {}

  Scalar operator()(const X& x, X& g) {
    if (noise_ == 0) {
      return objective_(x, g);
    }
    value_.setConstant(1, objective_.cost(x));
    stencil_.centre(x, value_, bounds_);
    for (Index j = 0; j < x.size(); ++j) {
      g[j] = std::isfinite(value_[0]) ? slope(j) : not_a_number<Scalar>;
    }
    return value_[0];
  }

  /// Makes the gradients near x as good as they can be.
  Sharpening sharpen(const X& x) {
    bool rough = false;
    if constexpr (requires { objective_.sharpen(); }) {
      rough = objective_.sharpen();
    }
    if (rough || (audited_.size() == x.size() && audited_ == x)) {
      return {rough};
    }
    audited_ = x;
    const double found = noise_at(x);
    if (found == 0 || (found < 3 * noise_ && noise_ < 3 * found)) {
      return {};
    }
    if (std::exchange(noise_, found) == 0) {
      steps_ = Eigen::VectorXd::NullaryExpr(x.size(), [&](Index j) { return 1e-4 * size(x[j]); });
    }
    return {true, noise_};
  }

 private:
  static constexpr double eps = epsilon<Scalar>;
  static constexpr double lead = 300;  // Of a second difference over the noise.

  static double size(Scalar entry) { return entry != 0 ? std::abs(entry) : 1; }

  /// The deviation of the noise, or zero if rounding explains it. It is measured over the shortest
  /// move that changes the cost at all, where a smooth function has no sixth differences left.
  double noise_at(const X& x) {
    const double cost = objective_.cost(x);
    const double rounding = eps * std::abs(cost);
    X point = x;
    const auto change_at = [&](double share) {
      Random random;
      for (Index j = 0; j < x.size(); ++j) {
        const double above = double{bounds_.upper(j)} - x[j];
        const double below = double{x[j]} - bounds_.lower(j);
        const double reach = std::min(size(x[j]), std::max(above, below)) * random.uniform(0.5, 1);
        const bool up = random.uniform() < 0.5 ? above >= reach : below < reach;
        point[j] = bounds_.clamp(j, static_cast<Scalar>(x[j] + share * (up ? reach : -reach)));
      }
      return objective_.cost(point) - cost;
    };
    for (double share = 1000 * eps; share < 1; share *= 4) {
      if (const double change = std::abs(change_at(share)); change > 100 * rounding) {
        const double deviation =
            measure_noise([&](double offset) { return change_at(share * (offset + 0.5)); });
        // The second term is the rounding of x, on a slope of change / share.
        return deviation > 30 * (rounding + eps * change / share) ? deviation : 0;
      }
    }
    return 0;
  }

  /// The step stays as it is while it will do, which keeps the gradient smooth.
  Scalar slope(Index j) {
    const auto f = [this](const X& at, Vector<Scalar>& value) { value[0] = objective_.cost(at); };
    const double furthest = 1e3 * std::max<double>(std::abs(stencil_.x()[j]), 1);
    bool has_shrunk = false;
    for (int round = 0; round < 100 && !stencil_.is_fixed(j); ++round) {
      const StepReading reading = stencil_.differentiate(f, j, steps_[j]);
      const double shortfall = lead * noise_ / std::max(reading.bend, reading.change / 10);
      if (!std::isfinite(reading.change) || shortfall < 1.0 / 16) {
        steps_[j] = reading.step * (shortfall > 0 ? std::max(std::sqrt(shortfall), 0.03) : 0.1);
        has_shrunk = true;
      } else if (shortfall > 4 && !has_shrunk && reading.step >= steps_[j] &&
                 reading.step < furthest) {
        steps_[j] = reading.step * std::min(std::sqrt(shortfall), 10.0);
      } else {
        break;
      }
    }
    return stencil_.is_fixed(j) ? 0 : stencil_.column()[0];
  }

  Differenced objective_;
  BoundsView<Scalar> bounds_;
  Stencil<X> stencil_;
  Vector<Scalar> value_;
  Vector<Scalar> audited_;  // Where the noise was last measured.
  Eigen::VectorXd steps_;
  double noise_ = 0;
};

/// Any other objective is left as it is.
template <Point X, Object Objective>
auto with_noise_awareness(Objective objective, BoundsView<typename X::Scalar> bounds) {
  if constexpr (DifferencedObjective<Objective, X>) {
    return NoiseAwareGradient<X, Objective>(std::move(objective), bounds);
  } else {
    return objective;
  }
}

}  // namespace ravine::detail
