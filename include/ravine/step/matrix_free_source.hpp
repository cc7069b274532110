#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include <ravine/core/random.hpp>
#include <ravine/problem/matrix_free.hpp>

namespace ravine::detail {

/// Presents a `MatrixFreeProblem` to a `CgSystem`.
template <Real Scalar, MatrixFreeProblem<Vector<Scalar>> Problem>
class MatrixFreeSource {
 public:
  using X = Vector<Scalar>;

  explicit MatrixFreeSource(const Problem& problem)
      : problem_(problem), r_(problem.residual_count()) {}

  Scalar cost(const X& x) {
    trial_ = x;
    residuals(problem_, x, r_);
    has_trial_ = true;
    return r_.squaredNorm() / 2;
  }

  /// `diagonal` must be as the last call left it.
  Scalar linearize(const X& x, X& gradient, X& diagonal) {
    const Scalar value = has_trial_ && x == trial_ ? r_.squaredNorm() / 2 : cost(x);
    x_.swap(trial_);
    has_trial_ = false;
    transpose_times(gradient);
    if constexpr (KnowsColumnNorms<Problem, X>) {
      problem_.squared_column_norms(x, diagonal);
      require_unresized(diagonal, x.size(), 1, "the column norms");
    } else {
      estimate_column_norms(diagonal);
    }
    return value;
  }

  void multiply(const X& v, Products /*products*/, X& out) {
    const Index rows = r_.size();
    has_trial_ = false;
    problem_.jacobian_times(x_, v, r_);
    require_unresized(r_, rows, 1, "the product J v");
    transpose_times(out);
  }

  void prepare(const X& damping)
    requires Preconditions<Problem, X>
  {
    damping_ = &damping;
  }

  void precondition(const X& b, X& out) const
    requires Preconditions<Problem, X>
  {
    problem_.precondition(x_, *damping_, b, out);
    require_unresized(out, b.size(), 1, "the preconditioned vector");
  }

 private:
  void transpose_times(X& out) const {
    problem_.jacobian_transpose_times(x_, r_, out);
    require_unresized(out, x_.size(), 1, "the product J' u");
  }

  /// For u of independent entries with variance 1, the mean of (J'u)_j^2 is |J_j|^2, in any units.
  /// Every point gets the same u's, so the first one shows whether the last estimate still holds.
  void estimate_column_norms(X& diagonal) {
    constexpr Index most_probes = 16;
    const bool exact = r_.size() <= most_probes;
    const Index probes = std::min(r_.size(), most_probes);
    for (Index probe = 0; probe < probes; ++probe) {
      if (exact) {
        r_ = X::Unit(r_.size(), probe);
      } else {
        draw_probe(probe);
      }
      product_.resize(x_.size());
      transpose_times(product_);
      if (probe == 0) {
        if (!exact && first_product_.size() > 0 && columns_barely_changed(diagonal)) {
          return;
        }
        first_product_ = product_;
        diagonal.setZero(x_.size());
      }
      diagonal += product_.cwiseAbs2() * (exact ? 1 : Scalar{1} / most_probes);
    }
  }

  /// Entries near +1 or -1 give a close estimate. Their sizes vary, so that few sums cancel.
  void draw_probe(Index number) {
    static constexpr auto values = [] {
      std::array<Scalar, 256> table{};
      for (std::size_t k = 0; k < table.size(); ++k) {
        table[k] =
            static_cast<Scalar>((k % 2 == 0 ? 1 : -1) * (0.9 + static_cast<double>(k) / 1275));
      }
      return table;
    }();
    Random random(default_seed, number);
    const Index rows = r_.size();
    for (Index i = 0; i < rows; i += 8) {
      const std::uint64_t bytes = random.bits();
      RAVINE_UNROLL for (Index k = 0; k < 8; ++k) {
        r_[std::min(i + k, rows - 1)] = values[(bytes >> (8 * k)) % 256];
      }
    }
  }

  /// No column has moved by much of its norm, or has collapsed.
  [[nodiscard]] bool columns_barely_changed(const X& diagonal) const {
    return ((product_ - first_product_).array().square() <= Scalar{0.05F} * diagonal.array() &&
            product_.array().abs() >= Scalar{1e-4F} * first_product_.array().abs())
        .all();
  }

  const Problem& problem_;
  const X* damping_ = nullptr;
  X r_, x_, trial_, product_, first_product_;
  bool has_trial_ = false;  ///< Whether `r_` still holds the residuals at `trial_`.
};

}  // namespace ravine::detail
