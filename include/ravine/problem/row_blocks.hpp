#pragma once

#include <algorithm>
#include <concepts>

#include <ravine/core/parallel.hpp>
#include <ravine/problem/least_squares.hpp>

// How the rows of a least-squares problem are walked and shared among threads.

namespace ravine::detail {

/// Rows are handled in blocks of this many, which fit the cache and fix the order of every sum.
inline constexpr Index row_block = 256;

/// Calls `visit(first, count)` for each block of the rows from `begin` to before `end`.
template <std::invocable<Index, Index> Visit>
void for_each_row_block(Index begin, Index end, Visit visit) {
  for (Index first = begin; first < end; first += row_block) {
    visit(first, std::min(row_block, end - first));
  }
}

/// Runs of blocks, each for one worker to sum. They depend on the number of rows alone.
struct RowTasks {
  RowTasks(Index row_count, Index flops_per_row, int threads)
      : rows(row_count),
        task_rows(row_block * std::clamp<Index>(rows / (8 * row_block), 2, 8)),
        workers(worker_count(threads, count(),
                             static_cast<double>(flops_per_row) * static_cast<double>(rows))) {}

  [[nodiscard]] Index count() const { return block_count(rows, task_rows); }

  template <std::invocable<Index, Index> Visit>
  void for_each_block(Index task, Visit visit) const {
    for_each_row_block(task * task_rows, std::min(rows, (task + 1) * task_rows), visit);
  }

  Index rows;
  Index task_rows;
  int workers;
};

/// One worker's buffers for the blocks of a `RowBlockProblem`.
template <Real Scalar>
class RowBuffers {
 public:
  struct Rows {
    Vector<Scalar> r;
    Matrix<Scalar> jacobian;
  };

  /// It leaves what `linearize` returned alone.
  template <Point X, RowBlockProblem<X> Problem>
  Vector<Scalar>& residuals(const Problem& problem, const X& x, Index first, Index count) {
    Vector<Scalar>& r = residuals_[count < row_block];
    r.resize(count);
    problem.residual_rows(x, first, r);
    require_unresized(r, count, 1, "r");
    return r;
  }

  template <Point X, RowBlockProblem<X> Problem>
  Rows& linearize(const Problem& problem, const X& x, Index first, Index count) {
    Rows& rows = rows_[count < row_block];
    rows.r.resize(count);
    rows.jacobian.setZero(count, x.size());  // A problem may skip the entries that are zero.
    problem.linearize_rows(x, first, rows.r, rows.jacobian);
    require_unresized(rows.r, count, 1, "r");
    require_unresized(rows.jacobian, count, x.size(), "J");
    return rows;
  }

 private:
  // The short last block has buffers of its own, so that none is ever resized.
  Vector<Scalar> residuals_[2];
  Rows rows_[2];
};

}  // namespace ravine::detail
