#pragma once

#include <algorithm>
#include <cmath>

#include <ravine/search/damped_history.hpp>
#include <ravine/solvers/improved_lbfgs/options.hpp>
#include <ravine/solvers/mini_batch/update_rule.hpp>

namespace ravine::detail {

/// The reconstruction of the paper's method. Its constants are absolute, so unlike the default it
/// depends on the scale of the loss.
template <Real Scalar>
class PaperRule {
 public:
  PaperRule(const ImprovedLBFGSOptions& options, Index size)
      : model_(Vector<Scalar>::Ones(size)),
        history_(size, options.pair_count(size), options.threads) {}

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    if (step.number > 0) {
      x_ = step.x - x_;
      gradient_ = step.gradient - gradient_;
      learn(x_, gradient_);
    }
    x_ = step.x;
    gradient_ = step.gradient;
    history_.pairs().multiply(step.gradient, 1, next);
    const Scalar length = length_of(next);
    next = step.x - step.factor * (next / (length > 0 ? length : 1));
    return is_finite(next);
  }

  [[nodiscard]] DampedHistory<Scalar>& history() { return history_; }

  void visit(Archive& archive) { archive(x_, gradient_, model_, history_); }

 private:
  void learn(const Vector<Scalar>& s, const Vector<Scalar>& y) {
    constexpr Scalar limit = 1000;
    history_.add_damped(s, y, model_, Scalar{0.25});
    // The least positive number changes no other ratio that the clamp lets through, and makes
    // 0/0 1.
    constexpr Scalar least = std::numeric_limits<Scalar>::min();
    model_ = (y.array().abs().max(least) / s.array().abs().max(least)).max(1 / limit).min(limit);
  }

  Vector<Scalar> x_;         // At the last step.
  Vector<Scalar> gradient_;  // Likewise.
  Vector<Scalar> model_;     // The diagonal of M.
  DampedHistory<Scalar> history_;
};

}  // namespace ravine::detail
