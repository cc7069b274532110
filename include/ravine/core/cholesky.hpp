#pragma once

#include <algorithm>
#include <cmath>

#include <ravine/core/strips.hpp>

namespace ravine::detail {

/// The blocked Cholesky factorisation A = L L', with the same bits at any thread count.
/// The object holds scratch space only.
template <Real Scalar>
class Cholesky {
 public:
  /// Replaces the lower triangle of `a` with L, and leaves the rest alone. False if a pivot is not
  /// positive and finite.
  [[nodiscard]] bool factor(Panel<Scalar> a, int threads) { return eliminate(a, a.rows, threads); }

  /// Factors the first `columns` columns only, and leaves their Schur complement in the lower
  /// triangle of the rest.
  [[nodiscard]] bool eliminate(Panel<Scalar> a, Index columns, int threads) {
    const Index n = a.rows;
    // The odd columns go first, so that all later work is in whole packs.
    const Index step = n > 2 * wide ? wide : narrow;
    for (Index k = 0, width = (columns - 1) % step + 1; k < columns; k += width, width = step) {
      const Panel<Scalar> corner = a.block(k, k, width, width);
      if (!(width <= narrow ? factor_by_columns(corner) : factor(corner, 1))) {
        return false;
      }
      const Index rest = n - k - width;
      const Panel<Scalar> below = a.block(k + width, k, rest, width);
      if (rest > 0) {
        solve_rows(corner, below, threads);
        strips_.update_lower(Update::subtract, a.block(k + width, k + width, rest, rest), threads);
      }
    }
    return true;
  }

  /// Replaces b with the solution of L L' x = b.
  static void solve(Input<Scalar> factor, Scalar* b) {
    with_widest_pack<Scalar>([=]<AnyPack P>() {
      // The odd columns go first, so that the rows below each block fill whole packs.
      const Index n = factor.rows;
      for (Index end = (n - 1) % P::size + 1; 0 < end && end <= n; end += P::size) {
        substitute_forward<P>(factor, std::max<Index>(end - P::size, 0), end, b);
      }
      for (Index end = n; end > 0; end -= P::size) {
        substitute_back<P>(factor, std::max<Index>(end - P::size, 0), end, b);
      }
    });
  }

 private:
  static constexpr Index narrow = 32;
  static constexpr Index wide = 128;

  /// Finds the entries of L^-1 x from `first` to `end`, and takes them out of the later ones.
  template <AnyPack P>
  static EIGEN_ALWAYS_INLINE void substitute_forward(Input<Scalar> lower, Index first, Index end,
                                                     Scalar* x) {
    for (Index i = first; i < end; ++i) {
      Scalar sum = x[i];
      for (Index j = first; j < i; ++j) {
        sum -= lower(i, j) * x[j];
      }
      x[i] = sum * (1 / lower(i, i));  // Off the chain of dependencies.
    }
    for (Index i = end; i < lower.rows; i += P::size) {
      P sum = 0;
      for (Index j = first; j < end; ++j) {
        sum = fma(P::load(&lower(i, j)), P(x[j]), sum);
      }
      (P::load(x + i) - sum).store(x + i);
    }
  }

  /// Finds the entries of L'^-1 x from `first` to `end`, given the later ones.
  template <AnyPack P>
  static EIGEN_ALWAYS_INLINE void substitute_back(Input<Scalar> lower, Index first, Index end,
                                                  Scalar* x) {
    P sums[P::size];
    RAVINE_UNROLL for (int k = 0; k < P::size; ++k) { sums[k] = 0; }
    for (Index i = end; i < lower.rows; i += P::size) {
      RAVINE_UNROLL for (int k = 0; k < P::size; ++k) {
        sums[k] = fma(P::load(&lower(i, std::min(first + k, end - 1))), P::load(x + i), sums[k]);
      }
    }
    const typename P::Lanes known = sum_each(sums).lanes();
    for (Index j = end - 1; j >= first; --j) {
      Scalar sum = x[j] - known[j - first];
      for (Index i = end - 1; i > j; --i) {
        sum -= lower(i, j) * x[i];
      }
      x[j] = sum * (1 / lower(j, j));
    }
  }

  static bool factor_by_columns(Panel<Scalar> a) {
    bool positive = false;
    with_widest_pack<Scalar>([a, &positive]<AnyPack P>() { positive = factor_by_columns<P>(a); });
    return positive;
  }

  template <AnyPack P>
  static EIGEN_ALWAYS_INLINE bool factor_by_columns(Panel<Scalar> a) {
    constexpr Index packs = narrow / P::size;
    // A padded copy lets each column be whole packs, whatever lies above the diagonal.
    alignas(64) Scalar copy[narrow * narrow];
    for (Index j = 0; j < a.rows; ++j) {
      Scalar* const column = copy + j * narrow;
      std::fill_n(column, narrow, Scalar{0});
      std::copy(&a(j, j), a.column(j) + a.rows, column + j);
    }
    for (Index j = 0; j < a.rows; ++j) {
      Scalar* const column = copy + j * narrow;
      P sums[packs];
      RAVINE_UNROLL for (Index i = 0; i < packs; ++i) { sums[i] = P::load(column + i * P::size); }
      Scalar pivot = column[j];
      for (const Scalar* done = copy; done < column; done += narrow) {
        const P factor = -done[j];
        pivot -= done[j] * done[j];
        RAVINE_UNROLL for (Index i = 0; i < packs; ++i) {
          sums[i] = fma(factor, P::load(done + i * P::size), sums[i]);
        }
      }
      if (!(pivot > 0 && pivot < infinity<Scalar>)) {
        return false;
      }
      a(j, j) = std::sqrt(pivot);
      const P inverse = 1 / a(j, j);
      RAVINE_UNROLL for (Index i = 0; i < packs; ++i) {
        (sums[i] * inverse).store(column + i * P::size);
      }
      std::fill_n(column, j, Scalar{0});
    }
    for (Index j = 0; j < a.rows; ++j) {
      std::copy(copy + j * narrow + j + 1, copy + j * narrow + a.rows, &a(j, j) + 1);
    }
    return true;
  }

  /// Replaces `below` with X, where X corner' = below, and keeps X in the strips.
  void solve_rows(Input<Scalar> corner, Panel<Scalar> below, int threads) {
    strips_.reshape(below.rows, below.columns);
    const auto flops = static_cast<double>(below.rows * below.columns * below.columns);
    const Index count = strips_.count();
    parallel_for(worker_count(threads, count, flops), count, [&](Index i, int /*worker*/) {
      strips_.take(i, below);
      solve_strip(corner, strips_[i]);
      const Index rows = strips_.rows_in(i);
      below.middle_rows(i * Strips<Scalar>::height, rows).map() =
          strips_[i].middle_rows(0, rows).map();
    });
  }

  static void solve_strip(Input<Scalar> corner, Panel<Scalar> strip) {
    constexpr Index group = uses_blas ? 16 : tile_columns;
    for (Index first = 0; first < strip.columns; first += group) {
      const Index width = std::min(group, strip.columns - first);
      multiply_by_transpose(strip.middle_columns(0, first), corner.block(first, 0, width, first),
                            Update::subtract, strip.middle_columns(first, width));
      with_widest_pack<Scalar>([=]<AnyPack P>() {
        for (Index j = first; j < first + width; ++j) {
          const P inverse = 1 / corner(j, j);
          for (Index i = 0; i < strip.rows; i += P::size) {
            P sum = P::load(&strip(i, j));
            for (Index k = first; k < j; ++k) {
              sum = fma(P(-corner(j, k)), P::load(&strip(i, k)), sum);
            }
            (sum * inverse).store(&strip(i, j));
          }
        }
      });
    }
  }

  Strips<Scalar> strips_;
};

}  // namespace ravine::detail
