#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include <ravine/core/cholesky.hpp>
#include <ravine/core/triangle.hpp>

// Factorisations of H + diag(d). An infinite entry of d takes that variable out of the system.
//
// - `from_gram` reads the lower triangle of H. It is false unless each pivot keeps `least_share` of
//   its diagonal entry: the smaller the share, the more digits were lost.
// - `from_triangle` takes R with R'R = H, and goes by QR, which does not square the condition
// number.
// - `solve_in_place` replaces b with the solution, which is zero for the variables taken out.

namespace ravine::detail {

/// Makes `upper` the triangle whose square is R'R + diag(d), with the identity's row and column
/// where d is infinite. `rows` is scratch.
template <Real Scalar, int Size>
void damp_triangle(const Matrix<Scalar, Size, Size>& triangle, const Vector<Scalar, Size>& damping,
                   Matrix<Scalar, Size, Size>& rows, Matrix<Scalar, Size, Size>& upper) {
  rows = triangle;
  upper.setZero(damping.size(), damping.size());
  for (Index j = 0; j < damping.size(); ++j) {
    const bool held = std::isinf(damping[j]);
    upper(j, j) = held ? 1 : std::sqrt(damping[j]);
    if (held) {
      rows.col(j).setZero();
    }
  }
  absorb_rows(rows, upper);
}

/// L D L' with the inverse of D on the diagonal, in loops that unroll and take no roots.
template <Real Scalar, int Size>
class SmallFactor {
 public:
  using Square = Matrix<Scalar, Size, Size>;
  using Entries = Vector<Scalar, Size>;

  // An infinite pivot has the inverse zero, which takes its variable out with no special case.
  bool from_gram(const Square& gram, const Entries& damping, Scalar least_share, int /*threads*/) {
    Scalar scaled[Size][Size];  // L D
    bool sound = true;
    RAVINE_UNROLL
    for (int j = 0; j < Size; ++j) {
      const Scalar entry = gram(j, j) + damping[j];
      RAVINE_UNROLL
      for (int i = j; i < Size; ++i) {
        scaled[i][j] = i == j ? entry : gram(i, j);
        RAVINE_UNROLL
        for (int k = 0; k < j; ++k) {
          scaled[i][j] -= scaled[i][k] * lower_(j, k);
        }
      }
      const Scalar inverse = lower_(j, j) = 1 / scaled[j][j];
      RAVINE_UNROLL
      for (int i = j + 1; i < Size; ++i) {
        lower_(i, j) = scaled[i][j] * inverse;
      }
      sound &= scaled[j][j] >= least_share * entry;
    }
    return sound;
  }

  void from_triangle(const Square& triangle, const Entries& damping) {
    Square rows;
    damp_triangle(triangle, damping, rows, lower_);
    for (Index j = 0; j < Size; ++j) {
      const Scalar root = lower_(j, j);
      for (Index i = j + 1; i < Size; ++i) {
        lower_(i, j) = lower_(j, i) / root;
      }
      lower_(j, j) = std::isinf(damping[j]) ? 0 : 1 / (root * root);
    }
  }

  EIGEN_ALWAYS_INLINE void solve_in_place(Entries& b) const {
    Scalar y[Size];
    RAVINE_UNROLL
    for (int i = 0; i < Size; ++i) {
      y[i] = b[i];
      RAVINE_UNROLL
      for (int k = 0; k < i; ++k) {
        y[i] -= lower_(i, k) * y[k];
      }
    }
    RAVINE_UNROLL
    for (int i = Size - 1; i >= 0; --i) {
      y[i] *= lower_(i, i);
      RAVINE_UNROLL
      for (int k = Size - 1; k > i; --k) {
        y[i] -= lower_(k, i) * y[k];
      }
    }
    b = Entries::NullaryExpr([&](Index i) { return y[i]; });
  }

 private:
  Square lower_;
};

/// The Cholesky factor in the given `Precision`, of the matrix scaled to a unit diagonal so that no
/// units can exceed float's range.
template <Real Scalar, int Size, Real Precision = Scalar>
class LargeFactor {
 public:
  using Square = Matrix<Scalar, Size, Size>;
  using Entries = Vector<Scalar, Size>;

  bool from_gram(const Square& gram, const Entries& damping, Scalar least_share, int threads) {
    const Index n = damping.size();
    scales_ =
        (gram.diagonal() + damping).unaryExpr([](Scalar entry) { return 1 / std::sqrt(entry); });
    lower_.resize(n, n);
    column_.resize(n);
    for (Index j = 0; j < n; ++j) {
      column_.tail(n - j) = gram.col(j).tail(n - j).cwiseProduct(scales_.tail(n - j)) * scales_[j];
      column_[j] = 1;
      convert(&column_[j], n - j, Update::assign, &lower_(j, j));
    }
    return cholesky_.factor(panel(lower_), threads) &&
           lower_.diagonal().cwiseAbs2().minCoeff() >= least_share;
  }

  void from_triangle(const Square& triangle, const Entries& damping) {
    damp_triangle(triangle, damping, rows_, lower_);
    lower_.transposeInPlace();
    scales_ = (damping.array() < infinity<Scalar>).template cast<Scalar>();
  }

  void solve_in_place(Entries& b) const {
    column_ = b.cwiseProduct(scales_);
    if constexpr (std::same_as<Precision, Scalar>) {
      Cholesky<Scalar>::solve(panel(lower_), column_.data());
      b = column_.cwiseProduct(scales_);
    } else {
      const Scalar unit =
          std::max(column_.cwiseAbs().maxCoeff(), std::numeric_limits<Scalar>::min());
      rounded_ = (column_ / unit).template cast<Precision>();
      Cholesky<Precision>::solve(panel(lower_), rounded_.data());
      b = unit * rounded_.template cast<Scalar>().cwiseProduct(scales_);
    }
  }

 private:
  Matrix<Precision, Size, Size> lower_;
  Square rows_;
  Entries scales_;  ///< Zero for a variable that is taken out.
  mutable Entries column_;
  mutable Vector<Precision, Size> rounded_;
  Cholesky<Precision> cholesky_;
};

template <Real Scalar, int Size>
using DampedFactor = std::conditional_t<Size != Eigen::Dynamic && Size <= 16,
                                        SmallFactor<Scalar, Size>, LargeFactor<Scalar, Size>>;

}  // namespace ravine::detail
