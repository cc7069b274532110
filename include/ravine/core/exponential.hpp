#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

#include <ravine/core/pack.hpp>

namespace ravine::detail {

/// The polynomial with these coefficients, the constant one first. Even and odd terms form two
/// chains, which halves the wait for the result.
template <AnyPack P, std::size_t Terms>
EIGEN_ALWAYS_INLINE P polynomial(const std::array<double, Terms>& coefficients, P x) {
  const P square = x * x;
  P chains[2];
  RAVINE_UNROLL for (int k = Terms - 1; k >= 0; --k) {
    const P term = coefficients[k];
    chains[k % 2] = k + 2 >= int{Terms} ? term : fma(chains[k % 2], square, term);
  }
  return fma(chains[1], x, chains[0]);
}

/// The integer k nearest to x times a factor, and 2^k, which must be a normal number.
template <AnyPack P>
struct PowerOfTwo {
  EIGEN_ALWAYS_INLINE PowerOfTwo(P x, double factor) {
    using Format = std::numeric_limits<typename P::Entry>;
    // Adding this rounds to an integer k, and leaves the exponent field of 2^k in the low bits.
    constexpr double shift = (std::int64_t{1} << (Format::digits - 1)) + Format::max_exponent - 1;
    const P shifted = fma(x, P(factor), P(shift));
    k = shifted - P(shift);
    value = shifted.low_bits_as_exponent();
  }

  P k;
  P value;
};

/// exp(x) as scale (1 + rest), which also gives exp(x) - 1 without cancellation. Eigen 3.4 has no
/// vector expm1, log1p or tanh in double. x is raised to `lowest`, and must be below `highest`.
template <Real Scalar, AnyPack P = Pack<Scalar>>
class Exponential {
  using Format = std::numeric_limits<Scalar>;

 public:
  static constexpr double lowest = (Format::min_exponent + 1) * std::numbers::ln2;
  static constexpr double highest = (Format::max_exponent - 0.51) * std::numbers::ln2;

  EIGEN_ALWAYS_INLINE explicit Exponential(P x) {
    constexpr double ln2_head = 0.693145751953125;  // Short, so that k times it is exact.
    constexpr double ln2_tail = 1.42860682030941723212e-6;
    x = max(x, P(lowest));
    const PowerOfTwo<P> power(x, std::numbers::log2e);
    const P r = fma(power.k, P(-ln2_tail), fma(power.k, P(-ln2_head), x));
    rest_ = fma(r * r, polynomial(taylor, r), r);
    scale_ = power.value;
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE P value() const { return fma(scale_, rest_, scale_); }
  [[nodiscard]] EIGEN_ALWAYS_INLINE P minus_one() const { return fma(scale_, rest_, scale_ - 1); }

 private:
  static constexpr bool is_double = std::same_as<Scalar, double>;

  /// 1/2!, 1/3!, ...: enough for |r| <= ln(2) / 2.
  static constexpr auto taylor = [] {
    std::array<double, is_double ? 12 : 6> terms{0.5};
    for (std::size_t k = 1; k < terms.size(); ++k) {
      terms[k] = terms[k - 1] / static_cast<double>(k + 2);
    }
    return terms;
  }();

  P scale_;
  P rest_;
};

/// tanh(x), with a single division.
///
/// With x = k ln(2) / 2 + h, the first part has the tanh (2^k - 1) / (2^k + 1). The second is so
/// small that a few terms of Lambert's continued fraction give its tanh as a ratio p / q, and the
/// addition formula joins the two. The rounding of k ln(2) fades as fast as the slope of tanh.
template <AnyPack P>
EIGEN_ALWAYS_INLINE P hyperbolic_tangent(P x) {
  x = min(max(x, P(-20)), P(20));
  const PowerOfTwo<P> power(x, 2 * std::numbers::log2e);
  const P h = fma(power.k, P(-std::numbers::ln2 / 2), x);
  const P square = h * h;
  P p;
  P q;
  if constexpr (std::same_as<typename P::Entry, double>) {
    p = h * fma(fma(square, P(21), P(1260)), square, P(10395));
    q = fma(fma(square + 210, square, P(4725)), square, P(10395));
  } else {
    p = h * (square + 15);
    q = fma(square, P(6), P(15));
  }
  const P below = power.value - 1;
  const P above = power.value + 1;
  return fma(below, q, above * p) / fma(above, q, below * p);
}

/// log(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)).
template <AnyPack P>
EIGEN_ALWAYS_INLINE P log_one_plus(P x) {
  constexpr auto series = [] {
    std::array<double, std::same_as<typename P::Entry, double> ? 15 : 6> terms{};
    for (std::size_t k = 0; k < terms.size(); ++k) {
      terms[k] = 2 / static_cast<double>(2 * k + 3);
    }
    return terms;
  }();
  const P s = x / (x + 2);
  return fma(s * s * s, polynomial(series, s * s), s + s);
}

}  // namespace ravine::detail
