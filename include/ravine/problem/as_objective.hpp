#pragma once

#include <type_traits>
#include <utility>
#include <vector>

#include <ravine/core/bounds.hpp>
#include <ravine/core/context.hpp>
#include <ravine/core/parallel.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/problem/objective.hpp>
#include <ravine/problem/row_blocks.hpp>

namespace ravine {

/// An objective that looks around x, as finite differences do, and so must know the bounds.
template <class Problem, class X>
concept TakesBounds = requires(Problem& f, const X& x, X& g, const Context& context,
                               BoundsView<typename X::Scalar> bounds) {
  { f(x, g, context, bounds) } -> std::convertible_to<typename X::Scalar>;
};

namespace detail {

template <Object Problem, Point X, Real Scalar = typename X::Scalar>
constexpr bool may_be_differenced() {
  if constexpr (requires { typename Problem::PassesBoundsTo; }) {
    return may_be_differenced<typename Problem::PassesBoundsTo, X>();
  } else {
    return TakesBounds<Problem, X> ||
           requires(Problem& problem, const X& x, Vector<Scalar>& r, Matrix<Scalar>& jacobian,
                    BoundsView<Scalar> bounds) { problem.linearize(x, r, jacobian, bounds); };
  }
}

}  // namespace detail

/// A problem whose derivatives may be differences, and so be right to half their digits only. One
/// that only passes the bounds on to another names that one as `PassesBoundsTo`.
template <class Problem, class X>
concept MayBeDifferenced = detail::may_be_differenced<Problem, X>();

/// Anything that has a cost and a gradient: an objective, or a least-squares problem.
template <class Problem, class X>
concept SmoothProblem = Objective<Problem, X> || RowBlockProblem<Problem, X> ||
                        DenseProblem<Problem, X> || NormalEquationProblem<Problem, X>;

namespace detail {

/// Adds J'r to the gradient, and returns |r|^2 / 2.
template <Point X, Real Scalar>
Scalar add_gradient(const Vector<Scalar>& r, const Matrix<Scalar>& jacobian, X& gradient) {
  gradient.noalias() += jacobian.transpose().lazyProduct(r);
  return r.squaredNorm() / 2;
}

/// |r|^2 / 2 and J'r from blocks of rows, so that J is never held whole.
template <Point X, RowBlockProblem<X> Problem, Real Scalar = typename X::Scalar>
Scalar row_block_gradient(const Problem& problem, const X& x, X& g, const Context& context) {
  const RowTasks tasks(static_cast<Index>(problem.residual_count()), 20 * x.size(),
                       ThreadSafe<Problem> ? context.threads : 1);
  struct Part {
    RowBuffers<Scalar> buffers;
    X gradient;
    double cost = 0;
  };
  auto& parts = context.workspace.get<std::vector<Part>>();
  parts.resize(tasks.workers);
  double cost = 0;
  g.setZero();
  parallel_reduce(
      tasks.workers, tasks.count(),
      [&](Index task, int worker) {
        Part& part = parts[worker];
        part.gradient.setZero(x.size());
        part.cost = 0;
        tasks.for_each_block(task, [&](Index first, Index count) {
          const auto& rows = part.buffers.linearize(problem, x, first, count);
          part.cost += add_gradient(rows.r, rows.jacobian, part.gradient);
        });
      },
      [&](Index /*task*/, int worker) {
        g += parts[worker].gradient;
        cost += parts[worker].cost;
      });
  return static_cast<Scalar>(cost);
}

template <Point X, DenseProblem<X> Problem, Real Scalar = typename X::Scalar>
struct DenseObjective {
  const Problem& problem;
  typename RowBuffers<Scalar>::Rows& rows;
  BoundsView<Scalar> bounds;

  Scalar operator()(const X& x, X& g) const {
    linearize(problem, x, rows.r, rows.jacobian, bounds);
    return add_gradient(rows.r, rows.jacobian, g.setZero());
  }

  [[nodiscard]] Scalar cost(const X& x) const
    requires TellsIfDifferenced<Problem>
  {
    residuals(problem, x, rows.r);
    return rows.r.squaredNorm() / 2;
  }
};

/// `f(x, g)` from a whole Jacobian, for as long as no other problem uses the workspace.
template <Point X, DenseProblem<X> Problem, Real Scalar = typename X::Scalar>
auto dense_objective(const Problem& problem, Index variables, const Context& context,
                     BoundsView<typename X::Scalar> bounds) {
  struct Whole : RowBuffers<Scalar>::Rows {};
  Whole& rows = context.workspace.get<Whole>();
  rows.r.resize(static_cast<Index>(problem.residual_count()));
  rows.jacobian.setZero(rows.r.size(), variables);  // A problem may skip what is always zero.
  return DenseObjective<X, Problem>{problem, rows, bounds};
}

/// The cost at x, and its gradient in g, from whatever the problem offers most cheaply.
template <Point X, SmoothProblem<X> Problem, Real Scalar = typename X::Scalar>
Scalar cost_and_gradient(Problem& problem, const X& x, X& g, const Context& context,
                         BoundsView<typename X::Scalar> bounds) {
  if constexpr (Objective<Problem, X>) {
    const auto cost = static_cast<Scalar>([&] {
      if constexpr (TakesBounds<Problem, X>) {
        return problem(x, g, context, bounds);
      } else if constexpr (TakesContext<Problem, X>) {
        return problem(x, g, context);
      } else {
        return problem(x, g);
      }
    }());
    require(g.size() == x.size(), "the objective resized its gradient from ", x.size(), " to ",
            g.size(), " entries; it arrives sized like x, so make these agree");
    return cost;
  } else if constexpr (RowBlockProblem<Problem, X>) {
    return row_block_gradient(problem, x, g, context);
  } else if constexpr (DenseProblem<Problem, X>) {
    return dense_objective<X>(problem, x.size(), context, bounds)(x, g);
  } else {
    auto& sums = context.workspace.get<NormalEquations<Scalar, X::RowsAtCompileTime>>();
    sums.set_zero(x.size());
    problem.normal_equations(x, Products::full, context, sums);
    g = sums.gradient;
    return sums.cost;
  }
}

/// The same as `f(x, g)` for one run of a solver, which lets it keep what it finds from one point
/// to the next. If it has `sharpen()`, its gradients may be rough until that is called. It has
/// `cost(x)` if they are differences.
template <Point X, SmoothProblem<X> Problem>
auto objective_for_one_run(Problem& problem, Index variables, const Context& context,
                           BoundsView<typename X::Scalar> bounds) {
  if constexpr (CountsResiduals<Problem>) {
    validate_sizes(problem, variables);
  }
  if constexpr (requires { problem.template for_one_run<X>(variables, context, bounds); }) {
    return problem.template for_one_run<X>(variables, context, bounds);
  } else if constexpr (DenseProblem<Problem, X> && !Objective<Problem, X> &&
                       !RowBlockProblem<Problem, X>) {
    return dense_objective<X>(problem, variables, context, bounds);
  } else {
    return [&problem, context, bounds](const X& x, X& g) {
      return cost_and_gradient(problem, x, g, context, bounds);
    };
  }
}

/// For a call from outside any solver.
template <Object Function, Point X>
typename X::Scalar in_own_context(const Function& f, const X& x, X& g) {
  Workspace workspace;
  g.resize(x.size());
  return f(x, g, Context{workspace});
}

/// Gives `f(x, g)` and `f(x, g, context)` to a class that defines the form with bounds.
template <Object Derived>
class ObjectiveForms {
 public:
  template <Point X>
  typename X::Scalar operator()(const X& x, X& g, const Context& context) const {
    return static_cast<const Derived&>(*this)(x, g, context, {});
  }

  template <Point X>
  typename X::Scalar operator()(const X& x, X& g) const {
    return in_own_context(*this, x, g);
  }
};

}  // namespace detail

/// A least-squares problem as the objective |r|^2 / 2. See `as_objective`.
template <CountsResiduals Problem>
class SumOfSquares : public detail::ObjectiveForms<SumOfSquares<Problem>> {
 public:
  using PassesBoundsTo = std::remove_cvref_t<Problem>;

  explicit SumOfSquares(Problem&& problem) : problem_(std::forward<Problem>(problem)) {}

  using detail::ObjectiveForms<SumOfSquares>::operator();

  template <Point X>
  typename X::Scalar operator()(const X& x, X& g, const Context& context,
                                BoundsView<typename X::Scalar> bounds) const {
    return for_one_run<X>(x.size(), context, bounds)(x, g);
  }

  template <Point X>
  auto for_one_run(Index variables, const Context& context,
                   BoundsView<typename X::Scalar> bounds) const {
    return detail::objective_for_one_run<X>(std::as_const(problem_), variables, context, bounds);
  }

 private:
  Problem problem_;
};

/// `f(x, g)` for a least-squares problem, for adding other terms to it; the solvers take such a
/// problem as it is. It refers to a named problem, and owns a temporary one.
template <CountsResiduals Problem>
SumOfSquares<Problem> as_objective(Problem&& problem) {
  return SumOfSquares<Problem>(std::forward<Problem>(problem));
}

}  // namespace ravine
