#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include <ravine/core/pack_math.hpp>
#include <ravine/core/require.hpp>

// A loss replaces r^2 by c^2 rho(z), with z = (r / c)^2 and c its `scale`: the size, in the
// residual's units, from which a residual counts as an outlier. Each gives rho(z) / z and rho'(z),
// both 1 at 0.

namespace ravine {

template <class T>
concept Loss = requires(const T& loss) {
  { loss.scale } -> std::convertible_to<double>;
  { T::ratio(1.0) } -> std::same_as<double>;
  { T::slope(1.0) } -> std::same_as<double>;
};

/// Plain least squares.
struct NoLoss {
  static constexpr double scale = 1;

  template <Lanewise Number>
  static Number ratio(Number /*z*/) {
    return 1;
  }
  template <Lanewise Number>
  static Number slope(Number /*z*/) {
    return 1;
  }
};

/// Quadratic up to the scale, and linear beyond: rho = z, or 2 sqrt(z) - 1.
struct Huber {
  double scale = 1;

  template <Lanewise Number>
  static Number ratio(Number z) {
    return slope(z) * (2 - slope(z));
  }
  template <Lanewise Number>
  static Number slope(Number z) {
    using std::sqrt;
    return 1 / sqrt(if_less(z, Number(1), Number(1), z));
  }
};

/// A smooth Huber: rho = 2 (sqrt(1 + z) - 1).
struct SoftL1 {
  double scale = 1;

  template <Lanewise Number>
  static Number ratio(Number z) {
    using std::sqrt;
    return 2 / (1 + sqrt(1 + z));
  }
  template <Lanewise Number>
  static Number slope(Number z) {
    using std::sqrt;
    return 1 / sqrt(1 + z);
  }
};

/// The pull of far outliers fades: rho = log(1 + z).
struct Cauchy {
  double scale = 1;

  template <Lanewise Number>
  static Number ratio(Number z) {
    using std::log1p;
    return if_zero(z, Number(1), log1p(z) / z);
  }
  template <Lanewise Number>
  static Number slope(Number z) {
    return 1 / (1 + z);
  }
};

/// Residuals beyond the scale have no pull at all: rho = (1 - (1 - z)^3) / 3, or 1/3.
struct Tukey {
  double scale = 1;

  template <Lanewise Number>
  static Number ratio(Number z) {
    return if_less(z, Number(1), 1 - z + z * z / 3, 1 / (3 * z));
  }
  template <Lanewise Number>
  static Number slope(Number z) {
    return if_less(z, Number(1), (1 - z) * (1 - z), Number(0));
  }
};

namespace detail {

template <Loss Kind>
void validate_loss(const Kind& loss) {
  require(loss.scale > 0 && std::isfinite(loss.scale), "the loss's scale is ", loss.scale,
          "; give the positive size from which a residual counts as an outlier");
}

template <class Problem>
concept HasLoss = requires(const Problem& problem) {
  problem.loss();
  problem.without_loss();
};

template <Object Problem>
auto loss_of(const Problem& problem) {
  if constexpr (HasLoss<Problem>) {
    return problem.loss();
  } else {
    return NoLoss{};
  }
}

/// A reference to the problem under the loss, or a copy of it.
template <Object Problem>
decltype(auto) without_loss(const Problem& problem) {
  if constexpr (HasLoss<Problem>) {
    return problem.without_loss();
  } else {
    return problem;
  }
}

template <Object Problem>
using LossOf = decltype(loss_of(std::declval<const Problem&>()));

template <Object Problem>
using WithoutLoss = decltype(without_loss(std::declval<const Problem&>()));

/// The z of a residual whose square is given.
template <Loss Kind, Lanewise Number>
Number loss_argument(const Kind& loss, Number square) {
  return square * static_cast<Number>(1 / (loss.scale * loss.scale));
}

/// Half the sum of the residuals' losses.
template <Loss Kind, Dense Residuals, Real Scalar = typename Residuals::Scalar>
Scalar cost_under(const Kind& loss, const Residuals& r) {
  if constexpr (std::same_as<Kind, NoLoss>) {
    return r.squaredNorm() / 2;
  } else {
    return r.cwiseAbs2()
               .unaryExpr(
                   [&](Scalar square) { return square * Kind::ratio(loss_argument(loss, square)); })
               .sum() /
           2;
  }
}

/// Multiplies row i by `factor(i)`, which is called once for each, in order.
template <Dense Rows, std::invocable<Index> Factor>
void scale_rows(Rows&& rows, Factor factor) {
  constexpr Index height = 64;
  using Scalar = typename std::remove_cvref_t<Rows>::Scalar;
  Scalar factors[2 * height] = {};  // Without the slack, GCC warns of reads that never happen.
  for (Index first = 0; first < rows.rows(); first += height) {
    const Index count = std::min(height, rows.rows() - first);
    for (Index i = 0; i < count; ++i) {
      factors[i] = factor(first + i);
    }
    for (Index j = 0; j < rows.cols(); ++j) {
      rows.col(j).segment(first, count).array() *= Vector<Scalar>::Map(factors, count).array();
    }
  }
}

/// Replaces each residual by the one whose square is its loss, and J, which may have no columns, by
/// the derivatives of these. So a robust fit is a least-squares problem to whatever looks at it.
template <Loss Kind, Column Residuals, Dense Jacobian>
void reshape(const Kind& loss, Residuals& r, Jacobian&& jacobian) {
  if constexpr (!std::same_as<Kind, NoLoss>) {
    scale_rows(jacobian, [&](Index i) {
      const auto z = loss_argument(loss, r[i] * r[i]);
      const auto root = std::sqrt(Kind::ratio(z));
      r[i] *= root;
      return Kind::slope(z) / root;
    });
  }
}

/// Scales each row by the root of the loss's slope at its residual. Levenberg-Marquardt does this
/// to r and J instead: the gradient is the same, but the model lies above the loss, so steps do not
/// overshoot.
template <Loss Kind, Column Residuals, Dense Rows>
void reweight(const Kind& loss, const Residuals& r, Rows&& rows) {
  if constexpr (!std::same_as<Kind, NoLoss>) {
    scale_rows(rows,
               [&](Index i) { return std::sqrt(Kind::slope(loss_argument(loss, r[i] * r[i]))); });
  }
}

}  // namespace detail
}  // namespace ravine
