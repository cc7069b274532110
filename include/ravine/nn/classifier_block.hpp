#pragma once

#include <cstdint>
#include <optional>

#include <ravine/nn/cnn.hpp>
#include <ravine/nn/mlp.hpp>

namespace ravine::detail {

/// One block of a classifier's samples, with one interface for each kind of network.
/// `forward` gives the scores, and `backward` the gradient once `deltas()` has been filled.
template <Object Net>
class ClassifierBlock;

template <Real Entry>
class ClassifierBlock<Mlp<Entry>> {
 public:
  using Scalar = Entry;
  using Table = Samples<Scalar>;

  static Index rows() { return pass_rows; }
  static double flops(const Mlp<Scalar>& net) { return forward_flops(net.layers()); }

  Panel<Scalar> forward(const Mlp<Scalar>& net, const Scalar* weights, const Table& inputs,
                        Rows chosen, std::optional<std::uint64_t> /*noise*/) {
    pass_.reshape(net.layers(), chosen.count);
    inputs.gather(chosen, pass_.input());
    pass_.forward(weights);
    return pass_.output();
  }

  [[nodiscard]] Panel<Scalar> deltas() const { return pass_.seed(); }

  void backward(const Mlp<Scalar>& /*net*/, const Scalar* weights, Update update,
                Scalar* gradient) {
    pass_.backward(weights);
    pass_.gradient(update, gradient);
  }

 private:
  MlpPass<Scalar> pass_;
};

template <Real Entry>
class ClassifierBlock<Cnn<Entry>> {
 public:
  using Scalar = Entry;
  using Table = Images<Scalar>;

  static Index rows() { return widest_lanes<Scalar>(); }
  static double flops(const Cnn<Scalar>& net) { return net.plan().flops; }

  Panel<Scalar> forward(const Cnn<Scalar>& net, const Scalar* weights, const Table& inputs,
                        Rows chosen, std::optional<std::uint64_t> noise) {
    scores_ = pass_.forward(net.plan(), weights, inputs, chosen, rows(), noise);
    return scores_;
  }

  [[nodiscard]] Panel<Scalar> deltas() const { return scores_; }

  void backward(const Cnn<Scalar>& net, const Scalar* /*weights*/, Update update,
                Scalar* gradient) {
    pass_.backward(net.plan(), update, gradient);
  }

 private:
  CnnPass<Scalar> pass_;
  Panel<Scalar> scores_;
};

}  // namespace ravine::detail
