#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <concepts>
#include <numbers>
#include <type_traits>

#include <ravine/core/exponential.hpp>
#include <ravine/core/pack.hpp>

// <cmath> for packs. The common functions run in SIMD, to within a few units in the last place, and
// the others call the standard library lane by lane. No lane's result depends on another lane.

namespace ravine {

template <class T>
concept Packed = std::same_as<T, Pack<float>> || std::same_as<T, Pack<double>>;

/// A scalar, or a pack of them.
template <class T>
concept Lanewise = Real<T> || Packed<T>;

/// What can stand for a constant beside a `Number`.
template <class T, class Number>
concept ConstantOf = std::is_arithmetic_v<T> || std::same_as<T, Number>;

template <Lanewise Number>
using ScalarOf =
    std::conditional_t<std::same_as<Number, float> || std::same_as<Number, Pack<float>>, float,
                       double>;

namespace detail {

template <Real Scalar, std::invocable<Scalar, Scalar> Function>
EIGEN_DONT_INLINE Pack<Scalar> each_lane(Pack<Scalar> a, Pack<Scalar> b, Function f) {
  auto first = a.lanes();
  const auto second = b.lanes();
  for (std::size_t k = 0; k < first.size(); ++k) {
    first[k] = f(first[k], second[k]);
  }
  return Pack<Scalar>::load(first.data());
}

/// `fast` in the lanes where low < high, and f(a, b) in the others, which should be rare.
template <Real Scalar, std::invocable<Scalar, Scalar> Function>
EIGEN_ALWAYS_INLINE Pack<Scalar> fast_if_less(Pack<Scalar> low, Pack<Scalar> high,
                                              Pack<Scalar> fast, Pack<Scalar> a, Pack<Scalar> b,
                                              Function f) {
  if (if_less(low, high, Pack<Scalar>(0), Pack<Scalar>(1)).sum() == 0) [[likely]] {
    return fast;
  }
  return if_less(low, high, fast, each_lane(a, b, f));
}

/// sin(x + shift pi) for a shift of 0 or 1/2, and |x| up to a million.
EIGEN_ALWAYS_INLINE Pack<double> shifted_sine(Pack<double> x, double shift) {
  using P = Pack<double>;
  constexpr auto taylor = [] {
    std::array<double, 10> terms{-1.0 / 6};
    for (std::size_t k = 1; k < terms.size(); ++k) {
      terms[k] = -terms[k - 1] / static_cast<double>((2 * k + 2) * (2 * k + 3));
    }
    return terms;
  }();
  const P rounder = 0x1.8p52;  // Adding it leaves no bits for a fraction.
  const P turns = (fma(x, P(std::numbers::inv_pi), P(shift)) + rounder) - rounder;
  const P k = turns - shift;
  // Pi in three parts, the first two so short that k times them is exact.
  P r = fma(k, P(-0x1.921fb54p1), x);
  r = fma(k, P(-0x1.10b461p-29), r);
  r = fma(k, P(-0x1.a62633145c06ep-57), r);
  const P odd = abs(turns - (fma(turns, P(0.5), rounder) - rounder) * 2);
  r *= fma(odd, P(-2), P(1));
  return fma(r * r * r, polynomial(taylor, r * r), r);
}

}  // namespace detail

template <Packed P>
EIGEN_ALWAYS_INLINE P fabs(P x) {
  return abs(x);
}

template <Packed P>
EIGEN_ALWAYS_INLINE P sqrt(P x) {
  const P largest = std::numeric_limits<ScalarOf<P>>::max();  // Eigen 3.4 takes infinity to NaN.
  return if_less(largest, x, x, P::from(Eigen::internal::psqrt(x.raw())));
}

/// Results below the normal numbers are zero.
template <Real Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> exp(Pack<Scalar> x) {
  using P = Pack<Scalar>;
  using Parts = detail::Exponential<Scalar>;
  const P value = if_less(x, P(Parts::lowest), P(0), Parts(x).value());
  return if_less(P(Parts::highest), x, P(infinity<Scalar>), value);
}

template <Real Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> expm1(Pack<Scalar> x) {
  using P = Pack<Scalar>;
  using Parts = detail::Exponential<Scalar>;
  return if_less(P(Parts::highest), x, P(infinity<Scalar>), Parts(x).minus_one());
}

template <Packed P>
EIGEN_ALWAYS_INLINE P tanh(P x) {
  return detail::hyperbolic_tangent(x);
}

template <Packed P>
EIGEN_ALWAYS_INLINE P log(P x) {
  return P::from(Eigen::internal::plog(x.raw()));
}

template <Packed P>
EIGEN_ALWAYS_INLINE P log2(P x) {
  return log(x) * std::numbers::log2e;
}

template <Packed P>
EIGEN_ALWAYS_INLINE P log10(P x) {
  return log(x) * std::numbers::log10e;
}

/// The ratio undoes the rounding of 1 + x (Goldberg 1991).
template <Packed P>
EIGEN_ALWAYS_INLINE P log1p(P x) {
  const P kept = (x + 1) - 1;
  return if_zero(kept, x, log(x + 1) * if_less(P(1), x, P(1), x / kept));
}

template <Packed P>
EIGEN_ALWAYS_INLINE P sin(P x) {
  if constexpr (std::same_as<P, Pack<float>>) {
    return P::from(Eigen::internal::psin(x.raw()));
  } else {
    return detail::fast_if_less(abs(x), P(1e6), detail::shifted_sine(x, 0), x, x,
                                [](double a, double) { return std::sin(a); });
  }
}

template <Packed P>
EIGEN_ALWAYS_INLINE P cos(P x) {
  if constexpr (std::same_as<P, Pack<float>>) {
    return P::from(Eigen::internal::pcos(x.raw()));
  } else {
    return detail::fast_if_less(abs(x), P(1e6), detail::shifted_sine(x, 0.5), x, x,
                                [](double a, double) { return std::cos(a); });
  }
}

/// The pack that a call with these two arguments works in.
template <class A, class B>
  requires(Packed<A> && ConstantOf<B, A>) || (Packed<B> && ConstantOf<A, B>)
using CommonPack = std::conditional_t<Packed<A>, A, B>;

/// Its relative error grows with |exponent log(base)|, as the effect of rounding the exponent does.
template <Object A, Object B, Packed P = CommonPack<A, B>>
EIGEN_ALWAYS_INLINE P pow(A base, B exponent) {
  if constexpr (std::is_arithmetic_v<B>) {
    // Multiples of a half, which are most of what models use, need no logarithm.
    const double size = std::abs(static_cast<double>(exponent));
    if (size <= 8 && 2 * size == static_cast<int>(2 * size)) {
      P power = size == static_cast<int>(size) ? P(1) : sqrt(base);
      RAVINE_UNROLL for (int k = 1; k <= 8; ++k) { power = k <= size ? power * base : power; }
      return static_cast<double>(exponent) < 0 ? 1 / power : power;
    }
  }
  return detail::fast_if_less(P(0), P(base), exp(P(exponent) * log(P(base))), P(base), P(exponent),
                              [](auto a, auto b) { return std::pow(a, b); });
}

#define RAVINE_EACH_LANE(name)                                                 \
  template <Packed P>                                                          \
  P name(P x) {                                                                \
    return detail::each_lane(x, x, [](auto a, auto) { return std::name(a); }); \
  }
#define RAVINE_EACH_LANE_OF_TWO(name)                                                     \
  template <Object A, Object B, Packed P = CommonPack<A, B>>                              \
  P name(A x, B y) {                                                                      \
    return detail::each_lane(P(x), P(y), [](auto a, auto b) { return std::name(a, b); }); \
  }

RAVINE_EACH_LANE(cbrt)
RAVINE_EACH_LANE(exp2)
RAVINE_EACH_LANE(tan)
RAVINE_EACH_LANE(asin)
RAVINE_EACH_LANE(acos)
RAVINE_EACH_LANE(atan)
RAVINE_EACH_LANE(sinh)
RAVINE_EACH_LANE(cosh)
RAVINE_EACH_LANE(asinh)
RAVINE_EACH_LANE(acosh)
RAVINE_EACH_LANE(atanh)
RAVINE_EACH_LANE(erf)
RAVINE_EACH_LANE(erfc)
RAVINE_EACH_LANE(tgamma)
RAVINE_EACH_LANE(lgamma)
RAVINE_EACH_LANE(floor)
RAVINE_EACH_LANE(ceil)
RAVINE_EACH_LANE(round)
RAVINE_EACH_LANE(trunc)
RAVINE_EACH_LANE_OF_TWO(atan2)
RAVINE_EACH_LANE_OF_TWO(hypot)
RAVINE_EACH_LANE_OF_TWO(fmod)
RAVINE_EACH_LANE_OF_TWO(fmin)
RAVINE_EACH_LANE_OF_TWO(fmax)
RAVINE_EACH_LANE_OF_TWO(copysign)

#undef RAVINE_EACH_LANE
#undef RAVINE_EACH_LANE_OF_TWO

/// Lanes may disagree, so a comparison has no answer.
template <Object A, Object B, Packed P = CommonPack<A, B>>
std::partial_ordering operator<=>(const A& /*a*/, const B& /*b*/) {
  static_assert(!Packed<P>, "ravine: a model that branches must take `double t`, not `auto t`");
  return std::partial_ordering::unordered;
}

template <Object A, Object B, Packed P = CommonPack<A, B>>
bool operator==(const A& a, const B& b) {
  return std::is_eq(a <=> b);
}

}  // namespace ravine
