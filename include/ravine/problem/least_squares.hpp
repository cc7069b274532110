#pragma once

#include <concepts>

#include <ravine/core/bounds.hpp>
#include <ravine/core/context.hpp>
#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>

// The ways to state a least-squares problem, whose cost is |r|^2 / 2. Nothing is inherited.
// X is the type of the parameter vector. Outputs arrive sized.

namespace ravine {

/// J'J, J'r and the cost at one point. Only the lower triangle of `matrix` is read.
template <Real Scalar = double, int Size = Eigen::Dynamic>
struct NormalEquations {
  Matrix<Scalar, Size, Size> matrix;
  Vector<Scalar, Size> gradient;
  Scalar cost = 0;

  void set_zero(Index parameters) {
    matrix.setZero(parameters, parameters);
    gradient.setZero(parameters);
    cost = 0;
  }

  /// Adds the equations of more rows.
  template <int OtherSize>
  NormalEquations& operator+=(const NormalEquations<Scalar, OtherSize>& more) {
    matrix += more.matrix;
    gradient += more.gradient;
    cost += more.cost;
    return *this;
  }
};

/// The precision of the products in J'J. J'r and the cost always have the scalar's own.
enum class Products { full, single };

template <class Problem>
concept CountsResiduals = requires(const Problem& problem) {
  { problem.residual_count() } -> std::convertible_to<Index>;
};

/// A problem that knows its parameter count, so that an x of another size can be refused.
template <class Problem>
concept CountsParameters = requires(const Problem& problem) {
  { problem.parameter_count() } -> std::convertible_to<Index>;
};

// An output that accepts `{}` is taken by value, so whatever is written to it would be lost.

template <class Problem, class X>
concept ResidualProblem = CountsResiduals<Problem> && requires(const Problem& problem, const X& x,
                                                               Vector<typename X::Scalar>& r) {
  problem.residuals(x, r);
  requires !requires { problem.residuals(x, {}); };
};

/// Gives all the residuals and the whole Jacobian at once.
template <class Problem, class X>
concept DenseProblem = ResidualProblem<Problem, X> &&
                       requires(const Problem& problem, const X& x, Vector<typename X::Scalar>& r,
                                Matrix<typename X::Scalar>& jacobian) {
                         problem.linearize(x, r, jacobian);
                         requires !requires { problem.linearize(x, {}, jacobian); };
                         requires !requires { problem.linearize(x, r, {}); };
                       };

/// Gives the rows from `first` on, as many as r has, so that J is never held whole.
template <class Problem, class X>
concept RowBlockProblem =
    CountsResiduals<Problem> &&
    requires(const Problem& problem, const X& x, Index first, Vector<typename X::Scalar>& r,
             Matrix<typename X::Scalar>& jacobian) {
      problem.residual_rows(x, first, r);
      problem.linearize_rows(x, first, r, jacobian);
    };

/// Forms J'J and J'r by itself.
template <class Problem, class X>
concept NormalEquationProblem =
    CountsResiduals<Problem> &&
    requires(const Problem& problem, const X& x, const Context& context,
             NormalEquations<typename X::Scalar, X::RowsAtCompileTime>& out) {
      { problem.cost(x, context) } -> std::convertible_to<typename X::Scalar>;
      problem.normal_equations(x, Products::full, context, out);
    };

/// `static constexpr bool thread_safe = true` promises that calls may overlap in time.
template <class Problem>
concept ThreadSafe = Problem::thread_safe;

/// `static constexpr bool uniform_scale = true` says that all parameters share one unit, as a
/// network's weights do. Damping is then a multiple of the identity, and not scaled by column.
template <class Problem>
concept UniformScale = Problem::uniform_scale;

/// `static constexpr bool single_products = true` says that `Products::single` is faster. The
/// solver then asks for it as long as the damping hides its rounding.
template <class Problem>
concept OffersSingleProducts = Problem::single_products;

/// `static constexpr bool cheap_derivatives = true` says that the normal equations cost little more
/// than the cost alone. The solver then asks for them at every trial point, and saves a pass.
template <class Problem>
concept CheapDerivatives = Problem::cheap_derivatives;

namespace detail {

/// Refuses a problem without residuals, or one made for another number of parameters.
template <CountsResiduals Problem>
void validate_sizes(const Problem& problem, Index parameters) {
  const auto rows = static_cast<Index>(problem.residual_count());
  require(rows > 0, "residual_count() is ", rows, "; a problem needs at least one residual");
  if constexpr (CountsParameters<Problem>) {
    const auto expected = static_cast<Index>(problem.parameter_count());
    require(expected == parameters, "x has ", parameters, " entries, but the problem has ",
            expected, " parameters; size x to match");
  }
}

/// The residuals that carry information.
template <CountsResiduals Problem>
Index observations(const Problem& problem) {
  if constexpr (requires { problem.observation_count(); }) {
    return problem.observation_count();
  } else {
    return problem.residual_count();
  }
}

template <class Problem>
concept TellsIfDifferenced = requires(const Problem& problem) {
  { problem.is_differenced() } -> std::same_as<bool>;
};

/// Whether the problem's Jacobian is only the differences of its residuals.
template <CountsResiduals Problem>
bool is_differenced(const Problem& problem) {
  if constexpr (TellsIfDifferenced<Problem>) {
    return problem.is_differenced();
  } else {
    return false;
  }
}

template <Dense Output>
void require_unresized(const Output& output, Index rows, Index columns, const char* name) {
  require(output.rows() == rows && output.cols() == columns, "the problem resized ", name, " from ",
          rows, " x ", columns, " to ", output.rows(), " x ", output.cols(),
          "; it arrives sized from residual_count() and x, so make these agree");
}

/// Calls `problem.residuals`, and checks what it did to r.
template <Point X, ResidualProblem<X> Problem>
void residuals(const Problem& problem, const X& x, Vector<typename X::Scalar>& r) {
  const Index rows = r.size();
  problem.residuals(x, r);
  require_unresized(r, rows, 1, "r");
}

/// Calls `problem.linearize`, and checks what it did to r and J. A problem that looks around x, as
/// finite differences do, takes the bounds as a fourth argument.
template <Point X, DenseProblem<X> Problem, Real Scalar = typename X::Scalar>
void linearize(const Problem& problem, const X& x, Vector<Scalar>& r, Matrix<Scalar>& jacobian,
               BoundsView<typename X::Scalar> bounds) {
  const Index rows = r.size();
  if constexpr (requires { problem.linearize(x, r, jacobian, bounds); }) {
    problem.linearize(x, r, jacobian, bounds);
  } else {
    problem.linearize(x, r, jacobian);
  }
  require_unresized(r, rows, 1, "r");
  require_unresized(jacobian, rows, x.size(), "J");
}

}  // namespace detail
}  // namespace ravine
