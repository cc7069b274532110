#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <ravine/problem/least_squares.hpp>
#include <ravine/sparse/block_pattern.hpp>
#include <ravine/sparse/reweighting.hpp>

#include <Eigen/SparseCore>

namespace ravine {
namespace detail {

template <class Problem, class X, int Order>
concept FillsSparse = requires(const Problem& problem, const X& x, Vector<typename X::Scalar>& r,
                               Eigen::SparseMatrix<typename X::Scalar, Order>& jacobian) {
  problem.linearize(x, r, jacobian);
};

}  // namespace detail

/// Gives all the residuals, and the Jacobian as an `Eigen::SparseMatrix` in either storage order.
/// J arrives sized and without entries, and must get the same entries at every point.
template <class Problem, class X>
concept SparseProblem =
    ResidualProblem<Problem, X> && (detail::FillsSparse<Problem, X, Eigen::ColMajor> ||
                                    detail::FillsSparse<Problem, X, Eigen::RowMajor>);

namespace detail {

/// Presents a `SparseProblem` to a `SparseSystem`, with a loss on each residual.
template <Point X, SparseProblem<X> Problem, Loss Kind>
class JacobianSource {
 public:
  using Scalar = typename X::Scalar;
  static constexpr bool loss_by_row = true;

  JacobianSource(const Problem& problem, Kind loss, Index parameters)
      : problem_(problem), loss_(loss) {
    require(std::max(residual_count(), parameters) <= largest_sparse_size,
            "a sparse Jacobian has at most ", largest_sparse_size, " rows and columns");
    jacobian_.resize(residual_count(), parameters);
  }

  [[nodiscard]] Index residual_count() const { return problem_.residual_count(); }
  [[nodiscard]] const BlockPattern& pattern() const { return pattern_; }
  [[nodiscard]] static bool has_loss() { return !std::same_as<Kind, NoLoss>; }

  Scalar cost(const X& x, Vector<Scalar>& r) const {
    residuals(problem_, x, r);
    return cost_of(r);
  }

  template <std::invocable Room>
  Scalar linearize(const X& x, Vector<Scalar>& r, LossCurvature* curvatures, Room room) {
    const bool first = pattern_.size() == 0;
    jacobian_.setZero();
    if (!first) {
      jacobian_.reserve(counts_);  // Makes `insert` cheap.
    }
    problem_.linearize(x, r, jacobian_);
    require_unresized(r, residual_count(), 1, "r");
    require(jacobian_.rows() == r.size() && jacobian_.cols() == x.size(),
            "the problem resized J to ", jacobian_.rows(), " x ", jacobian_.cols(),
            "; it must stay ", r.size(), " x ", x.size());
    if (first) {
      learn_pattern();
    }
    copy_values(room());
    for (Index i = 0; has_loss() && i < r.size(); ++i) {
      curvatures[i] = LossCurvature::of(loss_, r[i] * r[i]);
    }
    return cost_of(r);
  }

 private:
  static constexpr bool by_rows = !FillsSparse<Problem, X, Eigen::ColMajor>;
  using Jacobian = Eigen::SparseMatrix<Scalar, by_rows ? Eigen::RowMajor : Eigen::ColMajor>;

  [[nodiscard]] Scalar cost_of(const Vector<Scalar>& r) const {
    // Blocks keep the rounding of a long sum small.
    constexpr Index block = 512;
    double cost = 0;
    for (Index first = 0; first < r.size(); first += block) {
      cost += cost_under(loss_, r.segment(first, std::min(block, r.size() - first)));
    }
    return static_cast<Scalar>(cost);
  }

  /// The places across one of J's rows or columns, as it is stored, at which that has entries.
  [[nodiscard]] std::span<const int> stored(int outer) const {
    const int first = jacobian_.outerIndexPtr()[outer];
    const int count = jacobian_.isCompressed() ? jacobian_.outerIndexPtr()[outer + 1] - first
                                               : jacobian_.innerNonZeroPtr()[outer];
    return {jacobian_.innerIndexPtr() + first, static_cast<std::size_t>(count)};
  }

  static std::string name_entry(int outer, int inner) {
    return join("row ", by_rows ? outer : inner, ", column ", by_rows ? inner : outer);
  }

  void learn_pattern() {
    const auto rows = static_cast<int>(jacobian_.rows());
    known_.reserve(jacobian_.outerSize(), jacobian_.nonZeros());
    for (int outer = 0; outer < jacobian_.outerSize(); ++outer) {
      for (const int inner : stored(outer)) {
        if (inner < 0 || inner >= jacobian_.innerSize()) {
          refuse("J has an entry at ", name_entry(outer, inner), ", which is out of range: J is ",
                 rows, " x ", jacobian_.cols());
        }
        known_.push(inner);
      }
      known_.close();
      counts_.push_back(static_cast<int>(stored(outer).size()));
    }
    if constexpr (by_rows) {
      find_blocks(known_);
    } else {
      const auto columns = Lists<int>::collect(rows, [&](auto put) {
        for (int j = 0; j < known_.size(); ++j) {
          std::ranges::for_each(known_[j], [&](int i) { put(i, j); });
        }
      });
      std::vector<int> filled(rows);
      places_.reserve(known_.items().size());
      for (const int i : known_.items()) {
        places_.push_back(static_cast<int>(columns.start(i)) + filled[i]++);
      }
      find_blocks(columns);
    }
  }

  /// A block is neighbouring rows with the same columns, and a run of those columns.
  void find_blocks(const Lists<int>& rows) {
    for (int i = 0, end = 0; i < rows.size(); i = end) {
      const std::span<const int> columns = rows[i];
      while (end < rows.size() && std::ranges::equal(rows[end], columns)) {
        ++end;
      }
      for (std::size_t k = 0, begin = 0; k < columns.size(); ++k) {
        if (k + 1 == columns.size() || columns[k + 1] != columns[k] + 1) {
          pattern_.push({columns[begin], static_cast<int>(k + 1 - begin)});
          begin = k + 1;
        }
      }
      pattern_.close(end - i);
    }
  }

  /// Writes J's values row by row.
  void copy_values(Scalar* values) const {
    for (int outer = 0; outer < known_.size(); ++outer) {
      const std::span<const int> known = known_[outer];
      if (!std::ranges::equal(stored(outer), known)) {
        refuse_change(outer);
      }
      const Scalar* const source = jacobian_.valuePtr() + jacobian_.outerIndexPtr()[outer];
      const Index start = known_.start(outer);
      for (Index k = 0; k < std::ssize(known); ++k) {
        values[by_rows ? start + k : places_[start + k]] = source[k];
      }
    }
  }

  [[noreturn]] void refuse_change(int outer) const {
    const std::span<const int> now = stored(outer);
    const std::span<const int> before = known_[outer];
    const auto [found, wanted] = std::ranges::mismatch(now, before);
    const bool added = wanted == before.end() || (found != now.end() && *found < *wanted);
    refuse("the sparsity pattern changed: J has ", added ? "a new entry" : "lost its entry", " at ",
           name_entry(outer, added ? *found : *wanted),
           " (from 0); store the same entries at every point, even those that are zero there");
  }

  const Problem& problem_;
  Kind loss_;
  Jacobian jacobian_;
  BlockPattern pattern_;
  Lists<int> known_;         ///< What was stored at the first point,
  std::vector<int> counts_;  ///< and how much of it.
  std::vector<int> places_;  ///< For each entry of a J in columns, its place row by row.
};

}  // namespace detail
}  // namespace ravine
