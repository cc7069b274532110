#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <ravine/core/huge_pages.hpp>
#include <ravine/sparse/front.hpp>
#include <ravine/sparse/front_tree.hpp>

namespace ravine::detail {

/// A Cholesky factor L by supernodes, and the solves with it.
///
/// A column is kept in whole packs, from the one that holds its diagonal entry. That entry and
/// those above it are stored as zeros, and the diagonal's inverse lies apart.
template <Real Scalar>
class SparseFactor {
 public:
  /// The scalars that a front's columns take.
  static Index entries(const Front& front) {
    const Index packs = front.columns / P::size;
    const Index skipped = packs * (front.columns - (packs + 1) * P::size / 2) * P::size;
    return round_up(front.size, P::size) * front.columns - skipped;
  }

  SparseFactor(const FrontTree& tree, int positions) : tree_(tree), inverses_(positions) {
    Index total = 0;
    Index tallest = 0;
    for (const Front& front : tree.fronts) {
      starts_.push_back(total);
      total += entries(front);
      tallest = std::max(tallest, round_up(front.size, P::size));
    }
    values_ = storage_.shape(total + tallest, 1).data;
    ask_for_huge_pages(values_, total * sizeof(Scalar));
    part_ = values_ + total;
  }
  SparseFactor(const SparseFactor&) = delete;
  SparseFactor& operator=(const SparseFactor&) = delete;

  /// Takes the finished columns of front `number`.
  void keep(int number, Input<Scalar> done) {
    const Front& front = tree_.fronts[number];
    typename P::Lanes lanes;
    std::iota(lanes.begin(), lanes.end(), Scalar{0});
    const P lane = P::load(lanes.data());
    Scalar* column = values_ + starts_[number];
    for (Index j = 0; j < front.columns; ++j) {
      inverses_[front.first + j] = 1 / done(j, j);
      const Index top = pack_top<Scalar>(j);
      if_less(P(j - top), lane, P::load(&done(top, j)), P(0)).store(column);
      column += P::size;
      for (Index i = top + P::size; i < front.size; i += P::size, column += P::size) {
        P::load(&done(i, j)).store(column);
      }
    }
  }

  /// Replaces b, which is indexed by position, with the solution of L L' x = b.
  void solve_in_place(Scalar* b) {
    const Scalar* column = values_;
    for (const Front& front : tree_.fronts) {
      forward(front, column, b);
    }
    for (int i = tree_.size() - 1; i >= 0; --i) {
      backward(tree_.fronts[i], column, b);
    }
  }

 private:
  using P = Pack<Scalar>;

  /// Moves `column` past the front's columns.
  void forward(const Front& front, const Scalar*& column, Scalar* b) {
    Scalar* const part = part_;
    const Index height = round_up(front.size, P::size);
    std::fill_n(part, height, Scalar{0});
    for (Index j = 0; j < front.columns; ++j) {
      Scalar& own = b[front.first + j];
      own = (own - part[j]) * inverses_[front.first + j];
      const P factor = own;
      for (Index i = pack_top<Scalar>(j); i < height; i += P::size, column += P::size) {
        fma(factor, P::load(column), P::load(part + i)).store(part + i);
      }
    }
    for (Index i = front.columns; const int row : tree_.rows(front)) {
      b[row] -= part[i++];
    }
  }

  /// Moves `column` back before them.
  void backward(const Front& front, const Scalar*& column, Scalar* b) {
    Scalar* const part = part_;
    const Index height = round_up(front.size, P::size);
    std::fill_n(part, height, Scalar{0});
    for (Index i = front.columns; const int row : tree_.rows(front)) {
      part[i++] = b[row];
    }
    for (Index j = front.columns - 1; j >= 0; --j) {
      const Index top = pack_top<Scalar>(j);
      P even = 0;
      P odd = 0;
      for (Index i = height - P::size; i >= top; i -= P::size) {
        column -= P::size;
        even = fma(P::load(column), P::load(part + i), even);
        std::swap(even, odd);
      }
      Scalar& own = b[front.first + j];
      part[j] = own = (own - (even + odd).sum()) * inverses_[front.first + j];
    }
  }

  const FrontTree& tree_;
  Vector<Scalar> inverses_;
  std::vector<Index> starts_;
  PanelBuffer<Scalar> storage_;
  Scalar* values_;
  Scalar* part_;  ///< The rows of one front, during a solve.
};

}  // namespace ravine::detail
