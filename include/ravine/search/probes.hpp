#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>

#include <ravine/core/types.hpp>

// Where derivatives can say no more, these look at the cost itself.

namespace ravine::detail {

/// The size of the noise in a function on [-1/2, 1/2], from its sixth differences, in which all
/// that is smooth cancels (Moré and Wild 2011). Zero if the function is not finite throughout.
template <std::invocable<double> Function>
double measure_noise(Function cost_at) {
  constexpr int points = 11;
  constexpr int order = 6;
  constexpr double amplification = 924;  // The sum of the squared binomial weights.
  std::array<double, points> values{};
  for (int i = 0; i < points; ++i) {
    values[i] = cost_at(static_cast<double>(i) / (points - 1) - 0.5);
  }
  for (int level = 1; level <= order; ++level) {
    for (int i = 0; i + level < points; ++i) {
      values[i] = values[i + 1] - values[i];
    }
  }
  double norm = 0;
  for (int i = 0; i + order < points; ++i) {
    norm = std::hypot(norm, values[i]);
  }
  return std::isfinite(norm) ? norm / std::sqrt(amplification * (points - order)) : 0;
}

/// What came of asking an objective for its best gradients.
struct Sharpening {
  bool changed = false;  ///< Whether earlier gradients may have been rougher.
  double noise = 0;      ///< The deviation of noise in the cost that spoilt them, if any did.
};

/// What lies to either side of a point at which some variable seems to have no effect.
struct Surroundings {
  bool plateau =
      false;          ///< Flat nearby but not everywhere, so the point cannot be called a minimum.
  double lowest = 0;  ///< The lowest change in cost that was seen,
  double offset = 0;  ///< and where.
};

/// Looks at `change_at(offset)` for offsets of both signs from 1e-8 to 1e3, in units of the
/// variable's own size. Those just above -1 come close to zero, since the sensible values may be
/// far smaller.
template <std::invocable<double> Function>
Surroundings survey(Function change_at, double cost, double noise) {
  constexpr double stride = 3.1622776601683795;  // Two probes a decade.
  Surroundings found;
  std::array<double, 2> first_rise{};
  const auto look = [&](double offset) {
    const double change = change_at(offset);
    if (change < std::min(found.lowest, -noise)) {
      found.lowest = change;
      found.offset = offset;
    }
    if (double& rise = first_rise[offset > 0]; rise == 0 && change > noise) {
      rise = change;
    }
  };
  for (int power = -16; power <= 6; ++power) {
    for (int closer = 1; power == 0 && closer <= 24; ++closer) {
      look(std::pow(stride, -closer) - 1);
    }
    look(std::pow(stride, power));
    look(-std::pow(stride, power));
  }
  // A true minimum rises gently at first, and on both sides. A variable without any effect never
  // does.
  const double steeper = std::max(first_rise[0], first_rise[1]);
  const bool one_sided = std::min(first_rise[0], first_rise[1]) == 0;
  found.plateau = steeper > (one_sided ? 0 : std::max(1e-3 * cost, 1e3 * noise));
  return found;
}

/// Surveys the variables that have faded: one by one, if they are few, and then all together.
/// `shift(j, offset)` sets one entry of the point that `change()` evaluates. If a lower point is
/// found, that is where it is left.
template <std::predicate<Index> Faded, std::invocable<Index, double> Shift, std::invocable Change>
EIGEN_DONT_INLINE Surroundings survey_faded(Index all, Faded has_faded, Shift shift, Change change,
                                            double cost, double noise) {
  constexpr Index most_probed_alone = 8;
  Index faded = 0;
  for (Index j = 0; j < all; ++j) {
    faded += has_faded(j);
  }
  bool plateau = false;
  for (Index chosen = faded <= most_probed_alone ? 0 : all; chosen <= all; ++chosen) {
    if (chosen == all ? faded <= 1 : !has_faded(chosen)) {
      continue;
    }
    const auto place = [&](double offset) {
      for (Index j = 0; j < all; ++j) {
        shift(j, (chosen == all || chosen == j) && has_faded(j) ? offset : 0);
      }
    };
    const Surroundings found = survey(
        [&](double offset) {
          place(offset);
          return change();
        },
        cost, noise);
    if (found.lowest < 0) {
      place(found.offset);
      return found;
    }
    plateau = plateau || found.plateau;
  }
  return {plateau};
}

}  // namespace ravine::detail
