#pragma once

#include <algorithm>
#include <cmath>

#include <ravine/search/diagonal_scaling.hpp>
#include <ravine/search/probe_steps.hpp>
#include <ravine/solvers/descent.hpp>
#include <ravine/solvers/descent_plateau.hpp>

namespace ravine::detail {

/// Decides whether a point at which the descent has come to rest is a minimum.
///
/// The quasi-Newton model cannot tell: it says nothing of a variable whose steps were too short for
/// its units. So the review takes small trial steps s of its own. If one changes the gradient by y,
/// then H_ii >= y_i^2 / s'y by Cauchy and Schwarz, and variable i alone can gain at most
/// g_i^2 s'y / (2 y_i^2). That bound is free of units. Variables within the budget are settled; the
/// rest get their steps resized and are tried again, until they settle or the cost falls.
template <Real Scalar>
class DescentReview {
 public:
  enum class Finding {
    minimum,
    moved,  ///< To a lower point, with a better diagonal.
    leapt,  ///< Off a plateau, to a place of which nothing is known.
    flat,   ///< The gradient is zero, here and all around.
    unclear,
  };

  /// `budget` is the gain that counts as none. A `lenient` review allows for an inexact gradient.
  DescentReview(Descent<Scalar>& descent, double budget, bool lenient)
      : descent_(descent),
        path_(descent.path()),
        v_(path_.vectors()),
        steps_(path_, descent.result().evaluations),
        plateau_(descent, steps_, budget),
        budget_(budget),
        lenient_(lenient) {}

  Finding run() {
    if (descent_.differenced()) {
      measure_stiffness();
    }
    Index unsettled = steps_.plan(budget_);
    if (unsettled == 0) {
      return check_vertex();
    }
    bool contradicted = false;
    for (int round = 0; round < 16 && !descent_.finished(); ++round) {
      const Probe probe = take_probe();
      if (!std::isfinite(probe.actual + probe.energy)) {
        steps_.scale(1e-3);
        continue;
      }
      if (contradicts(probe)) {
        contradicted = true;
        // A long step may have passed over anything. One that the cost can just see has no excuse.
        const double visible = 1e3 * std::max(descent_.noise(), budget_) / std::abs(probe.actual);
        if (visible < 1e-3) {
          steps_.scale(std::max(visible, 1e-4));
        } else if (!descent_.find_noise(1)) {
          return Finding::unclear;
        }
        continue;
      }
      if (!smooth_ && is_sharp()) {
        if (is_kink()) {
          return Finding::unclear;
        }
        continue;
      }
      unsettled = settle(probe, round);
      if (unsettled == 0) {
        return plateau_.leave() ? Finding::leapt : Finding::minimum;
      }
      // Later rounds know the units better, and have weeded out what only noise kept unsettled.
      const double change = descent_.change(probe.estimate());
      const double enough = round >= 5                     ? 0.25
                            : probe.energy > budget_ / 100 ? 100
                                                           : infinity<double>;
      if (std::max(change, probe.estimate()) < -enough * budget_) {
        raise_diagonal();
        descent_.accept(change);
        return Finding::moved;
      }
      // A long step shows whether negative curvature is real.
      const double share =
          budget_ * (probe.curvature < 0 ? 400 : 0.06) / static_cast<double>(unsettled);
      steps_.balance(share);
    }
    if (path_.steepest() > 0 || contradicted) {
      return Finding::unclear;
    }
    // A dead zone and a plateau look alike, but for the former's cost of zero.
    const bool dead_zone = descent_.result().cost == 0 && (curved_ || descent_.fallen() > 0);
    return dead_zone ? Finding::minimum : Finding::flat;
  }

 private:
  static constexpr double eps = epsilon<Scalar>;

  struct Probe {
    double actual = 0;     ///< The change in cost.
    double promised = 0;   ///< g's
    double curvature = 0;  ///< s'y
    double energy = 0;     ///< The sum of |s_i y_i|, which is at least s'y.
    double blind = 0;      ///< The gain that a slightly inexact gradient may hide.

    [[nodiscard]] double estimate() const { return promised + curvature / 2; }
  };

  /// Breakpoints hold every variable, by the gradient's word alone. Checks that with a step
  /// inwards.
  Finding check_vertex() {
    do {
      steps_.plan_inwards(100 * (budget_ + descent_.noise()));
      const Probe probe = take_probe();
      if (!(probe.actual < std::min(probe.estimate(), 0.0) - budget_ - 2 * descent_.noise())) {
        return Finding::minimum;
      }
    } while (descent_.find_noise(1));
    return Finding::unclear;
  }

  /// Noise in a differenced gradient looks like great stiffness, which would excuse any gain. So
  /// the cost itself sets a limit, over a step that is long enough for noise not to count.
  void measure_stiffness() {
    constexpr double share = std::same_as<Scalar, double> ? 1e-4 : 1e-2;
    steps_.plan_by_size(share);
    const double rise = descent_.sample(path_.move(1)) - double{descent_.result().cost};
    most_stiffness_ = 10 * std::abs(rise) / (share * share);
  }

  Probe take_probe() {
    const auto departure = path_.move(1);
    Probe probe{descent_.sample(departure) - double{descent_.result().cost}, departure.promised};
    double reach = 0;  // The most that a change of slope is worth over a variable's whole size.
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      probe.curvature += steps_.step(i) * steps_.change_in(i);
      probe.energy += std::abs(steps_.step(i) * steps_.change_in(i));
      reach =
          std::max(reach, steps_.step(i) != 0 ? std::abs(steps_.change_in(i)) * steps_.size(i) : 0);
    }
    // Both x, to about half its digits, and the cost must be as good as found.
    const double stiffness =
        probe.energy > 0 ? std::fmin(reach / probe.energy * reach, most_stiffness_) : 0;
    const double cost = std::abs(descent_.result().cost);
    probe.blind = descent_.differenced() ? std::min(1e5 * eps * stiffness,
                                                    std::sqrt(eps) * descent_.fallen() + 1e3 * cost)
                                         : eps * std::min(stiffness, descent_.fallen());
    return probe;
  }

  /// Whether the cost changed by something else than the slopes at both ends allow.
  [[nodiscard]] bool contradicts(const Probe& probe) const {
    const double excess = std::abs(probe.actual - probe.estimate()) - 2 * probe.energy -
                          2 * descent_.noise() - 1e-3 * std::abs(probe.promised);
    return excess > 0 && excess / std::max(budget_, probe.blind) * excess > probe.energy;
  }

  /// The most that the last probe's change of slope would be worth over a variable's whole travel.
  [[nodiscard]] double jump() const {
    return (v_.trial_gradient - v_.gradient)
        .cwiseProduct(path_.x() - v_.origin)
        .cwiseAbs()
        .maxCoeff();
  }

  [[nodiscard]] bool is_sharp() const {
    return descent_.fallen() > 1e3 * descent_.noise() && jump() > 1e-4 * descent_.fallen();
  }

  /// Whether the gradient changes no more over a far longer step. The bound on each variable's gain
  /// proves nothing there, since the way down may lead along the kink.
  bool is_kink() {
    const double near = jump();
    descent_.sample(path_.move(100));
    smooth_ = !(jump() < 3 * near);
    return !smooth_;
  }

  /// Whether variable i, which has at most this far to go, is as good as there. Only then can a
  /// stiffer variable excuse its gain. One that started at zero has no size to tell by.
  [[nodiscard]] bool is_placed(Index i, double distance) const {
    return v_.origin[i] == 0 || !(std::abs(distance) > 1e-3 * steps_.size(i));
  }

  /// Drops the variables that cannot gain the budget from the next probe, and counts the rest.
  Index settle(const Probe& probe, int round) {
    curved_ = curved_ || probe.curvature > 0;
    const bool informed = curved_ || (v_.gradient.array() != 0).any();
    // Over a step that is too short, noise in the gradient would pass for curvature.
    const double least_share = descent_.outstepped_noise() > 0 ? 0.03 : 1e-6;
    const double energy = std::max(probe.energy, least_share * budget_);
    Index unsettled = 0;
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      if (v_.ascent[i] == 0) {
        continue;
      }
      const double slope = path_.reduced_gradient(i);
      const double own = steps_.step(i) * steps_.change_in(i);
      const bool minimal = steps_.is_shortest(i);
      const double ratio = slope / steps_.change_in(i);
      const double budget = lenient_ && is_placed(i, ratio * energy / steps_.change_in(i))
                                ? std::max(budget_, probe.blind)
                                : budget_;
      const bool local = minimal || std::abs(own) <= 1e4 * budget;
      const bool spent =
          slope == 0 ? own > 0 || (own == 0 && informed && (steps_.is_long(i) || round >= 4))
                     : ratio * energy * ratio <= 2 * (budget + (minimal ? std::abs(own) : 0));
      if (!local || !spent || probe.curvature < 0) {
        ++unsettled;
        continue;
      }
      v_.ascent[i] = 0;
      if (minimal && slope * v_.diagonal[i] * slope > budget_) {
        // A gain that rounding puts out of reach would drown the other variables' in the searches.
        set_diagonal(i, budget_ / slope / slope);
      } else if (const double least = plateau_.least_diagonal(i, energy); least > v_.diagonal[i]) {
        set_diagonal(i, least);
      }
    }
    return unsettled;
  }

  void raise_diagonal() {
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      const double change =
          std::max(std::abs(steps_.change_in(i)), std::abs(path_.reduced_gradient(i)) / 100.0);
      if (v_.ascent[i] != 0 && change > 0) {
        set_diagonal(i, std::max<double>(v_.diagonal[i], std::abs(steps_.step(i)) / change));
      }
    }
  }

  void set_diagonal(Index i, double entry) {
    v_.diagonal[i] = DiagonalScaling<Scalar>::within_range(static_cast<Scalar>(entry));
  }

  Descent<Scalar>& descent_;
  DescentPath<Scalar>& path_;
  DescentVectors<Scalar>& v_;
  ProbeSteps<Scalar> steps_;
  DescentPlateau<Scalar> plateau_;
  double budget_;
  bool lenient_;
  double most_stiffness_ = infinity<double>;
  bool smooth_ = false;  // Whether a sharp bend has proved to be no kink.
  bool curved_ = false;  // Whether any probe has met positive curvature.
};

}  // namespace ravine::detail
