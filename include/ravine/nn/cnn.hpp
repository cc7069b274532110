#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <ravine/core/parallel.hpp>
#include <ravine/core/random.hpp>
#include <ravine/nn/cnn/pass.hpp>

namespace ravine {

/// The shape of a small convolutional network. Like an `Mlp`, it leaves its weights to the caller
/// as one flat vector, and any number of threads can share it.
///
///     using namespace ravine::layers;
///     ravine::Cnn<float> net({1, 28, 28}, {Convolution{8, 5}, Relu{}, MaxPool{2}, Linear{10}});
///     Eigen::VectorXf w = net.initial_weights(7);
///     Eigen::MatrixXf scores = net.predict(w, X);
template <Real Scalar = double>
class Cnn {
 public:
  using Weights = Eigen::Ref<const Vector<Scalar>>;

  Cnn(ImageShape input, const std::vector<layers::Layer>& list) : plan_(input, list) {}

  [[nodiscard]] ImageShape input_shape() const { return plan_.shapes.front(); }
  [[nodiscard]] ImageShape output_shape() const { return plan_.shapes.back(); }
  [[nodiscard]] Index input_count() const { return input_shape().size(); }
  [[nodiscard]] Index output_count() const { return output_shape().size(); }
  [[nodiscard]] Index parameter_count() const { return plan_.parameter_count; }
  [[nodiscard]] const detail::CnnPlan<Scalar>& plan() const { return plan_; }

  /// Weights and biases are uniform within 1 / sqrt(inputs of a unit).
  [[nodiscard]] Vector<Scalar> initial_weights(std::uint64_t seed = default_seed) const {
    Random random(seed);
    Vector<Scalar> weights(parameter_count());
    for (const DenseLayer& layer : plan_.weighted) {
      const double limit = 1 / std::sqrt(static_cast<double>(layer.inputs));
      std::generate_n(weights.data() + layer.offset, layer.parameter_count(),
                      [&] { return static_cast<Scalar>(random.uniform(-limit, limit)); });
    }
    return weights;
  }

  /// The outputs for each row of `inputs`, on at most `threads` threads, or 0 for every core.
  template <Dense Inputs>
  [[nodiscard]] Matrix<Scalar> predict(const Weights& weights, const Inputs& inputs,
                                       int threads = 0) const {
    check_weights(weights.size());
    check_inputs(inputs.cols());
    detail::validate_threads(threads);
    return predict_rows(weights.data(), detail::Images<Scalar>(inputs), threads);
  }

  /// Refuses a weight vector of another network.
  void check_weights(Index size) const {
    detail::require(size == parameter_count(), "the weight vector has ", size,
                    " entries, but the Cnn has ", parameter_count(),
                    "; start from net.initial_weights()");
  }

  /// Refuses an X of another width.
  void check_inputs(Index columns) const {
    const ImageShape image = input_shape();
    detail::require(columns == image.size(), "X has ", columns, " columns, but an image has ",
                    image.channels, " x ", image.height, " x ", image.width, " = ", image.size(),
                    " values; give each image a row");
  }

 private:
  Matrix<Scalar> predict_rows(const Scalar* weights, const detail::Images<Scalar>& images,
                              int threads) const {
    const detail::Rows all{0, images.rows()};
    // A few images go faster one by one than in a pack whose other lanes are idle.
    const Index pack = detail::widest_lanes<Scalar>();
    const Index lanes = 4 * all.count <= pack ? 1 : pack;
    const Index blocks = detail::block_count(all.count, lanes);
    const int workers =
        detail::worker_count(threads, blocks, plan_.flops * static_cast<double>(all.count));
    std::vector<detail::CnnPass<Scalar>> passes(workers);
    Matrix<Scalar> outputs(all.count, output_count());
    detail::parallel_for(workers, blocks, [&](Index block, int worker) {
      const detail::Rows rows = all.part(block * lanes, lanes);
      outputs.middleRows(rows.first, rows.count) =
          passes[worker]
              .forward(plan_, weights, images, rows, lanes, {})
              .middle_rows(0, rows.count)
              .map();
    });
    return outputs;
  }

  detail::CnnPlan<Scalar> plan_;
};

}  // namespace ravine
