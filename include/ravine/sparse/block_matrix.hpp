#pragma once

#include <span>

#include <ravine/sparse/block_pattern.hpp>
#include <ravine/sparse/small_products.hpp>

namespace ravine::detail {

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

  /// out += A v.
  RAVINE_FLATTEN void add_product(const Scalar* v, Scalar* out) const {
    for (int group = 0; group < pattern.size(); ++group) {
      for_each_cell(group, [&](int first, Panel<const Scalar> cell) {
        add_dots<Scalar>(1, cell, v + first, out + pattern[group].first_row);
      });
    }
  }

  /// out += A' v. Unless `squares` is null, it gains the squared norms of the columns.
  RAVINE_FLATTEN void add_transposed_product(const Scalar* v, Scalar* out, Scalar* squares) const {
    for (int group = 0; group < pattern.size(); ++group) {
      for_each_cell(group, [&](int first, Panel<const Scalar> cell) {
        add_columns<Scalar>(1, cell, v + pattern[group].first_row, 1, out + first);
        if (squares != nullptr) {
          add_squares(cell, squares + first);
        }
      });
    }
  }
};

}  // namespace ravine::detail
