#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include <ravine/core/parallel.hpp>
#include <ravine/core/types.hpp>
#include <ravine/search/cursor.hpp>
#include <ravine/search/large_buffers.hpp>

namespace ravine::detail {

/// Threaded passes over vectors of one length, whose sums have the same bits on any thread count.
template <Real Scalar>
class Sweep {
 public:
  static constexpr Index task_rows = 8192;

  /// `width` is the most sums that a pass will take.
  void resize(Index rows, Index width, int threads) {
    rows_ = rows;
    threads_ = threads;
    sums_.resize(width, tasks());
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index tasks() const { return std::max<Index>(1, block_count(rows_, task_rows)); }

  /// Calls `work(first, end, sums)` on ranges of rows, and totals the `width` sums that it leaves.
  /// `vectors` is roughly how many the pass reads.
  template <std::invocable<Index, Index, Scalar*> Work>
  Scalar* ranges(Index width, Index vectors, Work work) {
    if (rows_ <= task_rows) {
      work(0, rows_, sums_.data());
      return sums_.data();
    }
    const int workers = worker_count(threads_, tasks(), 8 * static_cast<double>(rows_ * vectors));
    parallel_for(workers, tasks(), [&](Index task, int /*worker*/) {
      work(task * task_rows, std::min(rows_, (task + 1) * task_rows), &sums_(0, task));
    });
    for (Index task = 1; task < tasks(); ++task) {
      sums_.col(0).head(width) += sums_.col(task).head(width);
    }
    return sums_.data();
  }

  /// Calls `body(cursor)` at every row, and totals the arrays of `Width` terms that it returns.
  template <std::size_t Width, Object Body>
  EIGEN_ALWAYS_INLINE std::array<Scalar, Width> sum(const Body& body) {
    return rows_ <= task_rows ? sum_lanes<Scalar, Width>(0, rows_, body) : sum_tasks<Width>(body);
  }

 private:
  /// Apart, and with a copy of the body, so that a short pass keeps its own in registers.
  template <std::size_t Width, Object Body>
  EIGEN_DONT_INLINE std::array<Scalar, Width> sum_tasks(Body body) {
    const Scalar* const sums = ranges(Width, 4, [&](Index first, Index end, Scalar* part) {
      std::copy_n(sum_lanes<Scalar, Width>(first, end, Body(body)).data(), Width, part);
    });
    std::array<Scalar, Width> totals;
    std::copy_n(sums, Width, totals.data());
    return totals;
  }

  Matrix<Scalar> sums_;  // One column a task.
  Index rows_ = 0;
  int threads_ = 0;
};

}  // namespace ravine::detail
