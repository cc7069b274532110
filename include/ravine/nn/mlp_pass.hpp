#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <ravine/nn/dense_layer.hpp>

namespace ravine::detail {

/// The samples that go through a network together: few enough to stay in cache.
inline constexpr Index pass_rows = 256;

/// A block of samples on its way through a stack of dense layers, and back.
///
/// SIMD lanes run across the samples, so no width wastes any. The panels have spare rows to fill
/// the last pack: give them finite inputs and zero deltas, and they add nothing to any sum.
template <Real Scalar>
class MlpPass {
 public:
  /// Makes room for `samples` rows, and for `sets` separate sets of deltas. The layers must outlive
  /// the use of this pass.
  void reshape(std::span<const DenseLayer> layers, Index samples, Index sets = 1) {
    layers_ = layers;
    starts_.assign(1, 0);
    for (const DenseLayer& layer : layers) {
      starts_.push_back(starts_.back() + layer.inputs + 1);
    }
    const Index rows = round_up(samples, product_lanes<float>);
    values_ = value_buffer_.shape(rows, starts_.back() + layers.back().outputs);
    deltas_ = delta_buffer_.shape(rows, set_columns() * sets);
    for (Index l = 0; l < depth(); ++l) {
      std::fill_n(values_.column(starts_[l + 1] - 1), rows, Scalar{1});
    }
  }

  [[nodiscard]] Index depth() const { return std::ssize(layers_); }
  [[nodiscard]] Index rows() const { return values_.rows; }

  /// Every layer's extended input, and last the network's output.
  [[nodiscard]] Panel<Scalar> all_values() const { return values_; }
  [[nodiscard]] Panel<Scalar> input() const { return values_.middle_columns(0, layers_[0].inputs); }
  [[nodiscard]] Panel<Scalar> output() const { return output(depth() - 1); }
  [[nodiscard]] Panel<Scalar> output(Index l) const {
    return values_.middle_columns(starts_[l + 1], layers_[l].outputs);
  }
  [[nodiscard]] Panel<Scalar> extended_input(Index l) const {
    return values_.middle_columns(starts_[l], layers_[l].inputs + 1);
  }

  /// Those of every layer, with a spare column after each, for every set.
  [[nodiscard]] Panel<Scalar> all_deltas() const { return deltas_; }
  /// The columns from one set of deltas to the next.
  [[nodiscard]] Index set_columns() const { return values_.columns - starts_[1]; }
  [[nodiscard]] Panel<Scalar> deltas(Index l, Index set = 0) const {
    return deltas_.middle_columns(set * set_columns() + starts_[l + 1] - starts_[1],
                                  layers_[l].outputs);
  }
  /// Where `backward` expects the derivatives by the network's outputs.
  [[nodiscard]] Panel<Scalar> seed(Index set = 0) const { return deltas(depth() - 1, set); }

  /// From `input()`, every layer's output.
  void forward(const Scalar* weights) const {
    for (Index l = 0; l < depth(); ++l) {
      dense_forward(layers_[l], weights, extended_input(l), output(l));
    }
  }

  /// In place of `forward`, takes the values of an equal pass in any precision.
  template <Real Other>
  void take_values(const MlpPass<Other>& other) const {
    for (Index j = 0; j < values_.columns; ++j) {
      convert(other.all_values().column(j), rows(), Update::assign, values_.column(j));
    }
  }

  /// From `seed(set)`, every layer's deltas.
  void backward(const Scalar* weights, Index set = 0) const {
    for (Index l = depth() - 1; l >= 0; --l) {
      apply_slope(layers_[l].activation, output(l), deltas(l, set));
      if (l > 0) {
        dense_backward(layers_[l], weights, deltas(l, set), deltas(l - 1, set));
      }
    }
  }

  /// Leaves in `seed(set)` the derivative of the outputs along a direction in the weights.
  void tangent(const Scalar* weights, const Scalar* direction, Index set = 0) const {
    for (Index l = 0; l < depth(); ++l) {
      const DenseLayer& layer = layers_[l];
      const Panel<Scalar> change = deltas(l, set);
      multiply_by_transpose(extended_input(l), weights_of(layer, direction), Update::assign,
                            change);
      if (l > 0) {
        multiply_by_transpose(deltas(l - 1, set),
                              weights_of(layer, weights).middle_columns(0, layer.inputs),
                              Update::add, change);
      }
      apply_slope(layer.activation, output(l), change);
    }
  }

  /// Set k becomes the deltas of output k, with each sample's row times its entry of `scales`.
  void sensitivities(const Scalar* weights, const Scalar* scales) const {
    for (Index k = 0; k < output().columns; ++k) {
      seed(k).map().setZero();
      std::copy_n(scales, rows(), seed(k).column(k));
      backward(weights, k);
    }
  }

  /// After `backward`, the gradient summed over the samples.
  void gradient(Update update, Scalar* flat, Index set = 0) {
    for (Index l = 0; l < depth(); ++l) {
      dense_gradient(layers_[l], extended_input(l), deltas(l, set), update, factor_, flat);
    }
  }

 private:
  std::span<const DenseLayer> layers_;
  std::vector<Index> starts_;  // The first column of each layer's input, and of the output.
  PanelBuffer<Scalar> value_buffer_;
  PanelBuffer<Scalar> delta_buffer_;
  Panel<Scalar> values_;
  Panel<Scalar> deltas_;
  TransposedFactor<Scalar> factor_;
};

}  // namespace ravine::detail
