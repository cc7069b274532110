#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include <ravine/problem/differences.hpp>
#include <ravine/problem/losses.hpp>
#include <ravine/stats/spread.hpp>
#include <ravine/step/gram_source.hpp>
#include <ravine/step/gram_system.hpp>

namespace ravine {
namespace detail {

/// With psi the loss's pull on a residual, the variance is that of psi over the squared mean of
/// psi' (Huber 1981, section 7.6).
template <Point X, CountsResiduals Problem, Loss Kind>
Scatter robust_scatter(const Kind& loss, const Problem& problem, const X& x) {
  Vector<typename X::Scalar> r(problem.residual_count());
  if constexpr (ResidualProblem<Problem, X>) {
    residuals(problem, x, r);
  } else {
    RowBuffers<typename X::Scalar> buffers;
    for_each_row_block(0, r.size(), [&](Index first, Index count) {
      r.segment(first, count) = buffers.residuals(problem, x, first, count);
    });
  }
  double squares = 0;
  double lost_slope = 0;   // The sum of 1 - psi', so that rows without weight add nothing.
  double lost_weight = 0;  // Likewise, of 1 - psi / r.
  for (const double residual : r) {
    const double z = loss_argument(loss, residual * residual);
    constexpr double h = 1e-5;
    const double weight = Kind::slope(z);
    squares += residual * weight * residual * weight;
    lost_slope += 1 - weight - (Kind::slope(z * (1 + h)) - Kind::slope(z * (1 - h))) / h;
    lost_weight += 1 - weight;
  }
  const Index count = observations(problem);
  const double mean_slope = 1 - lost_slope / static_cast<double>(count);
  return {count, mean_slope > 0 ? squares / (mean_slope * mean_slope) : infinity<double>,
          1 - lost_weight / static_cast<double>(count), true};
}

template <Point X, CountsResiduals Problem, Real Scalar = typename X::Scalar>
Covariance<Scalar> covariance_at(const Problem& problem, const X& x,
                                 BoundsView<typename X::Scalar> bounds, Sigma sigma) {
  const Index n = x.size();
  Workspace workspace;
  const Context context{workspace, 1};
  const SystemSettings settings{
      .context = context, .parameters = n, .memory_limit = infinity<double>};
  constexpr bool own = NormalEquationProblem<Problem, X> && FactorsRows<Problem, X>;
  const auto& source = gram_source<X, Problem, own>(problem, bounds, settings);
  NormalEquations<Scalar, X::RowsAtCompileTime> sums;
  sums.set_zero(n);
  source.normal_equations(x, Products::full, context, sums);
  require(std::isfinite(sums.cost) && sums.matrix.diagonal().allFinite(),
          "the residuals or the Jacobian are not finite at x; check that the fit converged");

  Scatter scatter{observations(problem), 2.0 * sums.cost};
  if constexpr (!std::same_as<LossOf<Problem>, NoLoss>) {
    scatter = robust_scatter(loss_of(problem), without_loss(problem), x);
  }
  std::optional whitening = Whitening<Scalar>::of_gram(sums.matrix, bounds);
  if (!whitening) {
    sums.matrix.setZero();
    source.factor_rows(x, context, sums.matrix);
    const double rounding =
        epsilon<Scalar> *
        (4.0 * static_cast<double>(n) + std::sqrt(static_cast<double>(scatter.observations)));
    const double error =
        std::max(rounding, is_differenced(problem) ? difference_error<Scalar>() : 0);
    whitening = Whitening<Scalar>::of_triangle(sums.matrix, bounds, error);
  }
  return {x, std::move(*whitening), scatter, bounds, sigma};
}

}  // namespace detail

/// The uncertainty of a fit at its solution x, from the linearised model. Pass the fit's bounds, if
/// any.
template <CountsResiduals Problem, Column X, Region Where>
Covariance<typename X::Scalar> covariance(const Problem& problem, const X& x, const Where& bounds,
                                          Sigma sigma = Sigma::estimated) {
  using Plain = Vector<typename X::Scalar, X::RowsAtCompileTime>;
  static_assert(detail::holds<(DenseProblem<Problem, Plain> || RowBlockProblem<Problem, Plain>)>,
                "ravine: covariance needs the problem's `linearize` or `linearize_rows`");
  const Plain& point = x;
  detail::require(x.size() > 0, "x is empty; pass the fitted parameters");
  detail::require(x.size() <= 10000, "covariance takes at most 10000 parameters, and x has ",
                  x.size());
  detail::validate_sizes(problem, x.size());
  detail::require_inside(bounds, point);
  return detail::covariance_at(problem, point, bounds, sigma);
}

template <CountsResiduals Problem, Column X>
Covariance<typename X::Scalar> covariance(const Problem& problem, const X& x,
                                          Sigma sigma = Sigma::estimated) {
  return covariance(problem, x, NoBounds{}, sigma);
}

}  // namespace ravine
