#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include <ravine/nn/dense_layer.hpp>

// Dense layers for one sample. The lanes run across the units. Where these fill no whole number of
// packs, the last pack is moved back to end with the last unit.

namespace ravine::detail {

/// The sums of `Packs` packs of units from `first` on. Only if they are `Whole` must all exist.
template <AnyPack P, int Packs, bool Whole, Real Scalar>
EIGEN_ALWAYS_INLINE void sum_packs(Input<Scalar> w, Index first, const Scalar* inputs,
                                   Scalar* out) {
  Index starts[Packs];
  P sums[Packs];
  RAVINE_UNROLL for (int k = 0; k < Packs; ++k) {
    const Index start = first + Index{k} * P::size;
    starts[k] = Whole ? start : std::min(start, w.rows - P::size);
    sums[k] = P::load(&w(starts[k], w.columns - 1));
  }
  for (Index p = 0; p < w.columns - 1; ++p) {
    const P input = inputs[p];
    RAVINE_UNROLL for (int k = 0; k < Packs; ++k) {
      sums[k] = fma(P::load(&w(starts[k], p)), input, sums[k]);
    }
  }
  RAVINE_UNROLL for (int k = 0; k < Packs; ++k) {
    if (const Index start = first + Index{k} * P::size; start < w.rows) {
      sums[k].store(out + start);
    }
  }
}

/// The sums of a layer with at least a pack of units.
template <AnyPack P, Real Scalar>
EIGEN_ALWAYS_INLINE void sum_many_units(Input<Scalar> w, const Scalar* inputs, Scalar* out) {
  Index first = 0;
  if constexpr (has_many_registers(sizeof(P))) {  // Longer runs of weights are fetched faster.
    for (; w.rows - first >= 16 * P::size; first += 16 * P::size) {
      sum_packs<P, 16, true>(w, first, inputs, out);
    }
  }
  for (; w.rows - first > 4 * P::size; first += 8 * P::size) {
    sum_packs<P, 8, false>(w, first, inputs, out);
  }
  if (first < w.rows) {
    sum_packs<P, 4, false>(w, first, inputs, out);
  }
}

/// The sums of a layer with less than a pack of units. The spare lanes read on into the following
/// weights, as long as there are some: `readable` in all.
template <AnyPack P, Real Scalar>
EIGEN_ALWAYS_INLINE void sum_few_units(Input<Scalar> w, Index readable, const Scalar* inputs,
                                       Scalar* out) {
  const Index count = w.columns - 1;
  const bool all_in_packs = w.rows > 1 && count * w.rows + P::size <= readable;
  P sums = all_in_packs ? P::load(w.column(count)) : P(0);
  Index done = 0;
  if (w.rows == 1) {
    for (; done + P::size <= count; done += P::size) {
      sums = fma(P::load(w.data + done), P::load(inputs + done), sums);
    }
    sums = sums.sum();
  } else {
    P odd_sums = 0;  // A second chain halves the wait.
    for (; done + 1 < count && (done + 1) * w.rows + P::size <= readable; done += 2) {
      sums = fma(P::load(w.column(done)), P(inputs[done]), sums);
      odd_sums = fma(P::load(w.column(done + 1)), P(inputs[done + 1]), odd_sums);
    }
    if (all_in_packs && done < count) {
      sums = fma(P::load(w.column(done)), P(inputs[done]), sums);
    }
    sums = sums + odd_sums;
  }
  sums.store(out);
  for (Index i = 0; !all_in_packs && i < w.rows; ++i) {
    Scalar sum = w(i, count);
    for (Index p = done; p < count; ++p) {
      sum += w(i, p) * inputs[p];
    }
    out[i] += sum;
  }
}

/// The room that `forward_one` needs for layers of at most this many inputs or outputs.
template <Real Scalar>
constexpr Index room_for_one(Index width) {
  return 2 * round_up(width, product_lanes<Scalar>);
}

/// Takes the sample at the start of `room` through the layers. Returns where its outputs are.
template <Real Scalar>
const Scalar* forward_one(std::span<const DenseLayer> layers, const Scalar* weights,
                          std::span<Scalar> room) {
  const Scalar* result = nullptr;
  with_widest_pack<Scalar>([=, &result]<AnyPack P>() {
    const Index end = layers.back().offset + layers.back().parameter_count();
    Scalar* values = room.data();
    Scalar* sums = values + room.size() / 2;
    for (const DenseLayer& layer : layers) {
      const Input<Scalar> w = weights_of(layer, weights);
      if (w.rows >= P::size) {
        sum_many_units<P>(w, values, sums);
      } else {
        sum_few_units<P>(w, end - layer.offset, values, sums);
      }
      const Index last = std::max<Index>(w.rows - P::size, 0);
      if (layer.activation == Activation::linear && last == 0) {
        std::swap(values, sums);
        continue;
      }
      with_activation(layer.activation, [&]<Activation Kind>() {
        for (Index i = 0; i < w.rows; i += P::size) {
          activated<Kind>(P::load(sums + i)).store(values + std::min(i, last));
        }
      });
    }
    result = values;
  });
  return result;
}

}  // namespace ravine::detail
