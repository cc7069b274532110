#pragma once

#include <utility>

#include <ravine/problem/least_squares.hpp>

namespace ravine {

/// A least-squares problem that gives products with its Jacobian at x, and never J itself.
/// Outputs arrive sized.
template <class Problem, class X>
concept MatrixFreeProblem =
    ResidualProblem<Problem, X> &&
    requires(const Problem& problem, const X& x, Vector<typename X::Scalar>& by_residual,
             X& by_parameter) {
      problem.jacobian_times(x, x, by_residual);
      problem.jacobian_transpose_times(x, std::as_const(by_residual), by_parameter);
    };

/// Also gives the squared norm of each column of J, which is otherwise estimated from products.
template <class Problem, class X>
concept KnowsColumnNorms =
    requires(const Problem& problem, const X& x, X& out) { problem.squared_column_norms(x, out); };

/// Also solves (J'J + diag(damping)) out = b roughly, by a symmetric positive definite operator.
template <class Problem, class X>
concept Preconditions = requires(const Problem& problem, const X& x, const X& damping, const X& b,
                                 X& out) { problem.precondition(x, damping, b, out); };

}  // namespace ravine
