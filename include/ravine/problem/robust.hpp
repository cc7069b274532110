#pragma once

#include <type_traits>
#include <utility>

#include <ravine/problem/curve.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/problem/losses.hpp>

namespace ravine {
namespace detail {

/// A problem with each residual replaced by `shape(row, residual)`, and its row of J scaled to
/// match. `Problem` is a reference to a named problem, or the type of a temporary one, which this
/// then owns.
template <CountsResiduals Problem, Object Shape>
class ReshapedRows {
  using Inner = std::remove_cvref_t<Problem>;

 public:
  using PassesBoundsTo = Inner;
  static constexpr bool thread_safe = ThreadSafe<Inner>;
  static constexpr bool uniform_scale = UniformScale<Inner>;

  ReshapedRows(Problem&& problem, Shape shape)
      : problem_(std::forward<Problem>(problem)), shape_(std::move(shape)) {}

  [[nodiscard]] const Inner& without_loss() const
    requires Loss<Shape>
  {
    return problem_;
  }
  [[nodiscard]] const Shape& loss() const
    requires Loss<Shape>
  {
    return shape_;
  }

  [[nodiscard]] Index residual_count() const { return problem_.residual_count(); }
  [[nodiscard]] Index parameter_count() const
    requires CountsParameters<Inner>
  {
    return problem_.parameter_count();
  }

  [[nodiscard]] bool is_differenced() const
    requires TellsIfDifferenced<Inner>
  {
    return problem_.is_differenced();
  }

  /// Rows without weight are no data, and so no degrees of freedom.
  [[nodiscard]] Index observation_count() const {
    if constexpr (Loss<Shape>) {
      return observations(problem_);
    } else {
      return (shape_.array() != 0).count();
    }
  }

  template <Point X>
    requires ResidualProblem<Inner, X>
  void residuals(const X& x, Vector<typename X::Scalar>& r) const {
    detail::residuals(problem_, x, r);
    apply(0, r, r.leftCols(0));
  }

  template <Point X, Real Scalar = typename X::Scalar>
    requires DenseProblem<Inner, X>
  void linearize(const X& x, Vector<Scalar>& r, Matrix<Scalar>& jacobian,
                 BoundsView<typename X::Scalar> bounds = {}) const {
    jacobian.setZero();  // A problem may write only the entries that are not zero.
    detail::linearize(problem_, x, r, jacobian, bounds);
    apply(0, r, jacobian);
  }

  template <Point X>
    requires RowBlockProblem<Inner, X>
  void residual_rows(const X& x, Index first, Vector<typename X::Scalar>& r) const {
    problem_.residual_rows(x, first, r);
    apply(first, r, r.leftCols(0));
  }

  template <Point X, Real Scalar = typename X::Scalar>
    requires RowBlockProblem<Inner, X>
  void linearize_rows(const X& x, Index first, Vector<Scalar>& r, Matrix<Scalar>& jacobian) const {
    problem_.linearize_rows(x, first, r, jacobian);
    apply(first, r, jacobian);
  }

 private:
  template <Real Scalar, Dense Jacobian>
  void apply(Index first, Vector<Scalar>& r, Jacobian&& jacobian) const {
    if constexpr (Loss<Shape>) {
      reshape(shape_, r, jacobian);
    } else {
      scale_rows(jacobian, [&](Index i) {
        r[i] *= static_cast<Scalar>(shape_[first + i]);
        return static_cast<Scalar>(shape_[first + i]);
      });
    }
  }

  Problem problem_;
  Shape shape_;  ///< A loss, or a factor for each row.
};

template <class T>
concept IsCurve = requires(const T& problem) { problem.predictor_count(); };

}  // namespace detail

/// The problem with the loss applied to each residual, after any weights.
template <CountsResiduals Problem, Loss Kind>
  requires(!detail::IsCurve<Problem>)
auto robust(Problem&& problem, Kind loss) {
  detail::validate_loss(loss);
  return detail::ReshapedRows<Problem, Kind>(std::forward<Problem>(problem), loss);
}

/// A curve applies its loss in the lanes, and so keeps the fixed-size path.
template <Object Model, Real Scalar, bool Several, Loss Kind>
auto robust(const Curve<Model, Scalar, Several>& problem, Kind loss) {
  detail::validate_loss(loss);
  return Curve<Model, Scalar, Several, Kind>(problem, loss);
}

/// The problem whose cost is the sum of weights[i] r[i]^2 / 2. A weight is 1 / sigma^2.
template <CountsResiduals Problem, Table Weights>
auto weighted(Problem&& problem, const Weights& weights) {
  const Eigen::VectorXd given = detail::as_matrix(weights).template cast<double>().reshaped();
  detail::require(given.size() == static_cast<Index>(problem.residual_count()), "there are ",
                  given.size(), " weights but ", problem.residual_count(),
                  " residuals; the lengths must agree");
  for (Index i = 0; i < given.size(); ++i) {
    detail::require(given[i] >= 0 && std::isfinite(given[i]), "weight ", i, " is ", given[i],
                    "; each must be finite, and 0 or more");
  }
  return detail::ReshapedRows<Problem, Eigen::VectorXd>(std::forward<Problem>(problem),
                                                        given.cwiseSqrt());
}

}  // namespace ravine
