#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include <ravine/core/bounds.hpp>
#include <ravine/core/status.hpp>
#include <ravine/search/probes.hpp>
#include <ravine/search/rounding_levels.hpp>

namespace ravine::detail {

/// Decides what it means that Levenberg-Marquardt can get no further.
///
/// A small predicted decrease alone proves nothing where a variable has lost its effect, and a
/// large one disproves nothing where J is singular or the model is noisy. So doubtful cases are
/// settled by looking at the cost around x. `Steps` is the `DampedStep`, which holds the undamped
/// step.
template <Point X, Object Steps>
struct Verdict {
  using Scalar = typename X::Scalar;

  Steps& steps;
  const X& x;
  const X& extent;        ///< The largest magnitude that each variable has had,
  const X& early_extent;  ///< and had had after the first few steps.
  const X& gradient;
  BoundsView<Scalar> bounds;
  const RoundingLevels<Scalar>& levels;
  double cost;
  double decrement;  ///< The decrease that the undamped step predicts.
  bool doubtful;     ///< Whether the run gave cause to distrust J.

  /// The status, or nothing if a lower point was found; that is then in `steps.trial()`.
  /// `cost_of_trial()` evaluates `steps.trial()`.
  template <std::invocable Evaluate>
  std::optional<Status> operator()(Evaluate cost_of_trial) const {
    if (cost <= levels.noise) {
      return underflows() ? Status::stalled : Status::converged;
    }
    bool faded = false;
    Index dead = 0;
    // The rounding levels are upper bounds. Where they would excuse much, the noise is measured.
    bool sloping = decrement <= 4 * levels.noise &&
                   decrement > std::max({1e-6 * cost, levels.negligible, 4 * levels.attainable});
    bool running_off = false;
    bool heading_on = false;  // Whether the step would move such a variable by more than its size.
    for (Index j = 0; j < x.size(); ++j) {
      if (!steps.is_held(j)) {
        dead += steps.scales().is_dead(j);
        faded = faded || has_faded(j);
        sloping = sloping || (slopes(j) && !has_faded(j));
        running_off = running_off || has_run_far(j);
        heading_on = heading_on || (has_run_far(j) && std::abs(steps.step()[j]) > std::abs(x[j]));
      }
    }
    const Surroundings around = faded ? look_around(cost_of_trial) : Surroundings{};
    if (around.lowest < 0) {
      return std::nullopt;
    }
    if (around.plateau || dead == x.size()) {
      return Status::zero_jacobian;
    }
    const bool at_rest = (!sloping || drowns_in_noise(cost_of_trial)) && !descends(cost_of_trial);
    if (running_off && (!at_rest || heading_on || is_singular())) {
      return Status::unbounded;
    }
    // Where rounding is coarse, as in float, a singular J may hide a long valley whose slope is
    // lost.
    const bool coarse =
        levels.noise > std::max(1e-5 * cost, levels.negligible) && cost > 1e4 * levels.attainable;
    return at_rest && !(coarse && is_singular() && !has_full_rank()) ? Status::converged
                                                                     : Status::stalled;
  }

 private:
  static constexpr Index most_checked_alone = 32;

  /// Whether the cost is zero only because the squares of the residuals are too small to hold.
  [[nodiscard]] bool underflows() const {
    return cost < std::numeric_limits<Scalar>::min() && decrement > levels.settled;
  }

  /// Whether less damping makes a much longer step. It spoils the step.
  [[nodiscard]] bool is_singular() const {
    const double length = steps.scales().squared_length(steps.step());
    const double decrease = steps.solve(0, levels.test_damping(cost, x.size()) / 10);
    return !(std::isfinite(decrease) && steps.scales().squared_length(steps.step()) <= 16 * length);
  }

  /// Whether J is merely ill-conditioned: with next to no damping, the step settles and gains
  /// nothing.
  [[nodiscard]] bool has_full_rank() const {
    constexpr double least = 100.0 * epsilon<Scalar> * epsilon<Scalar>;
    const double damped = steps.solve(0, 100 * least);
    const double length = steps.scales().squared_length(steps.step());
    return std::isfinite(damped) && steps.solve(0, least) <= levels.noise &&
           steps.scales().squared_length(steps.step()) <= 2 * length;
  }

  /// Whether moving variable j alone should lower the cost by more than its noise can explain.
  [[nodiscard]] bool slopes(Index j) const {
    const double slope = gradient[j];
    const double doubt = std::clamp(1e-7 * cost, levels.noise, 1e3 * levels.noise);
    return slope / steps.scales().norms()[j] * slope / 2 > std::max(doubt, levels.negligible);
  }

  [[nodiscard]] bool has_run_far(Index j) const {
    return std::abs(x[j]) > 100 * early_extent[j] &&
           (!steps.scales().is_uniform() || std::abs(x[j]) > 100 * early_extent.maxCoeff());
  }

  /// Whether variable j barely matters over its whole size, and yet has not come to rest.
  [[nodiscard]] bool has_faded(Index j) const {
    if (steps.is_held(j)) {
      return false;
    }
    const double size = std::abs(x[j]);
    return steps.scales().is_dead(j) ||
           (steps.scales().norms()[j] * size * size <= 1e-6 * cost &&
            (slopes(j) || std::abs(steps.step()[j]) > 0.01 * extent[j]));
  }

  template <std::invocable Evaluate>
  Surroundings look_around(Evaluate& cost_of_trial) const {
    return survey_faded(
        x.size(), [&](Index j) { return has_faded(j); },
        [&](Index j, double offset) { steps.trial()[j] = bounds.clamp(j, probe(j, offset)); },
        [&] { return cost_of_trial() - cost; }, cost, levels.noise);
  }

  /// A variable at zero has no size of its own, so its past or else 1 stands in.
  [[nodiscard]] Scalar probe(Index j, double offset) const {
    const bool at_zero = std::abs(x[j]) <= 1e-3 * extent[j];
    const double unit = !at_zero ? x[j] : extent[j] > 0 ? extent[j] : 1;
    return static_cast<Scalar>(x[j] + offset * unit);
  }

  template <std::invocable Evaluate>
  double cost_along_step(double multiple, Evaluate& cost_of_trial) const {
    for (Index j = 0; j < x.size(); ++j) {
      steps.trial()[j] = bounds.clamp(j, static_cast<Scalar>(x[j] + multiple * steps.step()[j]));
    }
    return cost_of_trial();
  }

  /// Whether little is left to gain, and the model is measurably too rough to gain it.
  template <std::invocable Evaluate>
  EIGEN_DONT_INLINE bool drowns_in_noise(Evaluate& cost_of_trial) const {
    return (decrement <= 1e-3 * cost || decrement <= 1e-10 * levels.reach) &&
           decrement <= 10 * measure_noise(
                                 [&](double at) { return cost_along_step(4 * at, cost_of_trial); });
  }

  /// A wrong J can make J'r vanish on a slope. So in doubt the cost is tried along the
  /// step, and along each of a few variables, as far as should raise it well above any noise.
  template <std::invocable Evaluate>
  bool descends(Evaluate& cost_of_trial) const {
    if (!doubtful) {
      return false;
    }
    const double rise = std::max({1e-8 * cost, 30 * levels.noise, levels.negligible});
    const auto falls = [&](auto along) {
      const double fall = cost - std::min(along(0.5), along(-0.5));
      return fall > rise && fall > 10 * measure_noise([&](double at) { return along(2 * at); });
    };
    for (Index j = 0; j < x.size() && x.size() <= most_checked_alone; ++j) {
      const auto along_variable = [&](double at) {
        const double move = 2 * at * std::sqrt(2 * rise / steps.scales().norms()[j]);
        steps.trial() = x;
        steps.trial()[j] = bounds.clamp(j, static_cast<Scalar>(x[j] + move));
        return cost_of_trial();
      };
      if (!steps.is_held(j) && !has_faded(j) && falls(along_variable)) {
        return true;
      }
    }
    return decrement > 0 && falls([&](double at) {
             return cost_along_step(2 * at * std::sqrt(rise / decrement), cost_of_trial);
           });
  }
};

}  // namespace ravine::detail
