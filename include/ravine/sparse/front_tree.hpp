#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <ravine/sparse/block_pattern.hpp>
#include <ravine/sparse/supernodes.hpp>

namespace ravine::detail {

/// A dense square on the rows that one supernode's columns reach: first its own, then later ones.
struct Front {
  int first_node = 0, node_count = 0;
  int first = 0;    ///< The position of its first column.
  int columns = 0;  ///< Those that it eliminates.
  int size = 0;
  int parent = 0;
  int subtree = 1;  ///< The fronts in its subtree, which ends with it.
  /// The buffer that holds it. A front is open from when its first child is done, and that one has
  /// the largest subtree, so few are open at a time.
  int slot = 0;
  Index first_row = 0;  ///< Where its later rows are listed.

  [[nodiscard]] int below() const { return size - columns; }
  [[nodiscard]] double flops() const {
    return 1.0 * columns * (1.0 * size * below() + 1.0 * columns * columns / 3);
  }
};

/// The fronts of a multifrontal factorisation in postorder, and where each entry goes in them.
class FrontTree {
 public:
  std::vector<Front> fronts;

  FrontTree() = default;

  /// `matrix` has a group for each node, in the supernodes' order, with its cells from the diagonal
  /// down.
  FrontTree(const Supernodes& supernodes, const BlockPattern& matrix)
      : fronts(supernodes.parents.size()) {
    Index rows = 0;
    for (int i = 0; i < size(); ++i) {
      Front& front = fronts[i];
      front.first_node = static_cast<int>(supernodes.nodes.start(i));
      front.node_count = static_cast<int>(supernodes.nodes[i].size());
      front.first = matrix.cells(front.first_node).front().first;
      const Range last = matrix.cells(front.first_node + front.node_count - 1).front();
      front.columns = last.first + last.size - front.first;
      front.size = front.columns + supernodes.below[i];
      front.parent = supernodes.parents[i];
      front.first_row = rows;
      rows += front.below();
      if (front.parent < size()) {
        fronts[front.parent].subtree += front.subtree;
      }
    }
    for (int i = size() - 1; i >= 0; --i) {
      if (fronts[i].parent < size()) {
        const int above = fronts[fronts[i].parent].slot;
        fronts[i].slot = is_first_child(i) ? above ^ 1 : (above | 1) + 1;
      }
    }
  }

  /// Lists the rows, which is left until the factor is known to fit.
  void place_entries(const BlockPattern& matrix, int positions) {
    const auto children = Lists<int>::collect(size() + 1, [&](auto put) {
      for (int i = 0; i < size(); ++i) {
        put(fronts[i].parent, i);
      }
    });
    list_rows(matrix, positions);
    places_.resize(rows_.size());
    std::vector<int> where(positions);
    for (int i = 0; i < size(); ++i) {
      const Front& front = fronts[i];
      std::iota(&where[front.first], &where[front.first] + front.columns, 0);
      for (int place = front.columns; const int row : rows(front)) {
        where[row] = place++;
      }
      for (const int child : children[i]) {
        std::ranges::transform(rows(fronts[child]), places_.begin() + fronts[child].first_row,
                               [&](int row) { return where[row]; });
      }
      for (int node = front.first_node; node < front.first_node + front.node_count; ++node) {
        for (const Range cell : matrix.cells(node)) {
          cell_places_.push_back(where[cell.first]);
        }
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(fronts.size()); }

  [[nodiscard]] bool is_first_child(int i) const {
    return i - fronts[i].subtree == fronts[i].parent - fronts[fronts[i].parent].subtree;
  }

  /// The positions of a front's later rows, in order.
  [[nodiscard]] std::span<const int> rows(const Front& front) const {
    return std::span(rows_).subspan(front.first_row, front.below());
  }

  /// The same rows, as its parent counts them.
  [[nodiscard]] const int* places(const Front& front) const {
    return places_.data() + front.first_row;
  }

  /// For each cell of the matrix, its first row in its node's front.
  [[nodiscard]] const std::vector<int>& cell_places() const { return cell_places_; }

 private:
  /// A node's rows are in the fronts from those of its earlier neighbours up to its own.
  void list_rows(const BlockPattern& matrix, int positions) {
    const auto reached_from = Lists<int>::collect(positions, [&](auto put) {
      for (int i = 0; i < size(); ++i) {
        for (int node = 0; node < fronts[i].node_count; ++node) {
          for (const Range cell : matrix.cells(fronts[i].first_node + node).subspan(1)) {
            put(cell.first, i);
          }
        }
      }
    });
    rows_.resize(fronts.empty() ? 0 : fronts.back().first_row);
    std::vector<int> filled(fronts.size());
    std::vector<int> last_met(fronts.size(), -1);
    for (int node = 0; node < matrix.size(); ++node) {
      const Range own = matrix.cells(node).front();
      for (int i : reached_from[own.first]) {
        for (; last_met[i] != node && fronts[i].first + fronts[i].columns <= own.first;
             i = fronts[i].parent) {
          last_met[i] = node;
          int* const end = rows_.data() + fronts[i].first_row + filled[i];
          std::iota(end, end + own.size, own.first);
          filled[i] += own.size;
        }
      }
    }
  }

  std::vector<int> rows_, places_, cell_places_;
};

}  // namespace ravine::detail
