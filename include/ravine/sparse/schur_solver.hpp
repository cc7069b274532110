#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string_view>
#include <vector>

#include <ravine/core/parallel.hpp>
#include <ravine/sparse/elimination_plan.hpp>
#include <ravine/sparse/gram_columns.hpp>
#include <ravine/sparse/independent_factor.hpp>
#include <ravine/step/linear_system.hpp>

namespace ravine::detail {

/// Factors J'J + diag(d) for one pattern of J: first the independent nodes, and then their Schur
/// complement. Vectors are in the plan's order. An infinite d takes that variable out.
///
/// Each node's rows are summed by one task in a fixed order, so threads do not change the bits.
/// J'J itself is not kept: most points see one factorisation only.
template <Real Scalar>
class SchurSolver {
 public:
  SchurSolver(const BlockPattern& jacobian, const SystemSettings& settings)
      : plan_(jacobian, static_cast<int>(settings.parameters), settings.memory_limit),
        jacobian_cells_(cells_by_column(plan_.jacobian, size())),
        independent_cells_(cells_by_column(plan_.independent, size())),
        reduced_(plan_.reduced.entries()),
        reduced_factor_(plan_.fronts, size(), settings.context.threads),
        threads_(settings.context.threads) {
    resize_padded(independent_, plan_.independent.entries());
  }

  [[nodiscard]] const EliminationPlan<Scalar>& plan() const { return plan_; }
  [[nodiscard]] const Vector<Scalar>& damping() const { return damping_; }

  [[nodiscard]] std::string_view method() const {
    return plan_.independent.size() == 0 ? "sparse Cholesky"
           : plan_.reduced.size() == 0   ? "block-diagonal Cholesky"
                                         : "Schur complement";
  }

  bool factor(const Scalar* jacobian, const Vector<Scalar>& damping) {
    damping_ = damping;
    holds_ = damping.maxCoeff() == infinity<Scalar>;
    const BlockMatrix<Scalar> rows{plan_.jacobian, jacobian};
    std::atomic<bool> positive = true;
    for_each_node(plan_.independent, [&](int node, GramColumns<Scalar>& sums) {
      const Panel<Scalar> own = assemble(rows, plan_.independent, node, sums, independent_.data());
      if (!factor_columns(0, own.columns, own)) {
        positive = false;
      }
    });
    if (!positive) {
      return false;
    }
    for_each_node(plan_.reduced, [&](int node, GramColumns<Scalar>& sums) {
      assemble(rows, plan_.reduced, node, sums, reduced_.data());
    });
    return reduced_factor_.factor({plan_.reduced, reduced_.data()});
  }

  void solve_in_place(Vector<Scalar>& b) {
    for (Index j = 0; holds_ && j < b.size(); ++j) {
      b[j] = is_held(j) ? 0 : b[j];
    }
    eliminate_independent(independent(), b.data());
    reduced_factor_.solve_in_place(b.data());
    recover_independent(independent(), b.data());
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(plan_.parameters.size()); }
  [[nodiscard]] bool is_held(Index j) const { return std::isinf(damping_[j]); }

  [[nodiscard]] BlockMatrix<Scalar> independent() const {
    return {plan_.independent, independent_.data()};
  }

  /// Calls `work(node, sums)` across the threads.
  template <std::invocable<int, GramColumns<Scalar>&> Work>
  void for_each_node(const BlockPattern& nodes, Work work) {
    constexpr int most_tasks = 64;
    const int tasks = std::min(most_tasks, nodes.size());
    const int workers =
        worker_count(threads_, tasks, 20 * static_cast<double>(plan_.jacobian.entries()));
    sums_.resize(std::max<std::size_t>(workers, sums_.size()));
    parallel_for(workers, tasks, [&](Index task, int worker) {
      const Index end = (task + 1) * nodes.size() / tasks;
      for (Index node = task * nodes.size() / tasks; node < end; ++node) {
        work(static_cast<int>(node), sums_[worker]);
      }
    });
  }

  /// Fills a node's panel: J'J and the damping, less what the independent nodes take from it.
  Panel<Scalar> assemble(BlockMatrix<Scalar> jacobian, const BlockPattern& nodes, int node,
                         GramColumns<Scalar>& sums, Scalar* values) const {
    const Panel<Scalar> target = nodes.panel(node, values);
    const Range own = nodes.cells(node).front();
    sums.begin(nodes.cells(node), size());
    sums.add(1, jacobian, jacobian_cells_[own.first]);
    if (own.first >= plan_.independent.rows()) {
      sums.add(-1, independent(), independent_cells_[own.first]);
    }
    sums.copy_to(target);
    if (holds_) {
      clear_held(nodes.cells(node), target);
    }
    for (int j = 0; j < own.size; ++j) {
      target(j, j) += is_held(own.first + j) ? 1 : damping_[own.first + j];
    }
    return target;
  }

  void clear_held(std::span<const Range> cells, Panel<Scalar> target) const {
    for (int j = 0; j < target.columns; ++j) {
      const bool whole = is_held(cells.front().first + j);
      Scalar* entry = target.column(j);
      for (const Range cell : cells) {
        for (int i = cell.first; i < cell.first + cell.size; ++i, ++entry) {
          *entry = whole || is_held(i) ? 0 : *entry;
        }
      }
    }
  }

  EliminationPlan<Scalar> plan_;
  Lists<CellPlace> jacobian_cells_, independent_cells_;
  Vector<Scalar> independent_, reduced_;
  Multifrontal<Scalar> reduced_factor_;
  Vector<Scalar> damping_;
  std::vector<GramColumns<Scalar>> sums_;  ///< One for each worker.
  int threads_;
  bool holds_ = false;
};

}  // namespace ravine::detail
