#pragma once

#include <cstdint>
#include <optional>

#include <ravine/nn/cnn/layers.hpp>
#include <ravine/nn/dense_layer.hpp>
#include <ravine/nn/samples.hpp>

namespace ravine::detail {

/// What one stage of a `Cnn` works on. Each value of an image is a pack, whose lanes are different
/// images. So every loop is scalar code on packs, and no lane is wasted on a few channels. Only
/// `forward` also takes a lone image, with one scalar for each value.
///
/// `forward` fills `out` from `in`. `backward` finds in `out` the derivatives by the outputs, and
/// replaces `in` with those by the inputs, which halves the memory that must stay in cache.
template <Real Scalar>
struct StageCall {
  Scalar* in;  ///< Followed by a pack of ones, as is `out`.
  Scalar* out;
  Index lanes;  ///< Those of the widest pack, or 1 for a lone image.
  const Scalar* weights;
  Rows rows;
  std::optional<std::uint64_t> noise;  ///< The seed for dropout, in training only.
  PanelBuffer<Scalar>* room;

  // For `backward` only.
  Scalar* gradient = nullptr;
  Update update = Update::assign;
  bool propagate = true;  ///< False if nothing needs the derivatives by the inputs.
  TransposedFactor<Scalar>* scratch = nullptr;

  /// `count` values as a panel with an image in each row.
  [[nodiscard]] Panel<Scalar> values(Scalar* data, Index count) const {
    return {data, lanes, count, lanes};
  }
};

/// The gradient by the biases of a convolution with `area` outputs in each channel.
template <Real Scalar>
void bias_gradient(const DenseLayer& layer, Index area, const StageCall<Scalar>& call) {
  with_widest_pack<Scalar>([=]<AnyPack P>() {
    for (Index c = 0; c < layer.outputs; ++c) {
      P sum = 0;
      for (Index p = c * area; p < (c + 1) * area; ++p) {
        sum = sum + P::load(call.out + p * P::size);
      }
      apply(call.update, sum.sum(), weights_of(layer, call.gradient)(c, layer.inputs));
    }
  });
}

}  // namespace ravine::detail
