#pragma once

#include <algorithm>

#include <ravine/search/probe_steps.hpp>
#include <ravine/search/probes.hpp>
#include <ravine/solvers/descent.hpp>

namespace ravine::detail {

/// Finds the way off a plateau. Slopes say nothing of a variable whose effect has faded, as a far
/// peak's does, so the cost itself is tried over a wide range of its sizes.
///
/// The diagonal tells which variables these are: their entries are raised to match their curvature.
template <Real Scalar>
class DescentPlateau {
 public:
  /// `budget` is the gain that counts as none.
  DescentPlateau(Descent<Scalar>& descent, const ProbeSteps<Scalar>& steps, double budget)
      : descent_(descent),
        path_(descent.path()),
        steps_(steps),
        budget_(budget),
        faint_(1e3 * std::min(budget, descent.noise())) {}

  /// What variable i's entry of the diagonal should be at least, after a probe of this energy.
  [[nodiscard]] double least_diagonal(Index i, double energy) const {
    const double reach = steps_.change_in(i) * steps_.size(i);
    return reach / energy * reach <= faint_ ? 2 * faded_diagonal(i) : 0;
  }

  /// True if the descent has moved to a lower point.
  bool leave() {
    DescentVectors<Scalar>& v = path_.vectors();
    const double cost = descent_.result().cost;
    const auto has_faded = [&](Index i) {
      return v.origin[i] != 0 && v.diagonal[i] > faded_diagonal(i) &&
             path_.place(i).clearance() > 0;
    };
    const auto shift = [&](Index i, double offset) {
      v.ascent[i] = static_cast<Scalar>(-offset * path_.x()[i]);
    };
    const auto change = [&] { return descent_.sample(path_.move(1)) - cost; };
    const double least = std::max(budget_, 10 * descent_.noise());
    if (cost == 0 ||
        survey_faded(v.ascent.size(), has_faded, shift, change, cost, least).lowest == 0) {
      return false;
    }
    const double found = change();
    if (!(found < 0 && v.trial_gradient.allFinite())) {
      return false;
    }
    descent_.accept(found);
    return true;
  }

 private:
  [[nodiscard]] double faded_diagonal(Index i) const {
    return steps_.size(i) / faint_ * steps_.size(i);
  }

  Descent<Scalar>& descent_;
  DescentPath<Scalar>& path_;
  const ProbeSteps<Scalar>& steps_;
  double budget_;
  double faint_;  // A change in cost that is nothing for a move by a variable's whole size.
};

}  // namespace ravine::detail
