#pragma once

#include <algorithm>
#include <array>

#include <ravine/sparse/block_pattern.hpp>
#include <ravine/sparse/small_products.hpp>

namespace ravine::detail {

/// Asks for the first few cache lines of some items. Eigen's has no effect as GCC sees it, and is
/// dropped.
template <Object Item>
EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const Item* items,
                                  [[maybe_unused]] Index count) {
#ifdef __GNUC__
  constexpr Index line = 64 / sizeof(Item);
  for (Index i = 0; i < std::min(count, 32 * line); i += line) {
    __builtin_prefetch(items + i);
  }
#endif
}

/// A view of a matrix A with a `BlockPattern`, and the products that the solver takes of it.
/// Two cells are either the same columns or have none in common.
template <Real Scalar>
struct BlockMatrix {
  const BlockPattern& pattern;
  const Scalar* values;

  /// Calls `visit(first column, transposed values)` for a group's cells, but for the first `skip`.
  template <std::invocable<int, Panel<const Scalar>> Visit>
  EIGEN_ALWAYS_INLINE void for_each_cell(int group, const Visit& visit, int skip = 0) const {
    const Panel<const Scalar> rows = pattern.panel(group, values);
    Index offset = 0;
    for (const Range cell : pattern.cells(group)) {
      if (skip-- <= 0) {
        visit(cell.first, rows.middle_rows(offset, cell.size));
      }
      offset += cell.size;
    }
  }

  /// For a sweep through the groups, which reads each in a way that the processor cannot foresee.
  EIGEN_ALWAYS_INLINE void prefetch_beyond(int group) const {
    const Index first = std::min(pattern[group].start + 512, pattern.entries());
    prefetch(values + first, std::min(Index{pattern[group].rows} * pattern[group].width,
                                      pattern.entries() - first));
  }

  /// out += sign G v, where G is a group without its first `skip` cells.
  EIGEN_ALWAYS_INLINE void add_group_product(int group, int skip, Scalar sign, const Scalar* v,
                                             Scalar* out) const {
    prefetch_beyond(group);
    by_threes(pattern[group].rows, [&]<int Rows>(Index row) RAVINE_INLINE_LAMBDA {
      DotSums<Scalar, Rows> sums;
      for_each_cell(
          group,
          [&](int first, Input<Scalar> cell)
              RAVINE_INLINE_LAMBDA { sums.add(cell.middle_columns(row, Rows), v + first); },
          skip);
      RAVINE_UNROLL for (int k = 0; k < Rows; ++k) { out[row + k] += sign * sums[k]; }
    });
  }

  /// out += sign G' v. Unless `squares` is null, it gains the squared norms of the columns.
  EIGEN_ALWAYS_INLINE void add_transposed_group_product(int group, int skip, Scalar sign,
                                                        const Scalar* v, Scalar* out,
                                                        Scalar* squares = nullptr) const {
    prefetch_beyond(group);
    by_threes(pattern[group].rows, [&]<int Rows>(Index row) RAVINE_INLINE_LAMBDA {
      std::array<Scalar, Rows> factors;
      RAVINE_UNROLL for (int k = 0; k < Rows; ++k) { factors[k] = sign * v[row + k]; }
      for_each_cell(
          group,
          [&](int first, Input<Scalar> cell) RAVINE_INLINE_LAMBDA {
            add_columns(cell.middle_columns(row, Rows), factors, out + first,
                        squares == nullptr ? nullptr : squares + first);
          },
          skip);
    });
  }

  /// out += A v.
  RAVINE_FLATTEN void add_product(const Scalar* v, Scalar* out) const {
    for (int group = 0; group < pattern.size(); ++group) {
      add_group_product(group, 0, 1, v, out + pattern[group].first_row);
    }
  }

  /// out += A' v, and the same for `squares`.
  RAVINE_FLATTEN void add_transposed_product(const Scalar* v, Scalar* out, Scalar* squares) const {
    for (int group = 0; group < pattern.size(); ++group) {
      add_transposed_group_product(group, 0, 1, v + pattern[group].first_row, out, squares);
    }
  }
};

}  // namespace ravine::detail
