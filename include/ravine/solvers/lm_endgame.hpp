#pragma once

#include <optional>

#include <ravine/search/rounding_levels.hpp>

namespace ravine::detail {

/// Follows the decrement, which is the decrease that an undamped step predicts, through the last
/// steps of Levenberg-Marquardt. Costs no longer tell whether these make progress, but it does.
template <Real Scalar>
class Endgame {
 public:
  explicit Endgame(const RoundingLevels<Scalar>& levels) : levels_(levels) {}

  /// The decrement is needed only at points where the damped step promises next to nothing.
  [[nodiscard]] bool has_decrement() const { return decrement_.has_value(); }
  void set_decrement(double decrement) { decrement_ = decrement; }
  void leave_point() { decrement_.reset(); }

  /// Whether what is left to gain is below the cost's rounding.
  [[nodiscard]] bool is_blind() const { return decrement_ && *decrement_ <= 4 * levels_.noise; }

  /// Takes note of a blind point. False once the decrement has failed to fall for too long.
  bool goes_on() {
    if (*decrement_ < wanted_fall() * least_decrement_) {
      least_decrement_ = *decrement_;
      misses_ = 0;
      return true;
    }
    return bears_miss();
  }

  /// Counts a blind step that brought no progress. False if that was one too many.
  bool bears_miss() { return ++misses_ < (*decrement_ <= levels_.settled ? 3 : 30); }

  /// Whether steps are undamped. Where the damping makes no difference, that saves two
  /// factorisations a point.
  [[nodiscard]] bool is_undamped() const { return undamped_; }

  void consider_undamped(double damped_decrease) {
    undamped_ = undamped_ || (*decrement_ <= 1.1 * damped_decrease && !needs_damping_);
  }

  void resume_damping() { undamped_ = false; }

  void insist_on_damping() {
    undamped_ = false;
    needs_damping_ = true;
  }

  /// For a run that has found its way off a plateau.
  void restart() {
    least_decrement_ = infinity<double>;
    undamped_ = false;
  }

 private:
  /// The factor by which the decrement must fall to count as progress. Variables that have not
  /// settled are followed however slowly if only the rounding of a far heavier row makes them look
  /// done.
  [[nodiscard]] double wanted_fall() const {
    return *decrement_ <= levels_.settled ? 0.8 : *decrement_ <= 100 * levels_.attainable ? 1 : 0.1;
  }

  const RoundingLevels<Scalar>& levels_;
  std::optional<double> decrement_;
  double least_decrement_ = infinity<double>;
  int misses_ = 0;
  bool undamped_ = false;
  bool needs_damping_ = false;
};

}  // namespace ravine::detail
