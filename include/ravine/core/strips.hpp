#pragma once

#include <algorithm>

#include <ravine/core/parallel.hpp>
#include <ravine/core/product.hpp>

namespace ravine::detail {

/// A tall matrix A cut into strips of rows, each contiguous, for the tiles of A A'.
template <Real Scalar>
class Strips {
 public:
  static constexpr Index height = uses_blas ? 256 : std::max<Index>(32, tile_rows<Scalar>);

  void reshape(Index rows, Index columns) {
    rows_ = rows;
    columns_ = columns;
    room_ = buffer_.shape(height, count() * columns, height);
  }

  [[nodiscard]] Index count() const { return block_count(rows_, height); }

  /// The rows of A that strip i holds.
  [[nodiscard]] Index rows_in(Index i) const { return std::min(height, rows_ - i * height); }

  /// Strip i, in whole packs: the last one may have spare rows.
  [[nodiscard]] Panel<Scalar> operator[](Index i) const {
    return room_.block(0, i * columns_, round_up(rows_in(i), product_lanes<Scalar>), columns_);
  }

  /// Fills strip i from its rows of `a`.
  void take(Index i, Input<Scalar> a) const {
    const Panel<Scalar> strip = (*this)[i];
    strip.middle_rows(0, rows_in(i)).map() = a.middle_rows(i * height, rows_in(i)).map();
    strip.middle_rows(rows_in(i), strip.rows - rows_in(i)).map().setZero();
  }

  /// Tile (i, j) of A A'.
  void product(Index i, Index j, Update update, Panel<Scalar> tile) const {
    multiply_by_transpose((*this)[i], (*this)[j].middle_rows(0, rows_in(j)), update, tile);
  }

  /// Room for tile (i, j) in `buffer`.
  [[nodiscard]] Panel<Scalar> tile(Index i, Index j, PanelBuffer<Scalar>& buffer) const {
    return buffer.shape((*this)[i].rows, rows_in(j), height);
  }

  /// Tile (i, j)'s part of a matrix the size of A A'.
  [[nodiscard]] Panel<Scalar> part(Index i, Index j, Panel<Scalar> whole) const {
    return whole.block(i * height, j * height, rows_in(i), rows_in(j));
  }

  /// Adds or subtracts the lower triangle of A A', and leaves the rest of c alone.
  void update_lower(Update update, Panel<Scalar> c, int threads) const {
    const double flops = static_cast<double>(rows_ * rows_) * static_cast<double>(columns_);
    parallel_for(worker_count(threads, count(), flops), count(), [&](Index j, int /*worker*/) {
      thread_local PanelBuffer<Scalar> buffer;
      for (Index i = j; i < count(); ++i) {
        const Panel<Scalar> target = part(i, j, c);
        if (i > j && target.rows == height) {
          product(i, j, update, target);
          continue;
        }
        const Panel<Scalar> values = tile(i, j, buffer);
        if (i == j) {
          lower_product(i, values);
        } else {
          product(i, j, Update::assign, values);
        }
        for (Index column = 0; column < target.columns; ++column) {
          const Index top = i == j ? column : 0;
          target.map().col(column).tail(target.rows - top) +=
              static_cast<Scalar>(update == Update::add ? 1 : -1) *
              values.map().col(column).segment(top, target.rows - top);
        }
      }
    });
  }

 private:
  /// Tile (i, i) in bands of columns, each from the pack that holds its part of the diagonal.
  void lower_product(Index i, Panel<Scalar> values) const {
    constexpr Index band = uses_blas ? height : 2 * tile_columns;
    const Panel<Scalar> strip = (*this)[i];
    for (Index first = 0; first < values.columns; first += band) {
      const Index top = first - first % product_lanes<Scalar>;
      const Index width = std::min(band, values.columns - first);
      multiply_by_transpose(strip.middle_rows(top, strip.rows - top),
                            strip.middle_rows(first, width), Update::assign,
                            values.block(top, first, strip.rows - top, width));
    }
  }

  Index rows_ = 0;
  Index columns_ = 0;
  PanelBuffer<Scalar> buffer_;
  Panel<Scalar> room_;
};

}  // namespace ravine::detail
