#pragma once

#include <algorithm>
#include <cmath>
#include <ostream>
#include <type_traits>
#include <utility>

#include <ravine/problem/as_objective.hpp>
#include <ravine/problem/autodiff.hpp>
#include <ravine/problem/finite_difference.hpp>
#include <ravine/problem/running_gradient.hpp>

// Gradients for free, for a function of x alone.

namespace ravine {

/// An objective whose gradient comes from dual numbers. See `autodiff`.
template <Object Function>
class DualGradient {
 public:
  explicit DualGradient(Function function) : function_(std::move(function)) {}

  template <Point X>
  typename X::Scalar operator()(const X& x, X& g) const {
    return detail::in_own_context(*this, x, g);
  }

  template <Point X>
  typename X::Scalar operator()(const X& x, X& g, const Context& context) const {
    using D = Dual<typename X::Scalar, detail::derivatives_per_pass<X>>;
    struct Variables {
      Eigen::Matrix<D, SmallPoint<X> ? int{X::RowsAtCompileTime} : Eigen::Dynamic, 1> duals;
    };
    detail::Scratch<Variables, std::conditional_t<SmallPoint<X>, X, Eigen::VectorXd>> variables(
        context.workspace);
    auto& p = variables->duals;
    p.resize(x.size());
    detail::seed(x, 0, p);
    for (Index first = 0;; first += D::count) {
      const D cost = evaluate<D>(p);
      const Index end = std::min(first + D::count, x.size());
      for (Index j = first; j < end; ++j) {
        g[j] = cost.partial(static_cast<int>(j - first));
      }
      if (end == x.size()) {
        return cost.value();
      }
      for (Index j = first; j < std::min(end + D::count, x.size()); ++j) {
        p[j] = detail::seeded<D>(x[j], j - end);
      }
    }
  }

 private:
  template <DualNumber D, Column Duals>
  RAVINE_FLATTEN EIGEN_DONT_INLINE D evaluate(const Duals& p) const {
    static_assert(detail::holds<std::invocable<const Function&, const Duals&>>,
                  "ravine: autodiff needs a function of (const auto& x); for one that takes "
                  "Eigen::VectorXd, use ravine::finite_difference");
    if constexpr (std::invocable<const Function&, const Duals&>) {
      return function_(p);
    } else {
      return {};
    }
  }

  Function function_;
};

/// An objective whose gradient comes from differences. See `finite_difference`. It is the only
/// residual of a problem.
template <CountsResiduals Problem>
class DifferencedGradient : public detail::ObjectiveForms<DifferencedGradient<Problem>> {
 public:
  explicit DifferencedGradient(Problem problem) : problem_(std::move(problem)) {}

  using detail::ObjectiveForms<DifferencedGradient>::operator();

  template <Point X>
  typename X::Scalar operator()(const X& x, X& g, const Context& /*context*/,
                                BoundsView<typename X::Scalar> bounds) const {
    return detail::RunningGradient<X, Problem>(problem_, bounds, /*sharp=*/true)(x, g);
  }

  template <Point X>
  detail::RunningGradient<X, Problem> for_one_run(Index /*variables*/, const Context& /*context*/,
                                                  BoundsView<typename X::Scalar> bounds) const {
    return {problem_, bounds, /*sharp=*/false};
  }

 private:
  Problem problem_;
};

/// The objective `function(x)`, which must be generic in x, with its gradient from dual numbers.
/// That takes one pass for every eight variables, so write the gradient of a large problem
/// yourself.
template <Object Function>
DualGradient<Function> autodiff(Function function) {
  return DualGradient<Function>(std::move(function));
}

/// The objective `function(x)`, with its gradient from central differences that stay within the
/// bounds. A solver takes forward ones instead while it is far from the minimum.
template <Object Function>
auto finite_difference(Function function) {
  return DifferencedGradient(finite_difference(
      1, [f = std::move(function)](const auto& x, auto& r) mutable { r[0] = f(x); }));
}

/// The entry in which a gradient differs most from central differences.
struct GradientCheck {
  Index variable = 0;
  double given = 0;
  double differenced = 0;
  double error = 0;  ///< Their difference, relative to what the differences can resolve.
  double tolerance = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }

  friend std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
    return out << (check.passed() ? "the gradient agrees" : "the gradient disagrees")
               << ": at worst, entry " << check.variable << " is " << check.given
               << ", and differences give " << check.differenced;
  }
};

/// Compares the objective's gradient at x with differences taken inside the bounds.
template <Point X, Object Problem, Region Where = NoBounds>
  requires SmoothProblem<std::remove_reference_t<Problem>, X>
GradientCheck check_gradient(Problem&& objective, const X& x, const Where& bounds = {}) {
  using Scalar = typename X::Scalar;
  detail::require_inside(bounds, x);
  const BoundsView<Scalar> box = bounds;
  Workspace workspace;
  const Context context{workspace};
  X given = X::Zero(x.size());
  X nearby = given;
  X differenced = given;
  const auto cost_at = [&](const X& at) {
    return detail::cost_and_gradient(objective, at, nearby, context, box);
  };
  const double cost = std::abs(cost_at(x));
  given = nearby;
  finite_difference(cost_at)(x, differenced, context, box);

  GradientCheck worst{.tolerance = std::same_as<Scalar, double> ? 1e-4 : 2e-2};
  const double rounding = epsilon<Scalar> * (cost + given.cwiseProduct(x).cwiseAbs().sum());
  for (Index j = 0; j < x.size(); ++j) {
    const double gap = std::abs(given[j] - differenced[j]);
    double size = std::max(std::abs(given[j]), std::abs(differenced[j]));
    if (gap > worst.tolerance * size) {
      // Near a zero of the gradient, judge by how much it changes over a step that the cost can
      // see.
      X moved = x;
      const double step = std::cbrt(epsilon<Scalar>) * (x[j] != 0 ? std::abs(x[j]) : 1);
      moved[j] = box.clamp(j, static_cast<Scalar>(x[j] + (x[j] < box.upper(j) ? step : -step)));
      cost_at(moved);
      const double curvature = std::abs((nearby[j] - given[j]) / (moved[j] - x[j]));
      const double unseen =
          std::sqrt(rounding * curvature) + 4 * std::cbrt(epsilon<Scalar>) * step * curvature;
      size = std::fmax(size, unseen / worst.tolerance);
    }
    const double error = gap == 0 ? 0 : std::isfinite(gap) ? gap / size : infinity<double>;
    if (box.lower(j) < box.upper(j) && error >= worst.error) {
      worst = {j, given[j], differenced[j], error, worst.tolerance};
    }
  }
  return worst;
}

}  // namespace ravine
