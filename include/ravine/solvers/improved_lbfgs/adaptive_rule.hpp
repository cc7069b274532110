#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <ravine/search/damped_history.hpp>
#include <ravine/solvers/improved_lbfgs/options.hpp>
#include <ravine/solvers/improved_lbfgs/step_length.hpp>
#include <ravine/solvers/improved_lbfgs/window_pairs.hpp>

namespace ravine::detail {

/// The default form of `ImprovedLBFGS`.
///
/// The diagonal model is M = sigma D, where D is the root mean square of recent gradients and sigma
/// the curvature that recent pairs have shown in that metric. Pairs are damped toward M, H0 is its
/// inverse, and the direction is -H times an average of the gradients. The value of the loss is
/// never used, and its gradient only in the unit of the first, so its scale does not matter.
template <Real Scalar>
class AdaptiveRule {
 public:
  AdaptiveRule(const ImprovedLBFGSOptions& options, Index size)
      : mean_(Vector<Scalar>::Zero(size)),
        squares_(mean_),
        pairs_(size),
        history_(size, options.pair_count(size), options.threads) {}

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    if (unit_ == 0) {
      unit_ = step.gradient.cwiseAbs().maxCoeff();
    }
    in_units(step.gradient, next);
    average(step, next);
    if (pairs_.observe(step)) {
      s_ = pairs_.s();
      in_units(pairs_.y(), y_);
      hold_at_bounds(step, y_);
      learn(s_, y_);
    }

    hold_at_bounds(step, next);
    history_.pairs().multiply(next, 1 / sigma(), inverse_, next);
    hold_at_bounds(step, next);
    const Scalar norm = length_of(next);
    if (!std::isnormal(norm)) {
      next = step.x;
      return true;
    }
    next *= 1 / norm;
    const Scalar length =
        step_length_.next(step, next, measured_ > 0 ? std::optional<double>(norm) : std::nullopt);
    const auto move = [shrinkage = step_length_.shrinkage(), x = step.x.data(),
                       distance = step.factor * length, direction = next.data()](auto at) {
      return shrinkage * at(x) + distance * at(direction);
    };
    return step_back(step.x, move, next);
  }

  [[nodiscard]] DampedHistory<Scalar>& history() { return history_; }

  void visit(Archive& archive) {
    archive(unit_, mean_, squares_, log_sigma_, measured_, pairs_, step_length_, history_);
  }

 private:
  static constexpr Index sigma_span = 10;         // Pairs that sigma's average spans.
  static constexpr Scalar most_trust = 0.9;       // In y, against the model.
  static constexpr Scalar least_curvature = 0.1;  // Of a stored pair, against the model's.
  static constexpr Scalar noise_limit = 20;       // Of y'M^-1 y / s'Ms, before trust falls.

  [[nodiscard]] Scalar sigma() const { return std::exp(log_sigma_); }

  /// Rounding to float is far below the noise of a batch. In double it also removes the last bits,
  /// in which a scaled loss differs, and which the chaos of training a network would otherwise
  /// magnify.
  void in_units(const Vector<Scalar>& gradient, Vector<Scalar>& scaled) const {
    const Scalar per_unit = 1 / std::max(unit_, std::numeric_limits<Scalar>::min());
    scaled = (per_unit * gradient).template cast<float>().template cast<Scalar>();
  }

  /// Updates both averages and D, and replaces the gradient with Nesterov's look-ahead of its mean.
  void average(const BatchStep<Scalar>& step, Vector<Scalar>& gradient) {
    const Index mean_span = momentum_span(step.total);
    const Index squares_span = std::clamp<Index>(step.total / 16, 100, 1000);
    const auto weight = [&](Index span) {
      return 1 / static_cast<Scalar>(std::min(step.number + 1, span));
    };
    const auto blend = [g = gradient.data(), means = mean_.data(), squares = squares_.data(),
                        mean_weight = weight(mean_span), squares_weight = weight(squares_span),
                        ahead = 1 / static_cast<Scalar>(mean_span)](auto at) {
      const auto entry = at(g);
      const auto mean = flush_tiny<Scalar>(at(means) + mean_weight * (entry - at(means)));
      const auto square =
          flush_tiny<Scalar>(at(squares) + squares_weight * (entry * entry - at(squares)));
      at.set(means, mean);
      at.set(squares, square);
      at.set(g, mean + ahead * (entry - mean));
      return std::array{square};
    };
    const Scalar total = sum_widest<Scalar, 1>(gradient.size(), blend)[0];
    const Scalar typical =
        std::max(total / static_cast<Scalar>(gradient.size()), std::numeric_limits<Scalar>::min());
    inverse_ = (squares_.array() * (1 / typical) + Scalar{1e-8}).rsqrt();
  }

  void learn(const Vector<Scalar>& s, const Vector<Scalar>& y) {
    const Scalar s_size = length_of<Scalar>(s.array() * inverse_.array().rsqrt());
    const Scalar y_size = length_of<Scalar>(y.array() * inverse_.array().sqrt());
    const Scalar steepness = y_size / s_size;  // No less than the curvature along s.
    if (!std::isnormal(steepness)) {
      return;
    }
    const Scalar curvature = std::max(std::abs((s / s_size).dot(y)) / s_size, steepness / 10'000);
    log_sigma_ +=
        (std::log(curvature) - log_sigma_) / static_cast<Scalar>(std::min(++measured_, sigma_span));
    // A y far larger than the model expects is mostly the noise of its few batches. BFGS would turn
    // that noise into a huge H along s, which would then take up the whole unit direction.
    const Scalar expected = sigma() / steepness;
    history_.add_damped(s, y, sigma() * inverse_.cwiseInverse(), least_curvature,
                        most_trust * std::min<Scalar>(1, noise_limit * expected * expected));
  }

  /// Zeroes the entries of variables that the gradient presses against a bound. H couples the
  /// variables, so projection alone would let that pressure push the free ones off their minimum.
  void hold_at_bounds(const BatchStep<Scalar>& step, Vector<Scalar>& values) const {
    if (const Bounds<Scalar>* const box = step.bounds) {
      values = ((step.x.array() <= box->lower.array() && mean_.array() >= 0) ||
                (step.x.array() >= box->upper.array() && mean_.array() <= 0))
                   .select(0, values);
    }
  }

  Scalar unit_ = 0;  // The largest entry of the first gradient that was not zero.
  Vector<Scalar> mean_;
  Vector<Scalar> squares_;
  Vector<Scalar> inverse_;  // Of D.
  Vector<Scalar> s_;
  Vector<Scalar> y_;
  Scalar log_sigma_ = 0;
  Index measured_ = 0;  // Pairs that sigma has seen.
  WindowPairs<Scalar> pairs_;
  StepLength<Scalar> step_length_;
  DampedHistory<Scalar> history_;
};

}  // namespace ravine::detail
