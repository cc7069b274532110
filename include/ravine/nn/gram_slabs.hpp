#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <ravine/nn/dense_layer.hpp>
#include <ravine/nn/gram_layout.hpp>

namespace ravine::detail {

/// J'J of a network with one output, from the columns of J themselves. With narrow layers that
/// beats the blocks of a `GramPlan`, which are then many and small, and save next to nothing.
///
/// The sums are the upper triangle, in slabs of columns that are each a whole number of packs tall.
class GramSlabs {
 public:
  static constexpr Index width = 2 * tile_columns;

  /// J and its transpose must stay in the second-level cache.
  static constexpr Index max_weights = 448;

  GramSlabs(std::span<const DenseLayer> layers, Index lanes) : lanes_(lanes) {
    int deltas = 0;
    int inputs = 0;
    for (const DenseLayer& layer : layers) {
      for (int p = 0; p <= layer.inputs; ++p, ++inputs) {
        for (int i = 0; i < layer.outputs; ++i) {
          columns_.push_back({deltas + i, inputs});
        }
      }
      deltas += static_cast<int>(layer.outputs) + 1;
    }
    weights_ = std::ssize(columns_);
    columns_.resize(round_up(weights_, lanes), columns_.back());
    for_slabs([&](Index /*first*/, Index offset, Index rows, Index columns) {
      size_ = offset + rows * columns;
    });
  }

  /// For each column of J, a column of an `MlpPass`'s deltas and one of its values.
  [[nodiscard]] std::span<const Pair> columns() const { return columns_; }
  [[nodiscard]] Index size() const { return size_; }

  /// In the units of `GramLayout::cost`.
  [[nodiscard]] Index cost() const { return size_ + 2 * GramLayout::making * std::ssize(columns_); }

  /// Calls `work(first column, offset among the sums, rows, columns)` for each slab.
  template <std::invocable<Index, Index, Index, Index> Work>
  void for_slabs(Work work) const {
    for (Index first = 0, offset = 0; first < weights_; first += width) {
      const Index columns = std::min(width, weights_ - first);
      const Index rows = round_up(first + columns, lanes_);
      work(first, offset, rows, columns);
      offset += rows * columns;
    }
  }

  /// Fills the lower triangle of J'J from the sums.
  template <Real Scalar>
  void unpack(const double* sums, Panel<Scalar> gram) const {
    for_slabs([&](Index first, Index offset, Index rows, Index columns) {
      for (Index j = 0; j < first + columns; ++j) {
        for (Index i = std::max<Index>(j - first, 0); i < columns; ++i) {
          gram(first + i, j) = static_cast<Scalar>(sums[offset + i * rows + j]);
        }
      }
    });
  }

 private:
  Index lanes_;
  Index weights_ = 0;
  Index size_ = 0;
  std::vector<Pair> columns_;
};

}  // namespace ravine::detail
