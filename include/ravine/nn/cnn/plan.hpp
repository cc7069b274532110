#pragma once

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include <ravine/core/require.hpp>
#include <ravine/nn/cnn/convolution.hpp>
#include <ravine/nn/cnn/simple_stages.hpp>
#include <ravine/nn/cnn/winograd.hpp>

namespace ravine::detail {

/// A list of layers, checked and turned into stages that know their shapes and their weights.
template <Real Scalar>
class CnnPlan {
 public:
  using Stage = std::variant<ConvolutionStage<Scalar>, WinogradStage<Scalar>, DenseStage<Scalar>,
                             ReluStage<Scalar>, MaxPoolStage<Scalar>, DropoutStage<Scalar>,
                             PaddingStage<Scalar>>;

  std::vector<Stage> stages;
  std::vector<ImageShape> shapes;    ///< Each stage's input, and last the network's output.
  std::vector<DenseLayer> weighted;  ///< The weights of each convolution and dense layer.
  Index first_weighted = 0;          ///< The stage at which the backward pass ends.
  Index parameter_count = 0;
  double flops = 0;  ///< For one image, forward.

  CnnPlan(ImageShape input, const std::vector<layers::Layer>& list) : shapes{input} {
    require(input.channels >= 1 && input.height >= 1 && input.width >= 1, "the image shape is ",
            input.channels, " x ", input.height, " x ", input.width, "; each must be 1 or more");
    require_small(input);
    for (const layers::Layer& layer : list) {
      std::visit([this](const auto& given) { this->add(given); }, layer);
      ++number_;
    }
    require(!weighted.empty(), "the network has no weights; add a Convolution or a Linear layer");
  }

 private:
  static constexpr Index max_size = Index{1} << 31;

  template <Printable... Parts>
  void check(bool condition, const Parts&... message) const {
    require(condition, "layer ", number_, " (from 0) ", message...);
  }

  static void require_small(ImageShape shape) {
    require(shape.channels < max_size / shape.height / shape.width,
            "an image or a layer has more than ", max_size, " values or weights; make it smaller");
  }

  void push(Stage stage, ImageShape out) {
    require_small(out);
    stages.push_back(std::move(stage));
    shapes.push_back(out);
  }

  DenseLayer claim_weights(Index inputs, ImageShape out) {
    require_small({inputs, out.channels, 1});
    if (weighted.empty()) {
      first_weighted = std::ssize(stages);
    }
    const DenseLayer layer =
        weighted.emplace_back(DenseLayer{inputs, out.channels, parameter_count});
    parameter_count += layer.parameter_count();
    flops += 2 * static_cast<double>(layer.parameter_count()) * static_cast<double>(out.area());
    return layer;
  }

  void add(const layers::Convolution& layer) {
    check(layer.channels >= 1 && layer.kernel >= 1 && layer.stride >= 1,
          "is a convolution whose channels, kernel and stride must all be 1 or more");
    check(layer.padding >= 0 && layer.padding < std::min(layer.kernel, max_size), "has padding ",
          layer.padding, "; it must be 0 or more, and less than the kernel");
    ImageShape in = shapes.back();
    if (layer.padding > 0) {
      const ImageShape out{in.channels, in.height + 2 * layer.padding,
                           in.width + 2 * layer.padding};
      push(PaddingStage<Scalar>{in, out}, out);
      in = out;
    }
    check_fits(layer.kernel);
    const ImageShape out{layer.channels, (in.height - layer.kernel) / layer.stride + 1,
                         (in.width - layer.kernel) / layer.stride + 1};
    const Index offset = claim_weights(in.channels * layer.kernel * layer.kernel, out).offset;
    if (WinogradStage<Scalar>::suits(layer, in, out)) {
      push(WinogradStage<Scalar>(in, out, offset), out);
    } else {
      push(ConvolutionStage<Scalar>(in, out, layer.kernel, layer.stride, offset), out);
    }
  }

  void add(const layers::MaxPool& layer) {
    check(layer.size >= 1, "pools squares of size ", layer.size, "; it must be 1 or more");
    check_fits(layer.size);
    // ReLU commutes with the maximum, and has less to do after it.
    const bool after_relu =
        !stages.empty() && std::holds_alternative<ReluStage<Scalar>>(stages.back());
    if (after_relu) {
      stages.pop_back();
      shapes.pop_back();
    }
    const ImageShape in = shapes.back();
    const ImageShape out{in.channels, in.height / layer.size, in.width / layer.size};
    push(MaxPoolStage<Scalar>{in, out, layer.size}, out);
    if (after_relu) {
      add(layers::Relu{});
    }
  }

  void add(const layers::Relu& /*layer*/) {
    push(ReluStage<Scalar>{shapes.back().size()}, shapes.back());
  }

  void add(const layers::Dropout& layer) {
    check(layer.probability >= 0 && layer.probability < 1, "drops with probability ",
          layer.probability, "; it must be 0 or more, and below 1");
    const ImageShape shape = shapes.back();
    const Index group = layer.whole_channels ? shape.area() : 1;
    push(DropoutStage<Scalar>{shape.size() / group, group, layer.probability, number_}, shape);
  }

  void add(const layers::Linear& layer) {
    check(layer.outputs >= 1, "has ", layer.outputs, " outputs; it needs at least one");
    const ImageShape out{layer.outputs, 1, 1};
    push(DenseStage<Scalar>{claim_weights(shapes.back().size(), out)}, out);
  }

  void check_fits(Index window) const {
    const ImageShape in = shapes.back();
    check(window <= in.height && window <= in.width, "has a window of ", window,
          ", but its input is only ", in.height, " x ", in.width, "; use a smaller one");
  }

  std::uint64_t number_ = 0;  // Of the layer being added.
};

}  // namespace ravine::detail
