#pragma once

#include <limits>
#include <span>
#include <vector>

#include <ravine/core/panel.hpp>
#include <ravine/sparse/lists.hpp>

namespace ravine::detail {

/// Rows and columns are numbered in `int`, as in Eigen's sparse matrices.
inline constexpr Index largest_sparse_size = std::numeric_limits<int>::max() - 2;

/// Consecutive columns.
struct Range {
  int first = 0;
  int size = 0;
};

/// Where a matrix has entries. Its rows come in groups, and each group is dense on a list of ranges
/// of columns, its cells. The values lie elsewhere: row by row, and within a row cell by cell.
class BlockPattern {
 public:
  struct Group {
    Index start = 0;  ///< The place of its first value.
    int first_row = 0;
    int rows = 0;
    int width = 0;  ///< The entries in each row.
    int cell_count = 0;
    Index first_cell = 0;
  };

  void reserve_like(const BlockPattern& other) {
    cells_.reserve(other.cells_.size());
    groups_.reserve(other.groups_.size());
  }

  /// Adds a cell to the group that the next `close` ends.
  void push(Range cell) {
    cells_.push_back(cell);
    ++next_.cell_count;
    next_.width += cell.size;
  }

  void close(int rows) {
    next_.rows = rows;
    groups_.push_back(next_);
    next_ = {next_.start + Index{rows} * next_.width,
             next_.first_row + rows,
             0,
             0,
             0,
             std::ssize(cells_)};
  }

  [[nodiscard]] int size() const { return static_cast<int>(groups_.size()); }
  [[nodiscard]] int rows() const { return next_.first_row; }
  [[nodiscard]] Index entries() const { return next_.start; }
  [[nodiscard]] const Group& operator[](int group) const { return groups_[group]; }
  [[nodiscard]] std::span<const Range> cells(int group) const {
    return std::span(cells_).subspan(groups_[group].first_cell, groups_[group].cell_count);
  }

  /// A group's values, transposed: each column of the panel is one row of the matrix.
  template <Object Entry>
  [[nodiscard]] Panel<Entry> panel(int group, Entry* values) const {
    const Group& shape = groups_[group];
    return {values + shape.start, shape.width, shape.rows, shape.width};
  }

 private:
  std::vector<Range> cells_;
  std::vector<Group> groups_;
  Group next_;
};

/// One cell of a pattern: its group, and the entries that come before it in a row.
struct CellPlace {
  int group = 0;
  int offset = 0;
};

/// For each of the columns, the cells that begin there.
inline Lists<CellPlace> cells_by_column(const BlockPattern& pattern, int columns) {
  return Lists<CellPlace>::collect(columns, [&](auto put) {
    for (int group = 0; group < pattern.size(); ++group) {
      int offset = 0;
      for (const Range cell : pattern.cells(group)) {
        put(cell.first, {group, offset});
        offset += cell.size;
      }
    }
  });
}

}  // namespace ravine::detail
