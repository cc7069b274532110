#pragma once

#include <span>

#include <ravine/core/product.hpp>
#include <ravine/nn/activation.hpp>

namespace ravine {

/// One fully connected layer, and its place in a flat weight vector: from `offset` on come the
/// inputs x outputs matrix in row-major order, then the biases.
struct DenseLayer {
  Index inputs = 0;
  Index outputs = 0;
  Index offset = 0;
  Activation activation = Activation::linear;

  [[nodiscard]] Index parameter_count() const { return (inputs + 1) * outputs; }

  friend bool operator==(const DenseLayer&, const DenseLayer&) = default;
};

// Samples are the rows of every panel below. An "extended" input has a last column of ones, which
// makes the biases weights like any other. A delta is a derivative by a unit's sum, before its
// activation.
namespace detail {

/// About the operations of one sample's forward pass, for choosing a thread count.
inline double forward_flops(std::span<const DenseLayer> layers) {
  constexpr Index per_activation = 30;
  Index flops = 0;
  for (const DenseLayer& layer : layers) {
    flops += 2 * layer.parameter_count() + per_activation * layer.outputs;
  }
  return static_cast<double>(flops);
}

/// The layer's part of a weight or gradient vector, as outputs x (inputs + 1).
template <class Entry>
  requires Real<std::remove_const_t<Entry>>
Panel<Entry> weights_of(const DenseLayer& layer, Entry* flat) {
  return {flat + layer.offset, layer.outputs, layer.inputs + 1, layer.outputs};
}

template <Real Scalar>
void dense_forward(const DenseLayer& layer, const Scalar* weights, Input<Scalar> extended,
                   Panel<Scalar> outputs) {
  multiply_by_transpose(extended, weights_of(layer, weights), Update::assign, outputs);
  activate(layer.activation, outputs);
}

/// From the layer's deltas, the derivatives by its inputs.
template <Real Scalar>
void dense_backward(const DenseLayer& layer, const Scalar* weights, Input<Scalar> deltas,
                    Panel<Scalar> by_inputs) {
  multiply(deltas, weights_of(layer, weights).middle_columns(0, layer.inputs), Update::assign,
           by_inputs);
}

/// From the layer's deltas, its part of the gradient, summed over the samples.
template <Real Scalar>
void dense_gradient(const DenseLayer& layer, Input<Scalar> extended, Input<Scalar> deltas,
                    Update update, TransposedFactor<Scalar>& scratch, Scalar* gradient) {
  scratch.set(deltas, extended.columns);
  scratch.multiply(extended, update, weights_of(layer, gradient));
}

}  // namespace detail
}  // namespace ravine
