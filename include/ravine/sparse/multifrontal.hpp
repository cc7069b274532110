#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include <ravine/core/cholesky.hpp>
#include <ravine/core/parallel.hpp>
#include <ravine/sparse/block_matrix.hpp>
#include <ravine/sparse/sparse_factor.hpp>

namespace ravine::detail {

/// The multifrontal Cholesky factorisation (Duff and Reid 1983). Each supernode sums its entries
/// and its children's updates in a dense front, factors its own columns there, and passes the Schur
/// complement to its parent.
///
/// Threads take whole branches of the tree, and then share each large front above them. Updates are
/// added in one order either way, so the bits stay the same.
template <Real Scalar>
class Multifrontal {
 public:
  /// The scalars in the factor, and in the fronts that are open at once.
  static double entries(const FrontTree& tree) {
    double total = 0;
    for (const Front& front : tree.fronts) {
      total += static_cast<double>(SparseFactor<Scalar>::entries(front));
    }
    for (const Front& front : largest_by_slot(tree)) {
      total += 1.0 * front.size * front.size;
    }
    return total;
  }

  Multifrontal(const FrontTree& tree, int positions, int threads)
      : tree_(tree), factor_(tree, positions), threads_(threads) {
    choose_branches();
    const std::vector<Front> largest = largest_by_slot(tree);
    for (Worker& worker : workers_) {
      worker.slots.resize(largest.size());
    }
    for (const Front& front : largest) {
      workers_[0].square(front);
    }
  }

  /// False if a pivot is not positive and finite.
  bool factor(BlockMatrix<Scalar> matrix) {
    std::atomic<bool> positive = true;
    const auto workers = static_cast<int>(workers_.size());
    parallel_for(workers, std::ssize(branches_), [&](Index task, int number) {
      Branch& branch = branches_[task];
      Worker& worker = workers_[number];
      const Front& top = tree_.fronts[branch.top];
      if (sweep(matrix, branch.top + 1 - top.subtree, branch.top, worker) &&
          eliminate(matrix, branch.top, worker)) {
        branch.update = worker.update(top).map();
      } else {
        positive = false;
      }
    });
    int done = 0;
    for (Branch& branch : branches_) {
      const int first = branch.top + 1 - tree_.fronts[branch.top].subtree;
      if (!positive || !sweep(matrix, done, first, workers_[0])) {
        return false;
      }
      pass_up(branch.top, panel(branch.update), workers_[0]);
      done = branch.top + 1;
    }
    return sweep(matrix, done, tree_.size(), workers_[0]);
  }

  void solve_in_place(Scalar* b) { factor_.solve_in_place(b); }

 private:
  struct Worker {
    std::vector<PanelBuffer<Scalar>> slots;
    Cholesky<Scalar> cholesky;

    Panel<Scalar> square(const Front& front) {
      return slots[front.slot].shape(round_up(front.size, product_lanes<Scalar>), front.size);
    }

    Panel<Scalar> update(const Front& front) {
      return square(front).block(front.columns, front.columns, front.below(), front.below());
    }
  };

  struct Branch {
    int top;
    Matrix<Scalar> update;
  };

  static std::vector<Front> largest_by_slot(const FrontTree& tree) {
    std::vector<Front> largest;
    for (const Front& front : tree.fronts) {
      largest.resize(std::max<std::size_t>(largest.size(), front.slot + 1));
      largest[front.slot] = front.size > largest[front.slot].size ? front : largest[front.slot];
    }
    return largest;
  }

  /// The largest subtrees that are still a small part of one thread's work.
  void choose_branches() {
    constexpr double flops_per_entry = 20;  // What moving an entry of a front costs.
    std::vector<double> work(tree_.size() + 1);
    for (int i = 0; i < tree_.size(); ++i) {
      const Front& front = tree_.fronts[i];
      work[i] += front.flops() + flops_per_entry * front.size * front.size;
      work[front.parent] += work[i];
    }
    const int workers = worker_count(threads_, tree_.size(), work.back() / 8);
    const double most = work.back() / (4 * workers);
    for (int i = 0; workers > 1 && i < tree_.size(); ++i) {
      if (work[i] <= most && work[i] > most / 32 && work[tree_.fronts[i].parent] > most) {
        branches_.push_back({i, {}});
      }
    }
    workers_.resize(workers);
  }

  bool sweep(BlockMatrix<Scalar> matrix, int first, int end, Worker& worker) {
    for (int i = first; i < end; ++i) {
      if (!eliminate(matrix, i, worker)) {
        return false;
      }
      pass_up(i, worker.update(tree_.fronts[i]), worker);
    }
    return true;
  }

  /// Finishes a front whose children are done.
  bool eliminate(BlockMatrix<Scalar> matrix, int i, Worker& worker) {
    const Front& front = tree_.fronts[i];
    const Panel<Scalar> square = worker.square(front);
    if (front.subtree == 1) {
      clear_front(square);
    }
    add_entries(matrix, front, square);
    const bool large = front.columns > 48 && front.size > 400;
    if (!(large ? worker.cholesky.eliminate(square.middle_rows(0, front.size), front.columns,
                                            threads_)
                : eliminate_in_place(front.columns, square))) {
      return false;
    }
    factor_.keep(i, square);
    return true;
  }

  void add_entries(BlockMatrix<Scalar> matrix, const Front& front, Panel<Scalar> square) const {
    const int* place = &tree_.cell_places()[matrix.pattern[front.first_node].first_cell];
    for (int node = front.first_node; node < front.first_node + front.node_count; ++node) {
      const int column = *place;
      matrix.for_each_cell(node, [&](int /*first*/, Panel<const Scalar> cell) {
        const Panel<Scalar> target = square.block(*place++, column, cell.rows, cell.columns);
        for (Index j = 0; j < cell.columns; ++j) {
          for (Index i = 0; i < cell.rows; ++i) {
            target(i, j) += cell(i, j);
          }
        }
      });
    }
  }

  void pass_up(int i, Input<Scalar> update, Worker& worker) const {
    const Front& front = tree_.fronts[i];
    if (front.parent < tree_.size()) {
      const Panel<Scalar> parent = worker.square(tree_.fronts[front.parent]);
      if (tree_.is_first_child(i)) {
        clear_front(parent);
      }
      add_to_front(update, tree_.places(front), parent);
    }
  }

  const FrontTree& tree_;
  SparseFactor<Scalar> factor_;
  int threads_;
  std::vector<Worker> workers_;
  std::vector<Branch> branches_;
};

}  // namespace ravine::detail
