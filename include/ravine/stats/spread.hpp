#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <ravine/core/bounds.hpp>
#include <ravine/stats/student_t.hpp>
#include <ravine/stats/whitening.hpp>

namespace ravine {

enum class Sigma {
  estimated,  ///< The residuals show the size of the noise. Given sigmas are only relative.
  absolute,   ///< The given sigmas are the noise, so weighted residuals have variance 1.
};

enum class Standing {
  determined,
  undetermined,  ///< The data cannot tell its effect from that of others. Its error is infinite.
  on_bound,      ///< All errors are those of a fit without that bound, which are the larger ones.
  fixed,         ///< By equal bounds. Its error is zero.
};

namespace detail {

/// What a fit's residuals say of the noise.
struct Scatter {
  Index observations = 0;
  double squares = 0;      ///< Of the residuals, or what stands for that under a loss.
  double mean_weight = 1;  ///< That a loss gave to the rows of J.
  bool robust = false;
};

}  // namespace detail

/// The uncertainty of fitted parameters. See `covariance`.
template <Real Scalar = double>
class Covariance {
 public:
  Vector<Scalar> parameters;
  /// An undetermined parameter has an infinite variance, and NaN for its covariances.
  Matrix<Scalar> matrix;
  Vector<Scalar> standard_errors;
  std::vector<Standing> standings;
  Index rank = 0;  ///< Of the Jacobian, without the columns of fixed parameters.
  Index degrees_of_freedom = 0;
  Scalar residual_deviation = 0;  ///< Of one weighted residual, as the data show it.
  Sigma sigma = Sigma::estimated;

  Covariance(Vector<Scalar> x, detail::Whitening<Scalar> whitening, const detail::Scatter& scatter,
             BoundsView<Scalar> bounds, Sigma kind)
      : parameters(std::move(x)),
        rank(whitening.rank()),
        sigma(kind),
        whitening_(std::move(whitening)) {
    degrees_of_freedom = scatter.observations - rank;
    residual_deviation = degrees_of_freedom > 0
                             ? static_cast<Scalar>(std::sqrt(
                                   scatter.squares / static_cast<double>(degrees_of_freedom)))
                             : infinity<Scalar>;
    // A loss wastes some of the data, by a share that only the residuals can show.
    noise_ = sigma == Sigma::estimated
                 ? residual_deviation
                 : std::max<Scalar>(1, scatter.robust ? residual_deviation : 0);
    unit_ = noise_ * std::sqrt(scatter.mean_weight);
    tabulate(bounds);
  }

  [[nodiscard]] Matrix<Scalar> correlations() const {
    const Vector<Scalar> inverse = standard_errors.cwiseInverse();
    return inverse.asDiagonal() * matrix * inverse.asDiagonal();
  }

  /// The standard error of a function of the parameters with this gradient. It can be finite even
  /// where theirs are not.
  [[nodiscard]] Scalar standard_error_of(const Vector<Scalar>& gradient) const {
    detail::require(gradient.size() == parameters.size(), "the gradient has ", gradient.size(),
                    " entries, but there are ", parameters.size(), " parameters");
    return with_noise(whitening_.spread_of(gradient.template cast<double>()));
  }

  /// The deviation of a weighted residual that the errors rest on.
  [[nodiscard]] Scalar noise() const { return noise_; }

  /// Standard errors times this are the half-widths of intervals that cover with probability
  /// `level`.
  [[nodiscard]] Scalar coverage_factor(double level = 0.95) const {
    return static_cast<Scalar>(
        student_t_factor(level, sigma == Sigma::absolute ? unlimited : degrees_of_freedom));
  }

 private:
  /// What cannot vary stays exact, even if the noise is unknown.
  [[nodiscard]] Scalar with_noise(double spread) const {
    return static_cast<Scalar>(spread == 0 || std::isinf(spread) ? spread : spread * unit_);
  }

  void tabulate(BoundsView<Scalar> bounds) {
    const Index n = parameters.size();
    const Eigen::MatrixXd inverse = whitening_.inverse();
    matrix = (inverse.array() == 0).select(0, inverse * unit_ * unit_).template cast<Scalar>();
    standard_errors.resize(n);
    standings.reserve(n);
    for (Index j = 0; j < n; ++j) {
      standard_errors[j] =
          with_noise(whitening_.determines(j) ? std::sqrt(inverse(j, j)) : infinity<double>);
      if (bounds.lower(j) == bounds.upper(j)) {
        standings.push_back(Standing::fixed);
      } else if (std::isinf(standard_errors[j])) {
        standings.push_back(Standing::undetermined);
        matrix.row(j).setConstant(not_a_number<Scalar>);
        matrix.col(j).setConstant(not_a_number<Scalar>);
        matrix(j, j) = infinity<Scalar>;
      } else {
        const Scalar room =
            std::min(parameters[j] - bounds.lower(j), bounds.upper(j) - parameters[j]);
        const bool touches =
            room <= 4 * epsilon<Scalar> * (std::abs(parameters[j]) + standard_errors[j]);
        standings.push_back(touches ? Standing::on_bound : Standing::determined);
      }
    }
  }

  detail::Whitening<Scalar> whitening_;
  Scalar noise_ = 0;
  double unit_ = 0;  ///< Turns the whitening's spreads into standard errors.
};

}  // namespace ravine
