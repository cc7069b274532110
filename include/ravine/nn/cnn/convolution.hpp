#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <vector>

#include <ravine/nn/cnn/stage.hpp>

namespace ravine::detail {

/// A convolution as three matrix products whose operands are read in place.
///
/// A tap is one input channel at one place in the kernel, and a position is one place in the
/// output. The input that tap t reads for position p lies at `taps[t] + positions[p]`, so two
/// small tables stand in for the im2col matrix. The weights lie as in a dense layer from the taps
/// to the output channels.
///
/// For a lone image, the lanes run along its rows instead. Some then fall between the positions,
/// and their sums are dropped.
template <Real Scalar>
class ConvolutionStage {
 public:
  ConvolutionStage(ImageShape in, ImageShape out, Index kernel, Index stride, Index offset)
      : layer_{in.channels * kernel * kernel, out.channels, offset},
        input_size_(in.size()),
        area_(out.area()) {
    const Index lanes = widest_lanes<Scalar>();
    for (Index t = 0; t < layer_.inputs; ++t) {
      const Index line = t / kernel;
      lone_.taps.push_back(line / kernel * in.area() + line % kernel * in.width + t % kernel);
      packed_.taps.push_back(lone_.taps.back() * lanes);
    }
    for (Index p = 0; p < area_; ++p) {
      const Index position = (p / out.width * in.width + p % out.width) * stride;
      packed_.positions.push_back(position * lanes);
      if (p == 0 || position >= lone_.positions.back() + lanes) {
        lone_.positions.push_back(position);
      }
      lone_lanes_.push_back((std::ssize(lone_.positions) - 1) * lanes + position -
                            lone_.positions.back());
    }
    // Spare entries repeat the last, so that a tile may overhang. Their sums are dropped.
    for (std::vector<Index>* table : {&packed_.taps, &packed_.positions, &lone_.positions}) {
      table->resize(round_up(std::ssize(*table), width), table->back());
    }
  }

  void forward(const StageCall<Scalar>& call) const {
    choose_pack<Scalar>([&]<AnyPack P>() {
      if (call.lanes > 1) {
        return this->template sum_taps<P>(call, packed_, area_, call.out);
      }
      const Index count = std::ssize(lone_.positions);
      const Panel<Scalar> sums = call.room->shape(count * P::size, layer_.outputs, count * P::size);
      this->template sum_taps<P>(call, lone_, count, sums.data);
      for (Index c = 0; c < layer_.outputs; ++c) {
        for (Index p = 0; p < area_; ++p) {
          call.out[c * area_ + p] = sums(lone_lanes_[p], c);
        }
      }
    });
  }

  void backward(const StageCall<Scalar>& call) const {
    choose_pack<Scalar>([&]<AnyPack P>() {
      this->template weight_gradient<P>(call);
      if (call.propagate) {
        this->template input_gradient<P>(call);
      }
    });
  }

 private:
  struct Tables {
    std::vector<Index> taps;
    std::vector<Index> positions;
  };

  static constexpr int width = 4;

  template <AnyPack P>
  static constexpr int max_height = has_many_registers(sizeof(P)) ? 6 : 3;

  /// For each output channel, a pack of sums at each of `count` positions.
  template <AnyPack P>
  void sum_taps(const StageCall<Scalar>& call, const Tables& tables, Index count,
                Scalar* out) const {
    const Input<Scalar> w = weights_of(layer_, call.weights);
    const Index* const taps = tables.taps.data();
    for (Index p = 0; p < count; p += width) {
      const Scalar* in[width];
      RAVINE_UNROLL for (int j = 0; j < width; ++j) { in[j] = call.in + tables.positions[p + j]; }
      for_strips<P>(layer_.outputs, [&](Index c, auto height) {
        tile<P, height>(
            layer_.inputs, [=](Index t, int i) { return P(w(c + i, t)); },
            [=](Index t, int j) { return P::load(in[j] + taps[t]); }, count - p,
            [=](int i, int j, P sum) {
              (sum + w(c + i, w.columns - 1)).store(out + ((c + i) * count + p + j) * P::size);
            });
      });
    }
  }

  /// Calls `finish(i, j, sum over k of left(k, i) right(k, j))` for each i below `Height` and each
  /// j below both `width` and `columns`.
  template <AnyPack P, int Height, std::invocable<Index, int> Left,
            std::invocable<Index, int> Right, std::invocable<int, int, P> Finish>
  static void tile(Index depth, Left left, Right right, Index columns, Finish finish) {
    InstructionsFor<P>::run([=]() RAVINE_FLATTEN {
      P sums[Height][width];
      RAVINE_UNROLL for (int i = 0; i < Height; ++i) {
        RAVINE_UNROLL for (int j = 0; j < width; ++j) { sums[i][j] = 0; }
      }
      for (Index k = 0; k < depth; ++k) {
        P held[Height];
        RAVINE_UNROLL for (int i = 0; i < Height; ++i) { held[i] = in_register(left(k, i)); }
        RAVINE_UNROLL for (int j = 0; j < width; ++j) {
          const P value = in_register(right(k, j));
          RAVINE_UNROLL for (int i = 0; i < Height; ++i) {
            sums[i][j] = fma(held[i], value, sums[i][j]);
          }
        }
      }
      RAVINE_UNROLL for (int j = 0; j < width; ++j) {
        if (j < columns) {
          RAVINE_UNROLL for (int i = 0; i < Height; ++i) { finish(i, j, sums[i][j]); }
        }
      }
    });
  }

  /// Cuts `count` items into strips of nearly equal height, and calls `work(first, height)` with
  /// the height as a constant.
  template <AnyPack P, int Height = max_height<P>, Object Work>
  static void for_strips(Index count, Work work, Index first = 0) {
    while (count - first > block_count(count - first, max_height<P>) * (Height - 1)) {
      work(first, std::integral_constant<int, Height>{});
      first += Height;
    }
    if constexpr (Height > 1) {
      for_strips<P, Height - 1>(count, work, first);
    }
  }

  template <AnyPack P>
  void weight_gradient(const StageCall<Scalar>& call) const {
    const Panel<Scalar> g = weights_of(layer_, call.gradient);
    const Input<Scalar> deltas{call.out, area_ * P::size, layer_.outputs, area_ * P::size};
    const Index* const positions = packed_.positions.data();
    for_strips<P>(layer_.outputs, [&](Index c, auto height) {
      for (Index t = 0; t < layer_.inputs; t += width) {
        const Scalar* in[width];
        RAVINE_UNROLL for (int j = 0; j < width; ++j) { in[j] = call.in + packed_.taps[t + j]; }
        tile<P, height>(
            area_, [=](Index p, int i) { return P::load(&deltas(p * P::size, c + i)); },
            [=](Index p, int j) { return P::load(in[j] + positions[p]); }, layer_.inputs - t,
            [=, update = call.update](int i, int j, P sum) {
              apply(update, sum.sum(), g(c + i, t + j));
            });
      }
    });
    bias_gradient(layer_, area_, call);
  }

  template <AnyPack P>
  void input_gradient(const StageCall<Scalar>& call) const {
    const Input<Scalar> w = weights_of(layer_, call.weights);
    const Index* const taps = packed_.taps.data();
    const Index channel_step = area_ * P::size;
    std::fill_n(call.in, input_size_ * P::size, Scalar{0});
    for (Index p = 0; p < area_; p += width) {
      const Scalar* deltas[width];
      Scalar* in[width];
      RAVINE_UNROLL for (int j = 0; j < width; ++j) {
        deltas[j] = call.out + std::min(p + j, area_ - 1) * P::size;
        in[j] = call.in + packed_.positions[p + j];
      }
      for_strips<P>(layer_.inputs, [&](Index t, auto height) {
        tile<P, height>(
            layer_.outputs, [=](Index c, int i) { return P(w(c, t + i)); },
            [=](Index c, int j) { return P::load(deltas[j] + c * channel_step); }, area_ - p,
            [=](int i, int j, P sum) {
              Scalar* const target = in[j] + taps[t + i];
              (sum + P::load(target)).store(target);
            });
      });
    }
  }

  DenseLayer layer_;
  Index input_size_;
  Index area_;
  Tables packed_;
  Tables lone_;
  std::vector<Index> lone_lanes_;  // Where each position's sum lies among a lone image's packs.
};

}  // namespace ravine::detail
