#pragma once

#include <algorithm>
#include <concepts>
#include <vector>

#include <ravine/core/context.hpp>
#include <ravine/core/product.hpp>
#include <ravine/problem/row_blocks.hpp>

namespace ravine::detail {

/// Adds the upper triangle of a'a, and some entries below it, to c.
template <Real Scalar>
void add_gram(Input<Scalar> a, TransposedFactor<Scalar>& transposed, Panel<Scalar> c) {
  const Index n = a.columns;
  // Narrow slices waste less below the diagonal, and wide ones make for better tiles.
  const bool wide = n >= 48;
  const Index slice = uses_blas ? 64 : wide ? 2 * tile_columns : dot_tile;
  transposed.set(a, n / 2);
  for (Index j = 0; j < n; j += slice) {
    const Index width = std::min(slice, n - j);
    const Index height = std::min(n, round_up(j + width, wide ? widest_lanes<Scalar>() : 1));
    transposed.multiply(a.middle_columns(j, width), Update::add, c.block(0, j, height, width));
  }
}

/// One worker's share of the normal equations, with J'J in the upper triangle.
template <Real Scalar>
class RowSums : public NormalEquations<Scalar> {
 public:
  /// Leaves the cost to the caller.
  void add(Input<Scalar> jacobian, Input<Scalar> r, Products products = Products::full) {
    if (products == Products::single) {
      add_in_float(jacobian);
    } else {
      add_gram(jacobian, transposed_, panel(this->matrix));
    }
    inner_tiles(jacobian, r, Update::add, panel(this->gradient));
  }

 private:
  /// Columns are brought to unit length first, so that no units can exceed float's range.
  void add_in_float(Input<Scalar> jacobian) {
    const Index n = jacobian.columns;
    const Panel<float> units = units_.shape(jacobian.rows, round_up(n, widest_lanes<float>()));
    norms_.resize(n);
    for (Index j = 0; j < n; ++j) {
      norms_[j] = jacobian.map().col(j).norm();
      units.map().col(j) =
          (jacobian.map().col(j) * (norms_[j] > 0 ? 1 / norms_[j] : 0)).template cast<float>();
    }
    units.map().rightCols(units.columns - n).setZero();
    cosines_.setZero(units.columns, units.columns);
    add_gram<float>(units, transposed_units_, panel(cosines_));
    for (Index j = 0; j < n; ++j) {
      this->matrix.col(j).head(j + 1) +=
          norms_[j] *
          norms_.head(j + 1).cwiseProduct(cosines_.col(j).head(j + 1).template cast<Scalar>());
    }
  }

  TransposedFactor<Scalar> transposed_;
  TransposedFactor<float> transposed_units_;
  PanelBuffer<float> units_;
  Matrix<float> cosines_;
  Vector<Scalar> norms_;
};

/// The work of adding one row of n entries to the normal equations.
constexpr Index gram_flops(Index n) { return (n + 20) * n; }

/// Sums the normal equations over all rows. `add(first, count, worker, sums)` adds one block.
template <Real Scalar, int Size, std::invocable<Index, Index, int, RowSums<Scalar>&> Add>
void sum_rows(const RowTasks& tasks, Workspace& workspace, Add add,
              NormalEquations<Scalar, Size>& out) {
  const Index n = out.gradient.size();
  auto& parts = workspace.get<std::vector<RowSums<Scalar>>>();
  parts.resize(tasks.workers);
  out.set_zero(n);
  parallel_reduce(
      tasks.workers, tasks.count(),
      [&](Index task, int worker) {
        parts[worker].set_zero(n);
        tasks.for_each_block(
            task, [&](Index first, Index count) { add(first, count, worker, parts[worker]); });
      },
      [&](Index /*task*/, int worker) { out += parts[worker]; });
  for (Index j = 0; j < n; ++j) {
    for (Index i = j + 1; i < n; ++i) {
      out.matrix(i, j) = out.matrix(j, i);
    }
  }
}

}  // namespace ravine::detail
