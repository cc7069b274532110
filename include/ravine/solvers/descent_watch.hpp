#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <ravine/solvers/descent.hpp>

namespace ravine::detail {

/// Follows a descent's progress, and says when to review it, how strictly, and when to give up.
template <Real Scalar>
class DescentWatch {
 public:
  enum class Cause { rest, stagnation, failure };

  DescentWatch(Descent<Scalar>& descent, double tolerance)
      : descent_(descent), tolerance_(tolerance) {}

  /// The gain that counts as none. A large constant in the cost cannot loosen it, since it is at
  /// most the rounding of the fall so far; nor can a high start, since it is at most that of the
  /// cost.
  [[nodiscard]] double negligible() const {
    const double fallen = descent_.fallen();
    const double size = std::min<double>(std::abs(descent_.result().cost), fallen);
    return std::max({std::min(descent_.rounding(), eps * fallen), eps * descent_.rounding(),
                     tolerance_ * size / review_margin, std::numeric_limits<Scalar>::min() / eps,
                     descent_.outstepped_noise() / 100});
  }

  /// What a variable may still gain at a minimum. If `lenient`, that is all that the cost cannot
  /// show.
  [[nodiscard]] double budget(bool lenient) const {
    const double noise = descent_.outstepped_noise();
    const double unseen = noise > 0 ? noise / 2 : lenient ? descent_.rounding() : 0;
    return review_margin * std::max(negligible(), unseen);
  }

  void note_step(double gain) { quiet_steps_ = gain <= negligible() ? quiet_steps_ + 1 : 0; }

  /// True once, when the cost has shrunk so far that underflow may soon hide an asymptote at zero.
  bool first_nears_underflow() {
    return std::abs(descent_.result().cost) < eps * eps * eps * eps * descent_.fallen() &&
           !std::exchange(near_underflow_, true);
  }

  /// Why not to take a step with this predicted gain, if there is a reason. A `null` one leaves x
  /// as it is.
  std::optional<Cause> objection(double predicted, bool null) {
    if (predicted <= eps * descent_.fallen() || null) {
      descent_.update_x_rounding();
    }
    const bool aimless =
        !(predicted > 0 && std::isfinite(predicted)) || (null && descent_.result().iterations > 0);
    if (aimless || (at_rest() && predicted <= negligible())) {
      return Cause::rest;
    }
    return stagnates(predicted) ? std::optional(Cause::stagnation) : std::nullopt;
  }

  /// True if the gradient cannot lead further, so that the review should be lenient.
  bool begin_review(Cause cause) {
    const double cost = descent_.result().cost;
    if (cost < setback_.cost - 1e3 * descent_.noise() ||
        descent_.fallen() > 2 * setback_.fallen + eps * descent_.noise()) {
      setback_ = {cost, descent_.fallen(), 0};
    }
    setback_.count += cause == Cause::failure;
    return setback_.count >= 2 || (cause == Cause::stagnation && has_vanished());
  }

  /// For a review that found no minimum.
  void end_review(Cause cause, bool moved) {
    setback_.count += cause != Cause::failure && !moved;
    quiet_steps_ = 0;
    record_ = {};
  }

  [[nodiscard]] bool has_setbacks() const { return setback_.count > 0; }
  [[nodiscard]] bool gives_up() const { return setback_.count >= 5; }

 private:
  static constexpr double eps = epsilon<Scalar>;
  static constexpr double review_margin = 32;  // A review's budget over a negligible gain.

  /// A slow descent is an ill-conditioned one, where more may lie behind a few steps without gain.
  [[nodiscard]] bool at_rest() const {
    return quiet_steps_ >= 2 + std::min<Index>(descent_.result().iterations / 12, 50);
  }

  /// Whether the cost is nothing beside its fall. At a singular minimum it may then creep for ever.
  [[nodiscard]] bool has_vanished() const {
    return std::abs(descent_.result().cost) < eps * std::sqrt(eps) * descent_.fallen();
  }

  /// Whether neither the cost nor the predicted gain has set a record for a long time.
  bool stagnates(double predicted) {
    const Result<Scalar>& now = descent_.result();
    const double margin = has_vanished() ? std::abs(now.cost) : descent_.noise();
    if (now.cost < record_.cost - margin || predicted < record_.predicted / 2) {
      record_ = {now.cost, predicted, now.iterations};
    }
    return now.iterations > record_.iteration + 20 + record_.iteration / 4;
  }

  struct Milestone {
    double cost = infinity<double>;
    double predicted = infinity<double>;
    Index iteration = 0;
  };

  /// The searches and reviews that have failed since the last real progress.
  struct Setback {
    double cost = infinity<double>;
    double fallen = 0;
    int count = 0;
  };

  Descent<Scalar>& descent_;
  double tolerance_;
  Index quiet_steps_ = 0;
  bool near_underflow_ = false;
  Milestone record_;
  Setback setback_;
};

}  // namespace ravine::detail
