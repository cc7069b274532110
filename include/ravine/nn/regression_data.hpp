#pragma once

#include <algorithm>

#include <ravine/nn/mlp.hpp>
#include <ravine/nn/weight_decay.hpp>

namespace ravine::detail {

/// A network with the samples that it should fit.
template <Real Scalar>
struct RegressionData {
  Mlp<Scalar> net;
  Samples<Scalar> inputs;
  Samples<Scalar> targets;
  Samples<Scalar> sample_weights{};  ///< Empty if all are one.
  Scalar decay = 0;

  [[nodiscard]] Rows all_rows() const { return {0, inputs.rows()}; }

  /// Those of the samples, without those of the decay.
  [[nodiscard]] Index residual_count() const { return inputs.rows() * net.output_count(); }

  /// The samples' cost with the decay's added.
  [[nodiscard]] Scalar total(double cost, const Vector<Scalar>& weights) const {
    return static_cast<Scalar>(cost + decay_cost(decay, weights));
  }

  /// The rows' weights, and zeros below them.
  template <Real Target>
  void gather_weights(Rows rows, Panel<Target> column) const {
    if (sample_weights.rows() > 0) {
      sample_weights.gather(rows, column);
    } else {
      std::fill(std::fill_n(column.data, rows.count, Target{1}), column.data + column.rows,
                Target{0});
    }
  }
};

/// Whether a J'J with this trace can be formed in float without overflow or harmful underflow.
inline bool within_float_range(double trace) { return trace > 1e-20 && trace < 1e30; }

/// Multiplies each row by its factor.
template <Real Scalar>
void scale_rows(const Scalar* factors, Panel<Scalar> values) {
  combine<Scalar>({factors, values.rows, values.columns, 0}, values,
                  [](auto factor, auto value) { return factor * value; });
}

/// At most `pass_rows` samples of a regression, at one point.
template <Real Scalar>
class RegressionBlock {
 public:
  /// Runs the samples forward, and makes room for `sets` sets of deltas.
  void evaluate(const RegressionData<Scalar>& data, const Scalar* weights, Rows rows,
                Index sets = 1) {
    pass_.reshape(data.net.layers(), rows.count, sets);
    last_set_ = sets - 1;
    data.inputs.gather(rows, pass_.input());
    pass_.forward(weights);

    const Panel<Scalar> room = buffer_.shape(pass_.rows(), data.net.output_count() + 1);
    residuals_ = room.middle_columns(1, room.columns - 1);
    scales_ = room.middle_columns(0, 1);
    data.gather_weights(rows, scales_);
    if (data.sample_weights.rows() > 0) {
      scales_.map().array() = scales_.map().array().sqrt();
    }
    data.targets.gather(rows, residuals_);
    combine(pass_.output(), residuals_, [](auto output, auto target) { return output - target; });
    scale(residuals_);
  }

  [[nodiscard]] MlpPass<Scalar>& pass() { return pass_; }

  /// The root of each sample's weight, and zero in the spare rows.
  [[nodiscard]] const Scalar* scales() const { return scales_.data; }

  /// Samples by outputs.
  [[nodiscard]] Panel<Scalar> residuals() const { return residuals_; }

  [[nodiscard]] double cost() const {
    return residuals_.map().template cast<double>().squaredNorm() / 2;
  }

  /// J' times a vector, given like the residuals as samples by outputs. It uses the last set of
  /// deltas.
  void gradient(const Scalar* weights, Input<Scalar> vector, Update update, Scalar* flat) {
    pass_.seed(last_set_).map() = vector.map();
    scale(pass_.seed(last_set_));
    pass_.backward(weights, last_set_);
    pass_.gradient(update, flat, last_set_);
  }

  /// Multiplies each sample's row by its scale.
  void scale(Panel<Scalar> values) const { scale_rows(scales_.data, values); }

 private:
  MlpPass<Scalar> pass_;
  PanelBuffer<Scalar> buffer_;
  Panel<Scalar> scales_;
  Panel<Scalar> residuals_;
  Index last_set_ = 0;
};

}  // namespace ravine::detail
