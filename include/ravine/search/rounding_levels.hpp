#pragma once

#include <algorithm>
#include <cmath>

#include <ravine/core/types.hpp>

namespace ravine::detail {

/// What rounding allows at one point of a least-squares problem. Most levels are
/// changes in cost, and all follow the problem's units.
///
/// Rounding x_j disturbs the residuals by eps |x_j| |J_j|, and the model's own arithmetic does
/// about the same. Call the sum e. Then the cost is uncertain by |r| e, and no step can gain below
/// e^2 / 2.
template <Real Scalar>
struct RoundingLevels {
  static constexpr double eps = epsilon<Scalar>;
  static constexpr double finest_share = 0.1;

  RoundingLevels() = default;

  /// `extent` holds the largest magnitude that each variable has had.
  template <Point X>
  RoundingLevels(double cost, const X& x, const X& extent, const X& diagonal, double tolerance) {
    const auto effect = [&](const X& sizes) {
      return diagonal.template cast<double>().array() *
             sizes.template cast<double>().array().square();
    };
    reach = effect(x).sum();
    double weakest = effect(extent).minCoeff();
    if (weakest == 0) {
      weakest = (effect(extent) > 0).select(effect(extent), infinity<double>).minCoeff();
    }
    attainable = eps * eps * reach / 2;
    const double product = 2 * cost * reach;
    const double mixed =
        std::isnormal(product) ? std::sqrt(product) : std::sqrt(2 * cost) * std::sqrt(reach);
    noise = 4 * eps * (cost + mixed) + 8 * attainable;
    negligible = std::max(tolerance, eps * finest_share) * cost + attainable;
    settled = tolerance > 0 ? negligible : (sizeof(Scalar) == 8 ? 1e-12 : 1e-8) * weakest;
    // One heavy row can raise `attainable` far above what the other variables are able to reach.
    const double spare = tolerance > 0 || sizeof(Scalar) < 8 ? attainable : 1e-8 * settled;
    finished = std::min(
        settled, std::max(tolerance, eps * finest_share) * cost + std::min(attainable, spare));
  }

  /// Below this damping, rounding would drive x along directions without effect.
  [[nodiscard]] double least_damping(double cost) const {
    return std::max(eps * eps, 10 * eps * std::min(1.0, std::sqrt(2 * cost / reach)));
  }

  /// The damping at which the rounding of J'r cannot by itself promise a decrease that counts.
  [[nodiscard]] double test_damping(double cost, Index parameters) const {
    return eps * eps * std::max(1.0, 4 * static_cast<double>(parameters) * cost / negligible);
  }

  double noise = 0;       ///< A change that comparing two costs cannot show.
  double attainable = 0;  ///< The cost that the rounding of x alone can cause.
  double negligible = 0;  ///< A predicted decrease that is not worth a step.
  /// A predicted decrease that moves no variable much against its own size. It is never enough by
  /// itself, but a residual that nothing can change inflates the other levels and not this one.
  double settled = 0;
  double finished = 0;  ///< An undamped decrease at which the run ends at once.

  double reach = 0;  ///< The sum of |J_j|^2 x_j^2: the squared size of the model.
};

}  // namespace ravine::detail
