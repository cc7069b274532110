#pragma once

#include <algorithm>

#include <ravine/nn/cnn/convolution.hpp>
#include <ravine/nn/cnn/winograd_transforms.hpp>

namespace ravine::detail {

/// A 3x3 convolution of stride 1 between many channels, in 4/9 of the products.
///
/// The output falls into tiles of 2x2. Between the transforms, each of the 16 places of a tile is a
/// dense layer from the input channels to the output channels, whose samples are tiles of images.
template <Real Scalar>
class WinogradStage {
 public:
  /// With fewer channels or outputs, the transforms cost more than they save. `for_kernels` also
  /// relies on a whole pack of output channels.
  static bool suits(const layers::Convolution& layer, ImageShape in, ImageShape out) {
    return layer.kernel == 3 && layer.stride == 1 &&
           std::min({in.channels, out.channels, out.area()}) >= 16;
  }

  WinogradStage(ImageShape in, ImageShape out, Index offset)
      : direct_(in, out, 3, 1, offset),
        layer_{9 * in.channels, out.channels, offset},
        in_(in),
        out_(out) {}

  void forward(const StageCall<Scalar>& call) const {
    if (call.lanes == 1) {
      return direct_.forward(call);
    }
    const Room room = make_room(call);
    transform_kernels(call.weights, room.kernels);
    for_runs(room, [&](Index first, Places inputs, Places outputs) {
      read_tiles<winograd::patch>(call.in, in_, first, inputs);
      for (int e = 0; e < places; ++e) {
        multiply_by_transpose(inputs[e], room.kernels[e], Update::assign, outputs[e]);
      }
      write_tiles<winograd::output>(
          outputs, first, out_, weights_of(layer_, call.weights).column(layer_.inputs), call.out);
    });
  }

  void backward(const StageCall<Scalar>& call) const {
    const Room room = make_room(call);
    weight_gradient(call, room);
    if (call.propagate) {
      input_gradient(call, room);
    }
  }

 private:
  static constexpr int places = 16;

  /// A matrix for each place in a tile.
  struct Places {
    Panel<Scalar> first;
    Index step;

    Panel<Scalar> operator[](int e) const {
      return {first.data + e * step, first.rows, first.columns, first.stride};
    }
    [[nodiscard]] Places top_rows(Index count) const { return {first.middle_rows(0, count), step}; }
  };

  struct Room {
    Places inputs;   ///< A run of tiles by input channels.
    Places outputs;  ///< The same tiles by output channels.
    Places kernels;  ///< Output channels by input channels.
    Scalar* taps;    ///< Enough for the weights.
  };

  [[nodiscard]] Room make_room(const StageCall<Scalar>& call) const {
    constexpr Index run = tile_rows<Scalar>;
    const Index height = round_up(out_.channels, product_lanes<Scalar>);
    const Index inputs = run * in_.channels;
    const Index outputs = run * out_.channels;
    const Index kernels = height * in_.channels;
    const Index share =
        inputs + outputs + kernels;  // A column for each place, and more for the taps.
    const Panel<Scalar> all = call.room->shape(share, places + block_count(9 * kernels, share));
    return {{{all.data, run, in_.channels, run}, all.stride},
            {{all.data + inputs, run, out_.channels, run}, all.stride},
            {{all.data + inputs + outputs, out_.channels, in_.channels, height}, all.stride},
            all.column(places)};
  }

  /// Calls `work(first tile, inputs, outputs)` for each run of tiles that fills the room.
  template <std::invocable<Index, Places, Places> Work>
  void for_runs(const Room& room, Work work) const {
    const Index lanes = widest_lanes<Scalar>();
    const Index rows = block_count(out_.height, 2) * block_count(out_.width, 2) * lanes;
    for (Index done = 0; done < rows; done += room.inputs.first.rows) {
      const Index count = std::min(room.inputs.first.rows, rows - done);
      work(done / lanes, room.inputs.top_rows(count), room.outputs.top_rows(count));
    }
  }

  void weight_gradient(const StageCall<Scalar>& call, const Room& room) const {
    for_runs(room, [&](Index first, Places inputs, Places deltas) {
      read_tiles<winograd::patch>(call.in, in_, first, inputs);
      read_tiles<winograd::output_back>(call.out, out_, first, deltas);
      for (int e = 0; e < places; ++e) {
        call.scratch->set(deltas[e], in_.channels);
        call.scratch->multiply(inputs[e], first == 0 ? Update::assign : Update::add,
                               room.kernels[e]);
      }
    });
    const Panel<Scalar> taps{room.taps, out_.channels, layer_.inputs, out_.channels};
    for_kernels([kernels = room.kernels, taps]<AnyPack P>(Index o, Index c) {
      winograd::transform<winograd::kernel_back, P>(
          [&](int y, int x) { return P::load(&kernels[4 * y + x](o, c)); },
          [&](int y, int x, P value) { value.store(&taps(o, 9 * c + 3 * y + x)); });
    });
    const Panel<Scalar> gradient = weights_of(layer_, call.gradient);
    convert(taps.data, taps.rows * taps.columns, call.update, gradient.data);
    bias_gradient(layer_, out_.area(), call);
  }

  void input_gradient(const StageCall<Scalar>& call, const Room& room) const {
    transform_kernels(call.weights, room.kernels);
    std::fill_n(call.in, in_.size() * call.lanes, Scalar{0});
    for_runs(room, [&](Index first, Places by_inputs, Places deltas) {
      read_tiles<winograd::output_back>(call.out, out_, first, deltas);
      for (int e = 0; e < places; ++e) {
        multiply(deltas[e], room.kernels[e], Update::assign, by_inputs[e]);
      }
      write_tiles<winograd::patch_back>(by_inputs, first, in_, nullptr, call.in);
    });
  }

  void transform_kernels(const Scalar* weights, Places kernels) const {
    for_kernels([w = weights_of(layer_, weights), kernels]<AnyPack P>(Index o, Index c) {
      winograd::transform<winograd::kernel, P>(
          [&](int y, int x) { return P::load(&w(o, 9 * c + 3 * y + x)); },
          [&](int y, int x, P value) { value.store(&kernels[4 * y + x](o, c)); });
    });
  }

  /// Calls `work<P>(o, c)` for each input channel c and each pack of output channels from o on.
  /// The last pack may overlap the one before.
  template <Object Work>
  void for_kernels(Work work) const {
    with_widest_pack<Scalar>(
        [work, inputs = in_.channels, outputs = out_.channels]<AnyPack P>() RAVINE_FLATTEN {
          for (Index c = 0; c < inputs; ++c) {
            for (Index o = 0; o < outputs; o += P::size) {
              work.template operator()<P>(std::min(o, outputs - P::size), c);
            }
          }
        });
  }

  /// Calls `work<P>(c, row, at)` for each channel c of each tile in a run, where `at(y, x)` points
  /// to that value of the tile in `images`, or is null beyond their edges.
  template <Object Work>
  void for_tiles(Scalar* images, ImageShape shape, Index first, Index rows, Work work) const {
    with_widest_pack<Scalar>([=, across = block_count(out_.width, 2)]<AnyPack P>() RAVINE_FLATTEN {
      for (Index row = 0; row < rows; row += P::size) {
        const Index tile = first + row / P::size;
        const Index top = tile / across * 2;
        const Index left = tile % across * 2;
        for (Index c = 0; c < shape.channels; ++c) {
          Scalar* const corner = images + ((c * shape.height + top) * shape.width + left) * P::size;
          work.template operator()<P>(c, row, [&](int y, int x) {
            const bool inside = top + y < shape.height && left + x < shape.width;
            return inside ? corner + (y * shape.width + x) * P::size : nullptr;
          });
        }
      }
    });
  }

  template <const winograd::Rule& Matrix>
  void read_tiles(Scalar* images, ImageShape shape, Index first, Places target) const {
    for_tiles(images, shape, first, target.first.rows,
              [target]<AnyPack P>(Index c, Index row, auto at) {
                winograd::transform<Matrix, P>(
                    [&](int y, int x) { return at(y, x) != nullptr ? P::load(at(y, x)) : P(0); },
                    [&](int y, int x, P value) { value.store(&target[4 * y + x](row, c)); });
              });
  }

  /// Adds the tiles to the channels' `biases`, or without any, to what the images hold.
  template <const winograd::Rule& Matrix>
  void write_tiles(Places source, Index first, ImageShape shape, const Scalar* biases,
                   Scalar* images) const {
    for_tiles(images, shape, first, source.first.rows, [=]<AnyPack P>(Index c, Index row, auto at) {
      winograd::transform<Matrix, P>(
          [&](int y, int x) { return P::load(&source[4 * y + x](row, c)); },
          [&](int y, int x, P value) {
            if (Scalar* const target = at(y, x)) {
              (value + (biases != nullptr ? P(biases[c]) : P::load(target))).store(target);
            }
          });
    });
  }

  ConvolutionStage<Scalar> direct_;  // For a lone image.
  DenseLayer layer_;
  ImageShape in_;
  ImageShape out_;
};

}  // namespace ravine::detail
