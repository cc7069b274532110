#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include <ravine/core/parallel.hpp>
#include <ravine/core/require.hpp>
#include <ravine/nn/initialization.hpp>
#include <ravine/nn/mlp_pass.hpp>
#include <ravine/nn/samples.hpp>
#include <ravine/nn/single_sample.hpp>

namespace ravine {

/// The shape of a multilayer perceptron. Its weights are a flat vector that the caller keeps, so
/// any solver can train it, and any number of threads can share it.
///
///     ravine::Mlp<double> net({8, 50, 1});
///     Eigen::VectorXd w = net.initial_weights(7);
///     Eigen::MatrixXd outputs = net.predict(w, X);
template <Real Scalar = double>
class Mlp {
 public:
  using Weights = Eigen::Ref<const Vector<Scalar>>;

  /// `widths` lists the inputs, the hidden layers and the outputs.
  explicit Mlp(const std::vector<Index>& widths, Activation hidden = Activation::tanh,
               Activation output = Activation::linear)
      : Mlp(widths, hidden_then_output(widths.size(), hidden, output)) {}

  /// With an activation for each layer after the inputs.
  Mlp(const std::vector<Index>& widths, std::initializer_list<Activation> activations)
      : Mlp(widths, std::vector(activations)) {}

  Mlp(const std::vector<Index>& widths, const std::vector<Activation>& activations) {
    constexpr Index max_weights = Index{1} << 31;
    detail::require(widths.size() >= 2, "a network needs at least two widths, its inputs and its ",
                    "outputs, as in Mlp({8, 50, 1}); it got ", widths.size());
    detail::require(activations.size() == widths.size() - 1, "there are ", activations.size(),
                    " activations; give one for each of the ", widths.size() - 1, " layers");
    for (std::size_t l = 0; l < widths.size(); ++l) {
      detail::require(widths[l] >= 1, "layer ", l, " (from 0) has width ", widths[l],
                      "; every layer needs at least one unit");
      if (l > 0) {
        detail::require(widths[l - 1] < (max_weights - parameter_count_) / widths[l],
                        "the network has more than ", max_weights, " weights; narrow its layers");
        layers_.push_back({widths[l - 1], widths[l], parameter_count_, activations[l - 1]});
        parameter_count_ += layers_.back().parameter_count();
      }
      widest_ = std::max(widest_, widths[l]);
    }
  }

  [[nodiscard]] Index input_count() const { return layers_.front().inputs; }
  [[nodiscard]] Index output_count() const { return layers_.back().outputs; }
  [[nodiscard]] Index parameter_count() const { return parameter_count_; }
  [[nodiscard]] const std::vector<DenseLayer>& layers() const { return layers_; }

  friend bool operator==(const Mlp&, const Mlp&) = default;

  [[nodiscard]] Vector<Scalar> initial_weights(std::uint64_t seed = default_seed,
                                               Start start = Start::automatic) const {
    const bool relu = std::any_of(layers_.begin(), layers_.end(), [](const DenseLayer& layer) {
      return layer.activation == Activation::relu;
    });
    Random random(seed);
    Vector<Scalar> weights(parameter_count_);
    for (const DenseLayer& layer : layers_) {
      detail::draw_weights(layer, start, &layer != &layers_.back(), relu ? 0.05 : 0.5, random,
                           weights.data());
    }
    return weights;
  }

  /// The outputs for each row of `inputs`, on at most `threads` threads, or 0 for every core.
  template <Dense Inputs>
  [[nodiscard]] Matrix<Scalar> predict(const Weights& weights, const Inputs& inputs,
                                       int threads = 0) const {
    return predict_rows(weights, detail::Samples<Scalar>(inputs), threads);
  }

  /// The outputs for one sample. `input` and `output` are rows or columns, and `output` arrives
  /// sized. Up to `stack_width` units a layer this never allocates; beyond, once for each thread.
  template <Dense Sample, Dense Outputs>
  void predict_one(const Weights& weights, const Sample& input, Outputs&& output) const {
    check_weights(weights.size());
    detail::require(input.size() == input_count(), "the sample has ", input.size(),
                    " entries, but the network has ", input_count(), " inputs");
    detail::require(output.size() == output_count(), "the output has ", output.size(),
                    " entries; size it for the network's ", output_count(), " outputs");
    alignas(64) Scalar stack[detail::room_for_one<Scalar>(stack_width)];
    const Index size = detail::room_for_one<Scalar>(widest_);
    const std::span<Scalar> room(widest_ <= stack_width ? stack : heap_room(size), size);
    for (Index i = 0; i < input.size(); ++i) {
      room[i] = static_cast<Scalar>(input(i));
    }
    const Scalar* const result = detail::forward_one(layers_, weights.data(), room);
    for (Index k = 0; k < output.size(); ++k) {
      output(k) = result[k];
    }
  }

  static constexpr Index stack_width = 512;

  /// Refuses a weight vector of another network.
  void check_weights(Index size) const {
    detail::require(size == parameter_count_, "the weight vector has ", size,
                    " entries, but the network has ", parameter_count_,
                    " weights; start from net.initial_weights()");
  }

  /// Refuses an X of another width.
  void check_inputs(Index columns) const {
    detail::require(columns == input_count(), "X has ", columns, " columns, but the network has ",
                    input_count(), " inputs; samples are rows");
  }

 private:
  static std::vector<Activation> hidden_then_output(std::size_t widths, Activation hidden,
                                                    Activation output) {
    std::vector<Activation> activations(std::max<std::size_t>(widths, 2) - 2, hidden);
    activations.push_back(output);
    return activations;
  }

  static Scalar* heap_room(Index size) {
    thread_local detail::PanelBuffer<Scalar> buffer;
    return buffer.shape(size, 1).data;
  }

  [[nodiscard]] Matrix<Scalar> predict_rows(const Weights& weights,
                                            const detail::Samples<Scalar>& inputs,
                                            int threads) const {
    using detail::pass_rows;
    check_weights(weights.size());
    check_inputs(inputs.columns());
    detail::validate_threads(threads);
    const detail::Rows all{0, inputs.rows()};
    const Index blocks = detail::block_count(all.count, pass_rows);
    const int workers = detail::worker_count(
        threads, blocks, detail::forward_flops(layers_) * static_cast<double>(all.count));
    std::vector<detail::MlpPass<Scalar>> passes(workers);
    Matrix<Scalar> outputs(all.count, output_count());
    detail::parallel_for(workers, blocks, [&](Index block, int worker) {
      const detail::Rows rows = all.part(block * pass_rows, pass_rows);
      detail::MlpPass<Scalar>& pass = passes[worker];
      pass.reshape(layers_, rows.count, 0);
      inputs.gather(rows, pass.input());
      pass.forward(weights.data());
      outputs.middleRows(rows.first, rows.count) = pass.output().middle_rows(0, rows.count).map();
    });
    return outputs;
  }

  std::vector<DenseLayer> layers_;
  Index parameter_count_ = 0;
  Index widest_ = 0;
};

}  // namespace ravine
