#pragma once

#include <cmath>
#include <string_view>

#include <ravine/search/large_buffers.hpp>
#include <ravine/solvers/mini_batch/mini_batch_solver.hpp>
#include <ravine/solvers/mini_batch/rate_options.hpp>

// Three classic update rules, with the formulas and the default constants of PyTorch.

namespace ravine {

struct SGDConstants {
  static constexpr double default_rate = 0.01;
  double momentum = 0.9;
  bool nesterov = false;

  void validate() const { detail::require_decay_rate(momentum, "momentum"); }
};

struct AdaGradConstants {
  static constexpr double default_rate = 0.01;
  double epsilon = 1e-10;

  void validate() const { detail::require_positive(epsilon, "epsilon"); }
};

struct AdamConstants {
  static constexpr double default_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  void validate() const {
    detail::require_decay_rate(beta1, "beta1");
    detail::require_decay_rate(beta2, "beta2");
    detail::require_positive(epsilon, "epsilon");
  }
};

using SGDOptions = RateOptions<SGDConstants>;
using AdaGradOptions = RateOptions<AdaGradConstants>;
using AdamOptions = RateOptions<AdamConstants>;

namespace detail {

/// A rule whose state is `Count` running sums or means for each variable, which start at zero.
template <Real Scalar, Object Constants, int Count>
class RunningRule {
 public:
  using Options = RateOptions<Constants>;

  RunningRule(const Options& options, Index size)
      : constants_(options.rule),
        stride_(round_up(size, line_bytes / sizeof(Scalar))),
        state_(static_cast<std::size_t>(Count * stride_), 0) {}

  void visit(Archive& archive) { archive(state_); }

 protected:
  [[nodiscard]] const Constants& constants() const { return constants_; }
  [[nodiscard]] Scalar* state(int k) { return state_.data() + k * stride_; }

 private:
  Constants constants_;
  Index stride_;
  LineBuffer<Scalar> state_;
};

template <Real Scalar>
struct SGDRule : RunningRule<Scalar, SGDConstants, 1> {
  using SGDRule::RunningRule::RunningRule;
  static constexpr std::string_view name = "SGD";

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    const auto momentum = static_cast<Scalar>(this->constants().momentum);
    const auto move = [momentum, ahead = this->constants().nesterov, rate = step.factor,
                       g = step.gradient.data(), velocities = this->state(0)](auto at) {
      const auto velocity = flush_tiny<Scalar>(momentum * at(velocities) + at(g));
      at.set(velocities, velocity);
      return rate * (ahead ? at(g) + momentum * velocity : velocity);
    };
    return step_back(step.x, move, next);
  }
};

template <Real Scalar>
struct AdaGradRule : RunningRule<Scalar, AdaGradConstants, 1> {
  using AdaGradRule::RunningRule::RunningRule;
  static constexpr std::string_view name = "AdaGrad";

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    const auto move = [floor = static_cast<Scalar>(this->constants().epsilon), rate = step.factor,
                       g = step.gradient.data(), sums = this->state(0)](auto at) {
      using std::sqrt;
      const auto squares = at(sums) + at(g) * at(g);
      at.set(sums, squares);
      return rate * at(g) / (sqrt(squares) + floor);
    };
    return step_back(step.x, move, next);
  }
};

template <Real Scalar>
struct AdamRule : RunningRule<Scalar, AdamConstants, 2> {
  using AdamRule::RunningRule::RunningRule;
  static constexpr std::string_view name = "Adam";

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    const auto [beta1, beta2, epsilon] = this->constants();
    const auto blend = [](Scalar* means, double beta) {
      return [means, weight = static_cast<Scalar>(1 - beta)](auto at, const auto& value) {
        const auto mean = flush_tiny<Scalar>(at(means) + weight * (value - at(means)));
        at.set(means, mean);
        return mean;
      };
    };
    const auto count = static_cast<double>(step.number + 1);
    const double root = std::sqrt(1 - std::pow(beta2, count));  // Both means began at zero.
    const auto rate = static_cast<Scalar>(step.factor * root / (1 - std::pow(beta1, count)));
    const auto move = [rate, floor = static_cast<Scalar>(epsilon * root), g = step.gradient.data(),
                       mean = blend(this->state(0), beta1),
                       squares = blend(this->state(1), beta2)](auto at) {
      using std::sqrt;
      const auto gradient = at(g);
      return rate * mean(at, gradient) / (sqrt(squares(at, gradient * gradient)) + floor);
    };
    return step_back(step.x, move, next);
  }
};

}  // namespace detail

/// Stochastic gradient descent with momentum.
template <Real Scalar = double>
struct SGD : detail::MiniBatchSolver<Scalar, detail::SGDRule<Scalar>> {
  explicit SGD(const SGDOptions& options = {}) : SGD::MiniBatchSolver(options) {}
};

/// AdaGrad (Duchi, Hazan and Singer 2011).
template <Real Scalar = double>
struct AdaGrad : detail::MiniBatchSolver<Scalar, detail::AdaGradRule<Scalar>> {
  explicit AdaGrad(const AdaGradOptions& options = {}) : AdaGrad::MiniBatchSolver(options) {}
};

/// Adam (Kingma and Ba 2015).
template <Real Scalar = double>
struct Adam : detail::MiniBatchSolver<Scalar, detail::AdamRule<Scalar>> {
  explicit Adam(const AdamOptions& options = {}) : Adam::MiniBatchSolver(options) {}
};

}  // namespace ravine
