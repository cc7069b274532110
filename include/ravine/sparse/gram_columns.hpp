#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include <ravine/sparse/block_matrix.hpp>

namespace ravine::detail {

/// The entries that must follow a matrix's values, since `GramColumns` reads whole registers.
inline constexpr Index spare_entries = 16;

/// Eigen has one too, but GCC finds that it has no effect, and drops the calls.
EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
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
    stride_ = own_.size < lanes ? std::bit_ceil(static_cast<unsigned>(own_.size))
                                : round_up(own_.size, lanes);
    std::fill_n(sums(), stride_ * rows_, Scalar{0});
  }

  /// Adds `sign` times A'A. `places` lists the cells of A in the node's columns.
  void add(Scalar sign, BlockMatrix<Scalar> a, std::span<const CellPlace> places) {
    for (Index column = 0; column < stride_; column += most_packs * lanes) {
      add_widest<most_packs * lanes>(sign, a, places, column);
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
  static constexpr int lanes = Pack<Scalar>::size;
  static constexpr int most_packs = block_count(9, lanes);

  Scalar* sums() { return sums_.shape(stride_, rows_, stride_).data; }

  /// Picks the kernel for the columns from `column` on.
  template <int Width>
  void add_widest(Scalar sign, BlockMatrix<Scalar> a, std::span<const CellPlace> places,
                  Index column) {
    constexpr int narrower = Width > lanes ? Width - lanes : Width / 2;
    if constexpr (narrower > 0) {
      if (stride_ - column <= narrower) {
        return add_widest<narrower>(sign, a, places, column);
      }
    }
    add_all<Width>(sign, a, places, column);
  }

  template <int Width>
  EIGEN_DONT_INLINE void add_all(Scalar sign, BlockMatrix<Scalar> a,
                                 std::span<const CellPlace> places, Index column) {
    constexpr std::size_t ahead = 4;
    Scalar* const target = sums() + column;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (i + 2 * ahead < places.size()) {
        prefetch(&a.pattern[places[i + 2 * ahead].group]);
        prefetch_group(a, places[i + ahead].group);
      }
      const Panel<const Scalar> rows = a.pattern.panel(places[i].group, a.values);
      const std::span<const Range> cells = a.pattern.cells(places[i].group);
      const Index offset = places[i].offset + column;
      Index k = 0;
      for (; k + 3 <= rows.columns; k += 3) {
        add_rows<Width, 3>(sign, rows.column(k), rows.stride, offset, cells, target);
      }
      if (k + 2 == rows.columns) {
        add_rows<Width, 2>(sign, rows.column(k), rows.stride, offset, cells, target);
      } else if (k + 1 == rows.columns) {
        add_rows<Width, 1>(sign, rows.column(k), rows.stride, offset, cells, target);
      }
    }
  }

  /// A column's groups lie far apart, so the processor would not foresee them.
  static EIGEN_ALWAYS_INLINE void prefetch_group(BlockMatrix<Scalar> a, int group) {
    constexpr Index line = 64 / sizeof(Scalar);
    const Panel<const Scalar> rows = a.pattern.panel(group, a.values);
    prefetch(a.pattern.cells(group).data());
    for (Index i = 0; i < std::min(rows.rows * rows.columns + spare_entries, 32 * line);
         i += line) {
      prefetch(rows.data + i);
    }
  }

  /// Adds the products of `Depth` rows of A, which lie `step` apart, with their entries at
  /// `offset`.
  template <int Width, int Depth>
  EIGEN_ALWAYS_INLINE void add_rows(Scalar sign, const Scalar* rows, Index step, Index offset,
                                    std::span<const Range> cells, Scalar* target) const {
    constexpr int size =
        Stretch<Scalar, std::min(Width, lanes)>::exists ? std::min(Width, lanes) : 1;
    using S = Stretch<Scalar, size>;
    decltype(S::splat(0)) own[Depth][Width / size];
    RAVINE_UNROLL for (int k = 0; k < Depth; ++k) {
      RAVINE_UNROLL for (int p = 0; p < Width / size; ++p) {
        own[k][p] =
            Eigen::internal::pmul(S::splat(sign), S::load(rows + k * step + offset + p * size));
      }
    }
    const Index stride = stride_;
    for (const Range cell : cells) {
      const Scalar* const end = rows + cell.size;
      if (cell.first >= own_.first) {
        for (Scalar* sums = target + where_[cell.first] * stride; rows < end;
             ++rows, sums += stride) {
          decltype(S::splat(0)) left[Depth];
          RAVINE_UNROLL for (int k = 0; k < Depth; ++k) { left[k] = S::splat(rows[k * step]); }
          RAVINE_UNROLL for (int p = 0; p < Width / size; ++p) {
            auto sum = S::load(sums + p * size);
            RAVINE_UNROLL for (int k = 0; k < Depth; ++k) {
              sum = Eigen::internal::pmadd(own[k][p], left[k], sum);
            }
            Eigen::internal::pstoreu(sums + p * size, sum);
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
