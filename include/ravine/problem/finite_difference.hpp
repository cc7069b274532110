#pragma once

#include <utility>

#include <ravine/problem/differences.hpp>
#include <ravine/problem/least_squares.hpp>

namespace ravine {

/// A least-squares problem whose Jacobian comes from differences. See `finite_difference`.
template <Object Function>
class FiniteDifference {
 public:
  FiniteDifference(Index residual_count, Function function)
      : count_(residual_count), function_(std::move(function)) {
    detail::require(count_ > 0, "finite_difference was given ", count_,
                    " residuals; it needs at least one");
  }

  [[nodiscard]] Index residual_count() const { return count_; }

  /// Lets a solver take the differences itself, with what it knows from earlier points.
  [[nodiscard]] bool is_differenced() const { return true; }

  template <Point X>
  void residuals(const X& x, Vector<typename X::Scalar>& r) const {
    constexpr bool callable =
        std::invocable<Function&, const X&, decltype(r)> && !requires { function_(x, {}); };
    static_assert(callable,
                  "ravine: finite_difference needs a function of "
                  "(const Eigen::VectorXd& p, Eigen::VectorXd& r)");
    if constexpr (callable) {
      function_(x, r);
      detail::require_unresized(r, count_, 1, "r");
    }
  }

  template <Point X, Real Scalar = typename X::Scalar>
  void linearize(const X& x, Vector<Scalar>& r, Matrix<Scalar>& jacobian,
                 BoundsView<typename X::Scalar> bounds = {}) const {
    residuals(x, r);
    if (!r.allFinite()) {
      jacobian.setConstant(not_a_number<Scalar>);
      return;
    }
    const auto f = [this](const X& at, Vector<Scalar>& values) { residuals(at, values); };
    detail::CentralDifferences<X> differences;
    differences.stencil().centre(x, r, bounds);
    differences.fill(f, jacobian);
  }

 private:
  Index count_;
  mutable Function function_;  // A simulation may keep state. It is never called from two threads.
};

/// The problem whose `residual_count` residuals `function(p, r)` writes, for functions that cannot
/// take dual numbers. The steps adapt to each parameter's scale, and stay within the solver's
/// bounds.
template <Object Function>
FiniteDifference<Function> finite_difference(Index residual_count, Function function) {
  return {residual_count, std::move(function)};
}

}  // namespace ravine
