#pragma once

#include <vector>

#include <ravine/nn/mlp.hpp>

namespace networks {

/// A tanh or ReLU network as one would write it in Eigen, with a sample in each column, and with
/// buffers kept between calls.
template <ravine::Real Scalar>
class EigenNetwork {
 public:
  using Values = ravine::Matrix<Scalar>;
  using X = ravine::Vector<Scalar>;

  EigenNetwork(const ravine::Mlp<Scalar>& net, const X& weights)
      : layers_(net.layers()), weights_(weights), values_(layers_.size() + 1), deltas_(values_) {}

  Values& input() { return values_.front(); }

  const Values& forward() {
    for (std::size_t l = 0; l < layers_.size(); ++l) {
      const auto w = part(l, weights_);
      Values& out = values_[l + 1];
      out.noalias() = w.leftCols(layers_[l].inputs) * values_[l];
      out.colwise() += w.col(layers_[l].inputs);
      activate(layers_[l].activation, out);
    }
    return values_.back();
  }

  /// Where `add_gradient` expects the derivatives by the outputs.
  Values& seed() { return deltas_.back(); }

  void add_gradient(X& gradient) {
    for (std::size_t l = layers_.size(); l-- > 0;) {
      const Eigen::Index inputs = layers_[l].inputs;
      const Values& above = deltas_[l + 1];
      part(l, gradient).leftCols(inputs).noalias() += above * values_[l].transpose();
      part(l, gradient).col(inputs) += above.rowwise().sum();
      if (l > 0) {
        deltas_[l].noalias() = part(l, weights_).leftCols(inputs).transpose() * above;
        if (layers_[l - 1].activation == ravine::Activation::relu) {
          deltas_[l].array() *= (values_[l].array() > 0).template cast<Scalar>();
        } else {
          deltas_[l].array() *= 1 - values_[l].array().square();
        }
      }
    }
  }

 private:
  Eigen::Map<Values> part(std::size_t l, X& flat) const {
    return {&flat[layers_[l].offset], layers_[l].outputs, layers_[l].inputs + 1};
  }

  static void activate(ravine::Activation activation, Values& values) {
    if (activation == ravine::Activation::relu) {
      values = values.cwiseMax(0);
    } else if (activation == ravine::Activation::tanh) {
      if constexpr (std::same_as<Scalar, float>) {
        values = values.array().tanh();
      } else {  // In double, Eigen 3.4 vectorises exp but not tanh.
        values = 1 - 2 / ((2 * values.array()).exp() + 1);
      }
    }
  }

  std::vector<ravine::DenseLayer> layers_;
  X weights_;
  std::vector<Values> values_;
  std::vector<Values> deltas_;
};

}  // namespace networks
