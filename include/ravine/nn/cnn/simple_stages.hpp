#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>

#include <ravine/core/random.hpp>
#include <ravine/nn/cnn/stage.hpp>
#include <ravine/nn/single_sample.hpp>

// Every stage of a `Cnn` but the convolution. See `StageCall` for what the two passes do.

namespace ravine::detail {

template <Real Scalar>
struct DenseStage {
  DenseLayer layer;

  void forward(const StageCall<Scalar>& call) const {
    if (call.lanes == 1) {
      const Index size = room_for_one<Scalar>(std::max(layer.inputs, layer.outputs));
      const std::span<Scalar> room(call.room->shape(size, 1).data, size);
      std::copy_n(call.in, layer.inputs, room.data());
      std::copy_n(forward_one({&layer, 1}, call.weights, room), layer.outputs, call.out);
      return;
    }
    dense_forward(layer, call.weights, call.values(call.in, layer.inputs + 1),
                  call.values(call.out, layer.outputs));
  }

  void backward(const StageCall<Scalar>& call) const {
    const Panel<Scalar> deltas = call.values(call.out, layer.outputs);
    dense_gradient(layer, call.values(call.in, layer.inputs + 1), deltas, call.update,
                   *call.scratch, call.gradient);
    if (call.propagate) {
      dense_backward(layer, call.weights, deltas, call.values(call.in, layer.inputs));
    }
  }
};

template <Real Scalar>
struct ReluStage {
  Index size;

  void forward(const StageCall<Scalar>& call) const {
    combine(column(call.in, call), column(call.out, call),
            [](auto value, auto /*old*/) { return activated<Activation::relu>(value); });
  }

  void backward(const StageCall<Scalar>& call) const {
    combine(column(call.out, call), column(call.in, call),
            [](auto delta, auto value) { return if_less(0, value, delta, 0); });
  }

 private:
  /// A lone image's last pack may reach into the ones, which only packs of images need.
  Panel<Scalar> column(Scalar* data, const StageCall<Scalar>& call) const {
    return {data, round_up(size * call.lanes, widest_lanes<Scalar>()), 1, 0};
  }
};

template <Real Scalar>
struct MaxPoolStage {
  ImageShape in;
  ImageShape out;
  Index size;

  void forward(const StageCall<Scalar>& call) const {
    if (call.lanes == 1) {
      return for_squares<1>(call, [](auto for_values, Scalar* result) {
        *result = largest<Scalar>(for_values, [](const Scalar* value) { return *value; });
      });
    }
    with_widest_pack<Scalar>([call, *this]<AnyPack P>() {
      this->template for_squares<P::size>(call, [](auto for_values, Scalar* result) {
        largest<P>(for_values, [](const Scalar* value) { return P::load(value); }).store(result);
      });
    });
  }

  void backward(const StageCall<Scalar>& call) const {
    with_widest_pack<Scalar>([call, *this]<AnyPack P>() {
      this->template for_squares<P::size>(
          call, [](auto for_values, const Scalar* result) RAVINE_FLATTEN {
            P top = -infinity<Scalar>;
            for_values([&](const Scalar* value) { top = max(top, P::load(value)); });
            P delta = P::load(result);  // Of several equal values, the first takes it all.
            for_values([&](Scalar* value) {
              const P share = if_less(P::load(value), top, P(0), delta);
              delta = delta - share;
              share.store(value);
            });
          });
    });
    const Index covered = out.width * size;
    for (Index line = 0; line < in.channels * in.height; ++line) {
      const Index first = line % in.height < out.height * size ? covered : 0;
      std::fill_n(call.in + (line * in.width + first) * call.lanes, (in.width - first) * call.lanes,
                  Scalar{0});
    }
  }

 private:
  template <Object Value, Object ForValues, std::invocable<const Scalar*> Load>
  static EIGEN_ALWAYS_INLINE RAVINE_FLATTEN Value largest(ForValues for_values, Load load) {
    using std::max;
    Value poison = 0;  // max may drop a NaN, and this cannot.
    Value top = -infinity<Scalar>;
    for_values([&](const Scalar* value) {
      top = max(top, load(value));
      poison = poison + load(value) * 0;
    });
    return top + poison;
  }

  /// Calls `work(for_values, result)` for each square; `for_values(f)` calls f on each input.
  template <Index Lanes, Object Work>
  EIGEN_ALWAYS_INLINE RAVINE_FLATTEN void for_squares(const StageCall<Scalar>& call,
                                                      Work work) const {
    const auto sweep = [&](auto side) RAVINE_FLATTEN {
      Scalar* result = call.out;
      for (Index c = 0; c < out.channels; ++c) {
        for (Index y = 0; y < out.height; ++y) {
          Scalar* corner = call.in + (c * in.height + y * side) * in.width * Lanes;
          for (Index x = 0; x < out.width; ++x, corner += side * Lanes, result += Lanes) {
            const auto for_values = [&](auto visit) {
              for (Index i = 0; i < side; ++i) {
                for (Index j = 0; j < side; ++j) {
                  visit(corner + (i * in.width + j) * Lanes);
                }
              }
            };
            work(for_values, result);
          }
        }
      }
    };
    size == 2 ? sweep(std::integral_constant<Index, 2>{}) : sweep(size);
  }
};

/// The mask depends on the seed and on the row's number, not on its place in the batch.
template <Real Scalar>
struct DropoutStage {
  Index groups;
  Index group_size;
  double probability;
  std::uint64_t stream;  ///< Tells the dropout layers of one network apart.

  void forward(const StageCall<Scalar>& call) const { mask(call, call.in, call.out); }
  void backward(const StageCall<Scalar>& call) const { mask(call, call.out, call.in); }

 private:
  void mask(const StageCall<Scalar>& call, const Scalar* from, Scalar* to) const {
    if (!call.noise) {
      std::copy_n(from, groups * group_size * call.lanes, to);
      return;
    }
    const std::uint64_t seed = Random(*call.noise, stream).bits();
    with_widest_pack<Scalar>([=, *this]<AnyPack P>() {
      Random randoms[P::size];  // Spare lanes keep the default seed.
      for (Index lane = 0; lane < call.rows.count; ++lane) {
        randoms[lane] = Random(seed, static_cast<std::uint64_t>(call.rows[lane]));
      }
      const auto kept = static_cast<Scalar>(1 / (1 - probability));
      for (Index group = 0; group < groups; ++group) {
        typename P::Lanes factors;
        for (int lane = 0; lane < P::size; ++lane) {
          factors[lane] = kept * static_cast<Scalar>(randoms[lane].uniform() >= probability);
        }
        const P factor = P::load(factors.data());
        for (Index i = group * group_size; i < (group + 1) * group_size; ++i) {
          (factor * P::load(from + i * P::size)).store(to + i * P::size);
        }
      }
    });
  }
};

/// Surrounds each channel with zeros.
template <Real Scalar>
struct PaddingStage {
  ImageShape in;
  ImageShape out;

  void forward(const StageCall<Scalar>& call) const {
    const Index lanes = call.lanes;
    std::fill_n(call.out, out.size() * lanes, Scalar{0});
    for (Index line = 0; line < in.channels * in.height; ++line) {
      std::copy_n(call.in + line * in.width * lanes, in.width * lanes,
                  call.out + padded(line) * lanes);
    }
  }

  void backward(const StageCall<Scalar>& call) const {
    const Index lanes = call.lanes;
    for (Index line = 0; line < in.channels * in.height; ++line) {
      std::copy_n(call.out + padded(line) * lanes, in.width * lanes,
                  call.in + line * in.width * lanes);
    }
  }

 private:
  [[nodiscard]] Index padded(Index line) const {
    const Index margin = (out.width - in.width) / 2;
    return line / in.height * out.area() + (line % in.height + margin) * out.width + margin;
  }
};

}  // namespace ravine::detail
