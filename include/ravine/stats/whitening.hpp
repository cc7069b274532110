#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include <ravine/core/bounds.hpp>
#include <ravine/core/cholesky.hpp>

#include <Eigen/QR>

namespace ravine::detail {

/// The inverse of J'J as W'W, and the directions in which J has no effect. Fixed parameters are
/// left out. Columns are scaled to unit length first, so that the rank does not depend on units.
template <Real Scalar>
class Whitening {
  // Double, named so that Eigen's algorithms are compiled only where they are used.
  using Wide = std::common_type_t<Scalar, double>;
  using Square = Matrix<Wide>;
  using Entries = Vector<Wide>;

 public:
  /// From the lower triangle of J'J. Nothing if that would lose over half the digits.
  template <int Size>
  static std::optional<Whitening> of_gram(const Matrix<Scalar, Size, Size>& gram,
                                          BoundsView<Scalar> bounds) {
    Whitening made(gram.diagonal(), bounds);
    made.rows_ = gram.template cast<double>();
    return made.factor_gram() ? std::optional(std::move(made)) : std::nullopt;
  }

  /// From R with R'R = J'J. `error` is the relative error of J's columns.
  template <int Size>
  static Whitening of_triangle(const Matrix<Scalar, Size, Size>& triangle,
                               BoundsView<Scalar> bounds, double error) {
    Whitening made(triangle.colwise().squaredNorm().transpose(), bounds);
    made.rows_ = triangle.template cast<double>();
    made.factor_with_pivots(error);
    return made;
  }

  [[nodiscard]] Index rank() const { return rank_; }

  /// W'W. Its entries mean nothing for a parameter that is not determined.
  [[nodiscard]] Square inverse() const {
    const Index n = rows_.cols();
    Square product = Square::Zero(n, n);
    TransposedFactor<Wide> transposed;
    transposed.set(panel(rows_), n);
    transposed.multiply(panel(rows_), Update::add, panel(product));
    return product.template selfadjointView<Eigen::Lower>();
  }

  [[nodiscard]] bool determines(Index j) const {
    return idle_.cols() == 0 || idle_.row(j).norm() <= leak_ || scales_[j] == 0;
  }

  /// The standard deviation, at unit noise, of a function of the parameters with this gradient.
  [[nodiscard]] double spread_of(const Entries& gradient) const {
    if (idle_.cols() > 0) {
      const Entries scaled = gradient.cwiseProduct(scales_);
      if (idle_.transpose().lazyProduct(scaled).norm() > leak_ * scaled.norm()) {
        return infinity<double>;
      }
    }
    return rows_.lazyProduct(gradient).norm();
  }

 private:
  template <Column Squares>
  Whitening(const Squares& squared_norms, BoundsView<Scalar> bounds)
      : scales_(squared_norms.template cast<double>()) {
    for (Index j = 0; j < scales_.size(); ++j) {
      const bool fixed = bounds.lower(j) == bounds.upper(j);
      scales_[j] = fixed ? 0 : scales_[j] > 0 ? 1 / std::sqrt(scales_[j]) : 1;
    }
  }

  /// Replaces a lower triangular matrix with its inverse. What is above the diagonal is not read.
  static void invert_lower(Square& lower) {
    const Index n = lower.rows();
    for (Index j = n - 1; j >= 0; --j) {
      auto column = lower.col(j);
      column.head(j).setZero();
      column[j] = 1 / column[j];
      for (Index k = n - 1; k > j; --k) {
        const double factor = -column[k] * column[j];
        column[k] = 0;
        column.tail(n - k) += factor * lower.col(k).tail(n - k);
      }
    }
  }

  bool factor_gram() {
    rows_ = scales_.asDiagonal() * rows_ * scales_.asDiagonal();
    rows_.diagonal() = (scales_.array() == 0).select(1, rows_.diagonal());
    if (!Cholesky<Wide>().factor(panel(rows_), 1)) {
      return false;
    }
    invert_lower(rows_);
    const bool sound =
        (rows_.colwise().squaredNorm().array() * std::sqrt(epsilon<Scalar>) <= 1).all();
    rows_ *= scales_.asDiagonal();
    rank_ = (scales_.array() != 0).count();
    return sound;
  }

  void factor_with_pivots(double error) {
    const Index n = scales_.size();
    rows_ *= scales_.asDiagonal();
    const Eigen::ColPivHouseholderQR<Square> qr(rows_);
    const Square& r = qr.matrixR();
    const double threshold = error * std::sqrt(static_cast<double>(n));
    while (rank_ < n && std::abs(r(rank_, rank_)) > threshold) {
      ++rank_;
    }
    Square leading = r.topLeftCorner(rank_, rank_).transpose();
    invert_lower(leading);
    leak_ = std::min(1e-2, threshold * leading.norm());

    // Each later column is a mix of the leading ones, so moving against that mix has no effect.
    const Square mixes = leading.transpose().lazyProduct(r.topRightCorner(rank_, n - rank_));
    rows_.setZero();
    idle_.setZero(n, n - rank_);
    for (Index k = 0; k < n; ++k) {
      const Index j = qr.colsPermutation().indices()[k];
      if (k < rank_) {
        rows_.col(j).head(rank_) = leading.col(k) * scales_[j];
        for (Index later = 0; later < idle_.cols(); ++later) {
          idle_(j, later) = -mixes(k, later);
        }
      } else {
        idle_(j, k - rank_) = 1;
      }
    }
    idle_.colwise().normalize();
  }

  Entries scales_;  ///< The inverse norms of J's columns, or zero for a fixed parameter.
  Square rows_;     ///< W.
  Square idle_;     ///< Unit directions without effect, in the scaled parameters.
  Index rank_ = 0;
  double leak_ = 0;  ///< The share of a determined direction that rounding can put in idle ones.
};

}  // namespace ravine::detail
