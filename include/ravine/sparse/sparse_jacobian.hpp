#pragma once

#include <type_traits>
#include <utility>

#include <ravine/sparse/jacobian_source.hpp>
#include <ravine/sparse/sparse_system.hpp>

namespace ravine {

/// A `SparseProblem` with the sparse linear algebra. See `sparse`.
/// `Problem` is a reference to a named problem, or the type of a temporary one, which this owns.
template <Object Problem, Loss Kind = NoLoss>
struct SparseJacobian {
  using Inner = std::remove_cvref_t<Problem>;
  static constexpr bool uniform_scale = UniformScale<Inner>;

  Problem problem;
  Kind loss;

  [[nodiscard]] Index residual_count() const { return problem.residual_count(); }
  [[nodiscard]] Index parameter_count() const
    requires CountsParameters<Inner>
  {
    return problem.parameter_count();
  }

  template <Point X>
    requires SparseProblem<Inner, X>
  auto linear_system(const X& /*x*/, const SystemSettings& settings) const {
    using Source = detail::JacobianSource<X, Inner, Kind>;
    return detail::SparseSystem<X, Source>({problem, loss, settings.parameters}, settings);
  }

  template <Point X>
  detail::NoSystem<X> linear_system(const X& /*x*/, const SystemSettings& /*settings*/) const {
    static_assert(detail::holds<SparseProblem<Inner, X>>,
                  "ravine: a sparse problem needs `void residuals(const Eigen::VectorXd& x, "
                  "Eigen::VectorXd& r) const` and `void linearize(const Eigen::VectorXd& x, "
                  "Eigen::VectorXd& r, Eigen::SparseMatrix<double>& J) const`");
    return {};
  }
};

/// Hands a problem whose `linearize` fills an `Eigen::SparseMatrix` to `LevenbergMarquardt`:
///
///     lm.minimize(ravine::sparse(problem), x);
template <CountsResiduals Problem>
SparseJacobian<Problem> sparse(Problem&& problem) {
  return {std::forward<Problem>(problem), {}};
}

/// The sparse problem with the loss applied to each residual.
template <Object Problem, Loss Kind>
SparseJacobian<Problem, Kind> robust(SparseJacobian<Problem> plain, Kind loss) {
  detail::validate_loss(loss);
  return {std::forward<Problem>(plain.problem), loss};
}

}  // namespace ravine
