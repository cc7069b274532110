#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include <ravine/core/dispatch.hpp>
#include <ravine/core/huge_pages.hpp>
#include <ravine/sparse/block_matrix.hpp>

namespace ravine::detail {

/// The entries that must follow a matrix's values, since `GramColumns` reads whole registers.
inline constexpr Index spare_entries = 16;

/// Makes room for a matrix's values. They are read in no order, so huge pages help.
template <Real Scalar>
void resize_padded(Vector<Scalar>& values, Index entries) {
  if (values.size() != entries + spare_entries) {
    values.resize(entries + spare_entries);
    ask_for_huge_pages(values.data(), values.size() * sizeof(Scalar));
    values.setZero();
  }
}

/// Sums one node's columns of products A'A, from their diagonal block down.
///
/// The node's few columns lie across registers, padded, while a loop runs down the rows. So the
/// code depends on the node's size alone, and cells of any size pass through it.
template <Real Scalar>
class alignas(64) GramColumns {
 public:
  /// Starts from zero. `cells` are the rows that can have entries; the first is the node itself.
  void begin(std::span<const Range> cells, int positions) {
    where_.resize(positions);
    own_ = cells.front();
    rows_ = 0;
    for (const Range cell : cells) {
      where_[cell.first] = rows_;
      rows_ += cell.size;
    }
    stride_ = own_.size <= narrow
                  ? std::bit_ceil(static_cast<unsigned>(own_.size))
                  : round_up(own_.size, wide_width(widest_lanes<Scalar>(), own_.size));
    std::fill_n(sums(), stride_ * rows_, Scalar{0});
  }

  /// Adds `sign` times A'A. `places` lists the cells of A in the node's columns.
  void add(Scalar sign, BlockMatrix<Scalar> a, std::span<const CellPlace> places) {
    if (stride_ == 1) {
      add_narrow<1>(sign, a, places);
    } else if (stride_ == 2) {
      add_narrow<2>(sign, a, places);
    } else if (stride_ == narrow) {
      add_narrow<narrow>(sign, a, places);
    } else {
      add_wide(sign, a, places);
    }
  }

  void copy_to(Panel<Scalar> target) {
    const Scalar* const source = sums();
    for (Index j = 0; j < target.columns; ++j) {
      for (Index i = 0; i < target.rows; ++i) {
        target(i, j) = source[i * stride_ + j];
      }
    }
  }

 private:
  static constexpr int narrow = 4;

  /// The columns that one pass takes of a wider node. Poses and cameras mostly have six or nine.
  static constexpr Index wide_width(Index lanes, int size) {
    return round_up(size <= round_up(6, lanes) ? 6 : 9, lanes);
  }

  Scalar* sums() { return sums_.shape(stride_, rows_, stride_).data; }

  template <int Width>
  RAVINE_FLATTEN void add_narrow(Scalar sign, BlockMatrix<Scalar> a,
                                 std::span<const CellPlace> places) {
    constexpr int lanes = std::min(Width, Pack<Scalar>::size);
    add_all<Stretch<Scalar, Stretch<Scalar, lanes>::exists ? lanes : 1>, Width>(sign, a, places, 0);
  }

  void add_wide(Scalar sign, BlockMatrix<Scalar> a, std::span<const CellPlace> places) {
    with_widest_pack<Scalar>([=, this]<AnyPack P>() {
      constexpr Index small = wide_width(P::size, 6);
      constexpr Index large = wide_width(P::size, 9);
      if (small < large && stride_ == small) {
        return add_all<P, small>(sign, a, places, 0);
      }
      for (Index column = 0; column < stride_; column += large) {
        add_all<P, large>(sign, a, places, column);
      }
    });
  }

  /// Adds to `Width` columns from `column` on, in packs of type P.
  template <Object P, int Width>
  EIGEN_ALWAYS_INLINE void add_all(Scalar sign, BlockMatrix<Scalar> a,
                                   std::span<const CellPlace> places, Index column) {
    constexpr std::size_t ahead = 6;
    Scalar* const target = sums() + column;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (i + 2 * ahead < places.size()) {
        prefetch(&a.pattern[places[i + 2 * ahead].group], 1);
        prefetch_group(a, places[i + ahead].group);
      }
      const Panel<const Scalar> rows = a.pattern.panel(places[i].group, a.values);
      const std::span<const Range> cells = a.pattern.cells(places[i].group);
      by_threes(rows.columns, [&]<int Depth>(Index k) RAVINE_INLINE_LAMBDA {
        add_rows<P, Width / P::size, Depth>(sign, rows.column(k), rows.stride,
                                            places[i].offset + column, cells, target);
      });
    }
  }

  /// A column's groups lie far apart, so the processor would not foresee them.
  static EIGEN_ALWAYS_INLINE void prefetch_group(BlockMatrix<Scalar> a, int group) {
    const Panel<const Scalar> rows = a.pattern.panel(group, a.values);
    prefetch(a.pattern.cells(group).data(), 1);
    prefetch(rows.data, rows.rows * rows.columns + spare_entries);
  }

  /// Adds the products of `Depth` rows of A, which lie `step` apart, with their entries at
  /// `offset`.
  template <Object P, int Packs, int Depth>
  EIGEN_ALWAYS_INLINE void add_rows(Scalar sign, const Scalar* rows, Index step, Index offset,
                                    std::span<const Range> cells, Scalar* target) const {
    P own[Depth][Packs];
    RAVINE_UNROLL for (int k = 0; k < Depth; ++k) {
      RAVINE_UNROLL for (int p = 0; p < Packs; ++p) {
        own[k][p] = P(sign) * P::load(rows + k * step + offset + p * P::size);
      }
    }
    const Index stride = stride_;
    const int first = own_.first;
    const int* const where = where_.data();
    for (const Range cell : cells) {
      const Scalar* const end = rows + cell.size;
      if (cell.first >= first) {
        for (Scalar* sums = target + where[cell.first] * stride; rows < end;
             ++rows, sums += stride) {
          P left[Depth];
          RAVINE_UNROLL for (int k = 0; k < Depth; ++k) { left[k] = P(rows[k * step]); }
          RAVINE_UNROLL for (int p = 0; p < Packs; ++p) {
            P sum = P::load(sums + p * P::size);
            RAVINE_UNROLL for (int k = 0; k < Depth; ++k) { sum = fma(own[k][p], left[k], sum); }
            sum.store(sums + p * P::size);
          }
        }
      }
      rows = end;
    }
  }

  std::vector<int> where_;  ///< For a position that begins a cell, its row in the sums.
  PanelBuffer<Scalar> sums_;
  Range own_;
  int rows_ = 0;
  Index stride_ = 0;
};

}  // namespace ravine::detail
