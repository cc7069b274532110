#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include <ravine/core/random.hpp>
#include <ravine/search/descent_path.hpp>

namespace ravine::detail {

/// Small steps of random length, one for each variable, kept in a path's ascent. An entry of zero
/// stays zero. `step` and `change_in` describe the trial point that the path last evaluated.
template <Real Scalar>
class ProbeSteps {
 public:
  ProbeSteps(const DescentPath<Scalar>& path, std::uint64_t stream)
      : path_(path), v_(path.vectors()), random_(default_seed, stream) {}

  [[nodiscard]] double step(Index i) const { return v_.trial[i] - path_.x()[i]; }
  [[nodiscard]] double change_in(Index i) const { return v_.trial_gradient[i] - v_.gradient[i]; }

  [[nodiscard]] double size(Index i) const {
    return std::max(std::abs(path_.x()[i]), std::abs(v_.origin[i]));
  }

  /// Whether the variable has no finer place than its step leads to.
  [[nodiscard]] bool is_shortest(Index i) const {
    return std::abs(v_.ascent[i]) <= 2 * shortest(i);
  }
  [[nodiscard]] bool is_long(Index i) const {
    return path_.x()[i] != 0 && std::abs(v_.ascent[i]) >= long_step * std::abs(path_.x()[i]);
  }

  /// Gives a downhill step to each variable that could gain the budget before a breakpoint, and
  /// counts them.
  Index plan(double budget) {
    Index count = 0;
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      const auto place = path_.place(i);
      const Scalar slope = place.reduced(v_.gradient[i]);
      const Scalar below = place.x - place.low;
      const Scalar above = place.high - place.x;
      if (slope != 0) {
        v_.ascent[i] = std::abs(slope) * (slope > 0 ? below : above) > budget ? slope : 0;
      } else if (place.clearance() > 0 || (v_.gradient[i] == 0 && place.weight == 0)) {
        v_.ascent[i] = below > 0 && (above == 0 || random_.uniform() < 0.5) ? 1
                       : above > 0                                          ? -1
                                                                            : 0;
      } else {
        v_.ascent[i] = 0;
      }
      count += v_.ascent[i] != 0;
    }
    const double root_share = std::sqrt(budget / static_cast<double>(4 * count));
    resize_steps(
        [&](Index i) { return root_share * std::sqrt(v_.diagonal[i]) / std::abs(v_.ascent[i]); });
    return count;
  }

  /// Steps off the breakpoints, by as much as the gradient says will cost `rise` in all.
  void plan_inwards(double rise) {
    const double share = rise / static_cast<double>(v_.ascent.size());
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      const auto place = path_.place(i);
      const bool up = place.x < place.high && (v_.gradient[i] >= 0 || place.x == place.low);
      v_.ascent[i] = up ? -1 : 1;
      const double slope = std::abs(v_.gradient[i] + place.penalty_slope(-v_.ascent[i]));
      set_length(i, slope > 0 ? share / slope : 0);
    }
  }

  /// Steps either way, by this share of each variable's size.
  void plan_by_size(double share) {
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      v_.ascent[i] = random_.uniform() < 0.5 ? 1 : -1;
      set_length(i, share * size(i));
    }
  }

  void scale(double factor) {
    resize_steps([=](Index /*i*/) { return factor; });
  }

  /// Resizes each step so that its |s_i y_i| nears `share`. One without any effect becomes long.
  void balance(double share) {
    resize_steps([&](Index i) {
      if (is_idle(i) && !is_long(i) && path_.x()[i] != 0) {
        return 2 * long_step * std::abs(path_.x()[i] / v_.ascent[i]);
      }
      return std::clamp(std::sqrt(share / std::abs(step(i) * change_in(i))), 1e-4, 1e4);
    });
  }

 private:
  static constexpr double long_step = 1e-3;  // As a share of the variable.

  [[nodiscard]] double shortest(Index i) const {
    return std::max(4 * path_.resolution(i), std::numeric_limits<Scalar>::min());
  }

  /// Whether a variable has shown no effect on the gradient.
  [[nodiscard]] bool is_idle(Index i) const { return v_.gradient[i] == 0 && change_in(i) == 0; }

  /// Sets the ascent of variable i to about this length, keeping its sign.
  void set_length(Index i, double length) {
    const double limited = std::max(length * random_.uniform(0.6, 1.4), shortest(i));
    v_.ascent[i] = std::copysign(static_cast<Scalar>(limited), v_.ascent[i]);
  }

  template <std::invocable<Index> Factor>
  void resize_steps(Factor factor) {
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      if (v_.ascent[i] != 0) {
        set_length(i, factor(i) * std::abs(v_.ascent[i]));
      }
    }
  }

  const DescentPath<Scalar>& path_;
  DescentVectors<Scalar>& v_;
  Random random_;
};

}  // namespace ravine::detail
