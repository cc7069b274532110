#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <ravine/stats/student_t.hpp>
#include <ravine/train/model.hpp>
#include <ravine/train/training_data.hpp>

namespace ravine::detail {

inline constexpr double z95 = 1.96;

/// How much wider than a normal interval one must be whose deviation is only an estimate.
inline double student_widening(Index degrees_of_freedom) {
  return student_t_factor(0.95, std::max<Index>(degrees_of_freedom, 1)) / z95;
}

/// The noise where rows are too few to hold any out. The model may do no better than to repeat
/// another row's target, and the difference of two targets has twice their variance.
template <Real Scalar>
Vector<Scalar> unvalidated_noise(const Matrix<Scalar>& centred_targets) {
  const Index freedom = centred_targets.rows() - 1;
  const double factor = student_widening(freedom) * std::sqrt(2 / static_cast<double>(freedom));
  return centred_targets.colwise().norm() * static_cast<Scalar>(factor);
}

/// Finds the noise with which the error bars cover 95% of the networks' errors on the rows that
/// they did not fit. A quantile does so whatever the errors' distribution, as in conformal
/// prediction.
template <Real Scalar>
class NoiseCalibration {
 public:
  /// The data's model must have its weights by now.
  NoiseCalibration(const TrainingData<Scalar>& data, int threads)
      : data_(data),
        threads_(threads),
        noiseless_(unscaled(data.model)),
        needs_(data.targets.cols()),
        squares_(Vector<double>::Zero(data.targets.cols())) {}

  /// `gamma` is the network's effective number of parameters.
  void add(const Vector<Scalar>& weights, const Folds::Split& rows, double gamma) {
    const bool validated = !rows.held_out.empty();
    const std::vector<Index>& scored = validated ? rows.held_out : rows.fitted;
    const Matrix<Scalar> inputs = select_rows(data_.inputs, scored);
    const Matrix<Scalar> errors =
        data_.model.net.predict(weights, inputs, threads_) - select_rows(data_.targets, scored);
    const Matrix<Scalar> spread = noiseless_.predict_with_errors(inputs, threads_).deviations;
    // Errors are too small on rows that anything was fitted to, by the factor of Akaike's final
    // prediction error. Held-out rows have chosen one parameter: the iteration to stop at.
    const auto count = static_cast<double>(validated ? errors.rows() : errors.size());
    const double fitted = validated ? 1 : gamma;
    const double inflation = (count + fitted) / std::max(1.0, count - fitted);
    squares_ += errors.colwise().squaredNorm().template cast<double>();
    freedom_ += errors.rows() - 1;
    for (Index k = 0; k < errors.cols(); ++k) {
      for (Index row = 0; row < errors.rows(); ++row) {
        // An average errs less than its members by their spread (Krogh and Vedelsby 1995).
        const double between = std::pow(spread(row, k), 2);
        const double squared_error = inflation * std::pow(errors(row, k), 2) - between;
        needs_[k].push_back(squared_error / (z95 * z95) - between);
      }
    }
  }

  [[nodiscard]] Vector<Scalar> noise() {
    Vector<Scalar> deviations(needs_.size());
    for (Index k = 0; k < deviations.size(); ++k) {
      std::vector<double>& needs = needs_[k];
      const Index count = std::ssize(needs);
      const Index rank = block_count(19 * (count + 1), 20);
      const auto quantile = needs.begin() + std::min(count, rank) - 1;
      std::nth_element(needs.begin(), quantile, needs.end());
      // Even the largest of fewer than 19 errors covers less than 95%.
      const double least = rank > count ? student_widening(freedom_) *
                                              std::sqrt(squares_[k] / static_cast<double>(count))
                                        : 0;
      deviations[k] = static_cast<Scalar>(std::max(least, std::sqrt(std::max(*quantile, 0.0))));
    }
    return deviations;
  }

 private:
  static ModelParts<Scalar> unscaled(const ModelParts<Scalar>& model) {
    ModelParts<Scalar> parts = blank_parts(model.net, ModelTask::regression);
    parts.members = model.members;
    return parts;
  }

  const TrainingData<Scalar>& data_;
  int threads_;
  Model<Scalar> noiseless_;
  std::vector<std::vector<double>> needs_;  // For each output, the variance that each row asks for.
  Vector<double> squares_;                  // For each output, the sum of the squared errors.
  Index freedom_ = 0;
};

}  // namespace ravine::detail
