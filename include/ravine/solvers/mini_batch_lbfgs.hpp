#pragma once

#include <string>
#include <string_view>

#include <ravine/search/damped_history.hpp>
#include <ravine/solvers/mini_batch/mini_batch_solver.hpp>
#include <ravine/solvers/mini_batch/rate_options.hpp>

namespace ravine {

struct MiniBatchLBFGSConstants {
  static constexpr double default_rate = 0.1;
  Index memory = 10;

  void validate() const {
    detail::require(memory >= 1, "memory is ", memory, "; it must be 1 or more");
  }
};

using MiniBatchLBFGSOptions = RateOptions<MiniBatchLBFGSConstants>;

namespace detail {

template <Real Scalar>
class MiniBatchLBFGSRule {
 public:
  using Options = MiniBatchLBFGSOptions;
  static constexpr std::string_view name = "mini-batch L-BFGS";

  static std::string settings(const Options& options) {
    return join(", memory ", options.rule.memory);
  }

  MiniBatchLBFGSRule(const Options& options, Index size)
      : history_(size, options.rule.memory, options.threads) {}

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    if (step.number > 0) {
      x_ = step.x - x_;
      gradient_ = step.gradient - gradient_;
      if (history_.add(x_, gradient_)) {
        scale_ = x_.dot(gradient_) / gradient_.squaredNorm();
      }
    }
    x_ = step.x;
    gradient_ = step.gradient;
    history_.pairs().multiply(step.gradient, scale_, next);
    return step_back(
        step.x, [rate = step.factor, ascent = next.data()](auto at) { return rate * at(ascent); },
        next);
  }

  void visit(Archive& archive) { archive(scale_, x_, gradient_, history_); }

 private:
  Scalar scale_ = 1;  // Of H0.
  Vector<Scalar> x_;
  Vector<Scalar> gradient_;
  DampedHistory<Scalar> history_;
};

}  // namespace detail

/// Textbook L-BFGS on mini-batch gradients, with a learning rate in place of the line search.
/// It is a baseline, and noise often throws it off. To train with, take `ImprovedLBFGS`.
template <Real Scalar = double>
struct MiniBatchLBFGS : detail::MiniBatchSolver<Scalar, detail::MiniBatchLBFGSRule<Scalar>> {
  explicit MiniBatchLBFGS(const MiniBatchLBFGSOptions& options = {})
      : MiniBatchLBFGS::MiniBatchSolver(options) {}
};

}  // namespace ravine
