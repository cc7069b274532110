#pragma once

#include <utility>

#include <ravine/train/ensemble.hpp>
#include <ravine/train/model_parts.hpp>
#include <ravine/train/report.hpp>

namespace ravine {

/// Predictions with error bars. `values` +- 1.96 `deviations` should hold 95% of new targets.
template <Real Scalar = double>
struct Prediction {
  Matrix<Scalar> values;
  Matrix<Scalar> deviations;
};

/// One or more networks with their scaling, which predict in the user's units. `train` makes one,
/// and so can you from another tool's weights:
///
///     ravine::Model<double> model(ravine::Mlp<double>({8, 50, 1}));
///     model.set_layer(0, hidden_weights, hidden_biases);
///
/// Any number of threads may predict at once. A row with a NaN gives NaN.
template <Real Scalar = double>
class Model {
 public:
  /// One network, with zero weights and no scaling.
  explicit Model(const Mlp<Scalar>& net, ModelTask task = ModelTask::regression)
      : Model(detail::blank_parts(net, task)) {}

  explicit Model(ModelParts<Scalar> parts, TrainReport report = {})
      : parts_(std::move(parts)), report_(std::move(report)) {
    detail::validate(parts_);
  }

  [[nodiscard]] const ModelParts<Scalar>& parts() const { return parts_; }

  /// Empty unless the model comes straight from `train`.
  [[nodiscard]] const TrainReport& report() const { return report_; }

  /// The targets for each row of `inputs`, or one column with the likeliest class.
  template <Dense Inputs>
  [[nodiscard]] Matrix<Scalar> predict(const Inputs& inputs, int threads = 0) const {
    Matrix<Scalar> mean = average(inputs, false, threads).mean;
    if (parts_.task == ModelTask::regression) {
      unscale(mean);
      return mean;
    }
    Matrix<Scalar> classes(mean.rows(), 1);
    for (Index row = 0; row < mean.rows(); ++row) {
      Index best = 0;
      mean.row(row).maxCoeff(&best);
      classes(row) = mean.row(row).hasNaN() ? not_a_number<Scalar> : parts_.classes[best];
    }
    return classes;
  }

  /// The variance of a prediction is that of the noise plus that between the networks.
  template <Dense Inputs>
  [[nodiscard]] Prediction<Scalar> predict_with_errors(const Inputs& inputs,
                                                       int threads = 0) const {
    detail::require(parts_.task == ModelTask::regression,
                    "a classifier has no error bars; use probabilities()");
    detail::Ensemble<Scalar> ensemble = average(inputs, true, threads);
    Matrix<Scalar>& spread = ensemble.variance;
    for (Index k = 0; k < spread.cols(); ++k) {
      const Scalar unit = std::abs(parts_.output_scaling.scale[k]);
      const Scalar noise = parts_.noise[k] / unit;
      spread.col(k) = (spread.col(k).array() + noise * noise).sqrt() * unit;
    }
    unscale(ensemble.mean);
    return {std::move(ensemble.mean), std::move(spread)};
  }

  /// A column for each class, in the order of `parts().classes`.
  template <Dense Inputs>
  [[nodiscard]] Matrix<Scalar> probabilities(const Inputs& inputs, int threads = 0) const {
    detail::require(
        parts_.task == ModelTask::classification,
        "only a classifier has probabilities; train with task = ModelTask::classification");
    return average(inputs, false, threads).mean;
  }

  /// Sets a layer, from 0. `weights` is outputs x inputs, as MATLAB and PyTorch keep it.
  template <Dense Weights, Dense Biases>
  void set_layer(Index layer, const Weights& weights, const Biases& biases) {
    const auto& layers = parts_.net.layers();
    detail::require(parts_.members.size() == 1, "the model averages ", parts_.members.size(),
                    " networks; edit a copy of parts().members instead");
    detail::require(layer >= 0 && layer < std::ssize(layers), "there is no layer ", layer,
                    "; number them from 0 to ", layers.size() - 1);
    const DenseLayer& shape = layers[layer];
    detail::require(weights.rows() == shape.outputs && weights.cols() == shape.inputs,
                    "the weights are ", weights.rows(), " x ", weights.cols(), ", but layer ",
                    layer, " needs outputs x inputs, ", shape.outputs, " x ", shape.inputs);
    const Matrix<Scalar>& matrix = weights.template cast<Scalar>();
    const Vector<Scalar> column = biases.template cast<Scalar>().reshaped();
    detail::require_finite(matrix, "the matrix of weights");
    detail::validate_entries(column, shape.outputs, "the vector of biases");
    detail::weights_of(shape, parts_.members[0].data()).map() << matrix, column;
  }

  /// The network sees (input - mean) / scale.
  void set_input_scaling(Standardizer<Scalar> scaling) {
    detail::validate_scaling(scaling, parts_.net.input_count(), "the input scaling");
    parts_.input_scaling = std::move(scaling);
  }

  /// The model predicts output * scale + mean.
  void set_output_scaling(Standardizer<Scalar> scaling) {
    detail::require(parts_.task == ModelTask::regression, "a classifier has no output scaling");
    detail::validate_scaling(scaling, parts_.net.output_count(), "the output scaling");
    parts_.output_scaling = std::move(scaling);
  }

 private:
  template <Dense Inputs>
  [[nodiscard]] detail::Ensemble<Scalar> average(const Inputs& inputs, bool with_variance,
                                                 int threads) const {
    return {parts_, detail::Samples<Scalar>(inputs), with_variance, threads};
  }

  /// `output_scaling.invert` without its copy.
  void unscale(Matrix<Scalar>& values) const {
    const Standardizer<Scalar>& scaling = parts_.output_scaling;
    for (Index k = 0; k < values.cols(); ++k) {
      values.col(k) = values.col(k).array() * scaling.scale[k] + scaling.mean[k];
    }
  }

  ModelParts<Scalar> parts_;
  TrainReport report_;
};

}  // namespace ravine
