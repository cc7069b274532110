#pragma once

#include <algorithm>

#include <ravine/core/product.hpp>
#include <ravine/sparse/small_products.hpp>

// The dense work on one front. Its lower triangle counts. Its rows are padded with zeros to whole
// packs, and the packs that cross the diagonal carry leftovers above it, which reach nothing else.

namespace ravine::detail {

inline constexpr Index front_band = 24;  ///< The columns that one product updates.

template <Real Scalar>
void clear_front(Panel<Scalar> front) {
  for (Index j = 0; j < front.columns; j += front_band) {
    const Index top = pack_top<Scalar, product_lanes<Scalar>>(std::max<Index>(0, j - front_band));
    const Index width = std::min(front_band, front.columns - j);
    if (top == 0) {
      std::fill_n(front.column(j), width * front.stride, Scalar{0});
    } else {
      front.block(top, j, front.rows - top, width).map().setZero();
    }
  }
}

/// Adds the lower triangle of `update` to the rows and columns of `front` that `places` names.
template <Real Scalar>
void add_to_front(Input<Scalar> update, const int* places, Panel<Scalar> front) {
  using P = Pack<Scalar>;
  for (Index j = 0; j < update.columns; ++j) {
    const Scalar* const source = update.column(j);
    Scalar* const target = front.column(places[j]);
    Index i = j;
    while (i + P::size <= update.rows) {
      if (places[i + P::size - 1] - places[i] == P::size - 1) {
        (P::load(target + places[i]) + P::load(source + i)).store(target + places[i]);
      } else {
        RAVINE_UNROLL for (Index k = i; k < i + P::size; ++k) { target[places[k]] += source[k]; }
      }
      i += P::size;
    }
    for (; i < update.rows; ++i) {
      target[places[i]] += source[i];
    }
  }
}

/// Takes from some columns what the first `done` columns of the factor owe them.
template <Real Scalar>
void subtract_done(Index done, Index first, Index width, Panel<Scalar> front) {
  const Index top = pack_top<Scalar, product_lanes<Scalar>>(first);
  const Panel<Scalar> rows = front.middle_rows(top, front.rows - top);
  multiply_by_transpose(rows.middle_columns(0, done), front.block(first, 0, width, done),
                        Update::subtract, rows.middle_columns(first, width));
}

/// Factors the first columns, and leaves their Schur complement in the rest. Most fronts are too
/// small to repay the copies that `Cholesky` makes. False if a pivot is not positive and finite.
template <Real Scalar>
bool eliminate_in_place(Index columns, Panel<Scalar> front) {
  for (Index first = 0; first < columns; first += tile_columns) {
    const Index width = std::min<Index>(tile_columns, columns - first);
    subtract_done(first, first, width, front);
    if (!factor_columns(first, first + width,
                        front.middle_rows(0, round_up(front.columns, Pack<Scalar>::size)))) {
      return false;
    }
  }
  for (Index first = columns; first < front.columns; first += front_band) {
    subtract_done(columns, first, std::min(front_band, front.columns - first), front);
  }
  return true;
}

}  // namespace ravine::detail
