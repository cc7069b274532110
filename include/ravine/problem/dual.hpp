#pragma once

#include <cmath>
#include <numbers>

#include <ravine/problem/dual_number.hpp>

// <cmath> for dual numbers. Call these unqualified, so that one model serves plain numbers too.

namespace ravine {
namespace detail {

/// The derivative of lgamma, by reflection, recurrence and the asymptotic series.
inline double digamma(double x) {
  if (x <= 0) {
    return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * x);
  }
  double sum = 0;
  while (x < 15) {
    sum -= 1 / x;
    x += 1;
  }
  const double u = 1 / (x * x);
  return sum + std::log(x) - 1 / (2 * x) -
         u * (1.0 / 12 - u * (1.0 / 120 - u * (1.0 / 252 - u * (1.0 / 240 - u / 132))));
}

template <Lanewise Number>
Number lanewise_digamma(Number x) {
  if constexpr (Real<Number>) {
    return static_cast<Number>(digamma(x));
  } else {
    return each_lane(x, x, [](auto a, auto) { return lanewise_digamma(a); });
  }
}

/// The derivative of a^b by a, given the power itself.
template <Lanewise Number>
Number slope_by_base(Number a, Number b, Number power) {
  const Number one = 1;
  const Number at_zero =
      if_less(one, b, Number(0), if_less(b, one, Number(infinity<ScalarOf<Number>>), one));
  return if_zero(b, b, b * if_zero(a, at_zero, power / a));
}

}  // namespace detail

/// The dual number that a call with these two arguments works in.
template <class A, class B>
  requires(DualNumber<A> && std::convertible_to<B, A>) ||
              (DualNumber<B> && std::convertible_to<A, B>)
using CommonDual = std::conditional_t<DualNumber<A>, A, B>;

// Defines y = name(x) with the given slope. RAVINE_SINGULAR is for slopes that can be infinite
// where the value is finite.
#define RAVINE_CHAIN(name, derivatives)                                             \
  template <DualNumber D, Lanewise Number = typename D::Value>                      \
  D name(const D& a) {                                                              \
    using std::name, std::cos, std::cosh, std::exp, std::sin, std::sinh, std::sqrt; \
    const Number x = a.value();                                                     \
    const Number y = name(x);                                                       \
    return {y, derivatives};                                                        \
  }
#define RAVINE_SMOOTH(name, slope) RAVINE_CHAIN(name, a.partials() * static_cast<Number>(slope))
#define RAVINE_SINGULAR(name, slope) RAVINE_CHAIN(name, a.partials().times_singular(slope))
#define RAVINE_STEPWISE(name) RAVINE_CHAIN(name, typename D::Partials())

// Where exp has underflowed, as in exp(-a / t) at t = 0, the argument's derivative may be infinite.
RAVINE_CHAIN(
    exp, (a.partials() * y)
             .zero_if_less(x, static_cast<Number>(detail::Exponential<typename D::Scalar>::lowest)))
RAVINE_SMOOTH(abs, if_less(x, Number(0), Number(-1), Number(1)))
RAVINE_SMOOTH(exp2, y* std::numbers::ln2)
RAVINE_SMOOTH(expm1, exp(x))
RAVINE_SMOOTH(log, 1 / x)
RAVINE_SMOOTH(log2, std::numbers::log2e / x)
RAVINE_SMOOTH(log10, std::numbers::log10e / x)
RAVINE_SMOOTH(log1p, 1 / (1 + x))
RAVINE_SMOOTH(sin, cos(x))
RAVINE_SMOOTH(cos, -sin(x))
RAVINE_SMOOTH(tan, 1 + y * y)
RAVINE_SMOOTH(atan, 1 / (1 + x * x))
RAVINE_SMOOTH(sinh, cosh(x))
RAVINE_SMOOTH(cosh, sinh(x))
RAVINE_SMOOTH(tanh, (1 - y) * (1 + y))
RAVINE_SMOOTH(asinh, 1 / sqrt(x * x + 1))
RAVINE_SMOOTH(atanh, 1 / ((1 - x) * (1 + x)))
RAVINE_SMOOTH(erf, 2 * std::numbers::inv_sqrtpi * exp(-x * x))
RAVINE_SMOOTH(erfc, -2 * std::numbers::inv_sqrtpi * exp(-x * x))
RAVINE_SMOOTH(lgamma, detail::lanewise_digamma(x))
RAVINE_SMOOTH(tgamma, y* detail::lanewise_digamma(x))
RAVINE_SINGULAR(sqrt, 1 / (2 * y))
RAVINE_SINGULAR(cbrt, 1 / (3 * y * y))
RAVINE_SINGULAR(asin, 1 / sqrt((1 - x) * (1 + x)))
RAVINE_SINGULAR(acos, -1 / sqrt((1 - x) * (1 + x)))
RAVINE_SINGULAR(acosh, 1 / sqrt((x - 1) * (x + 1)))
RAVINE_STEPWISE(floor)
RAVINE_STEPWISE(ceil)
RAVINE_STEPWISE(round)
RAVINE_STEPWISE(trunc)

#undef RAVINE_CHAIN
#undef RAVINE_SMOOTH
#undef RAVINE_SINGULAR
#undef RAVINE_STEPWISE

template <DualNumber D>
D fabs(const D& a) {
  return abs(a);
}

template <DualNumber D>
bool isfinite(const D& a) {
  return std::isfinite(a.value());
}

template <DualNumber D>
bool isnan(const D& a) {
  return std::isnan(a.value());
}

template <DualNumber D>
bool isinf(const D& a) {
  return std::isinf(a.value());
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D pow(const A& base, const B& exponent) {
  using Number = typename D::Value;
  using std::log, std::pow;
  const Number a = D(base).value();
  const Number b = D(exponent).value();
  Number power;
  if constexpr (std::is_arithmetic_v<B>) {
    if (exponent == 2) {
      return base * base;
    }
    power = pow(a, static_cast<typename D::Scalar>(exponent));
  } else {
    power = pow(a, b);
  }
  typename D::Partials partials;
  if constexpr (DualNumber<A>) {
    partials = base.partials().times_singular(detail::slope_by_base(a, b, power));
  }
  if constexpr (DualNumber<B>) {
    const Number slope = if_zero(power, power, power * log(a));
    partials = partials + exponent.partials().times_singular(slope);
  }
  return {power, partials};
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D atan2(const A& rise, const B& run) {
  using std::atan2;
  const D y = rise;
  const D x = run;
  const auto square = x.value() * x.value() + y.value() * y.value();
  return {atan2(y.value(), x.value()),
          (y.partials() * x.value() + x.partials() * -y.value()).times_singular(1 / square)};
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D hypot(const A& first, const B& second) {
  using std::hypot;
  const D x = first;
  const D y = second;
  const auto length = hypot(x.value(), y.value());
  return {length, (x.partials() * x.value() + y.partials() * y.value()).times_singular(1 / length)};
}

template <Object A, Object B, Object C>
  requires DualNumber<A> || DualNumber<B> || DualNumber<C>
auto hypot(const A& x, const B& y, const C& z) {
  using std::hypot;
  return hypot(hypot(x, y), z);
}

template <Object A, Object B, Object C>
  requires DualNumber<A> || DualNumber<B> || DualNumber<C>
auto fma(const A& a, const B& b, const C& c) {
  return a * b + c;
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D fmod(const A& dividend, const B& divisor) {
  using std::fmod, std::round;
  const D a = dividend;
  const D b = divisor;
  const auto rest = fmod(a.value(), b.value());
  return {rest, a.partials() + b.partials() * round((rest - a.value()) / b.value())};
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D copysign(const A& magnitude, const B& sign) {
  using std::copysign;
  return abs(D(magnitude)) * copysign(typename D::Value(1), D(sign).value());
}

/// The first argument where the two are equal.
template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D fmax(const A& first, const B& second) {
  using Number = typename D::Value;
  const D a = first;
  const D b = second;
  const Number takes_second = if_less(a.value(), b.value(), Number(1), Number(0));
  return {if_less(a.value(), b.value(), b.value(), a.value()),
          a.partials().zero_if_less(Number(0), takes_second) +
              b.partials().zero_if_less(takes_second, Number(1))};
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D fmin(const A& first, const B& second) {
  return -fmax(-D(first), -D(second));
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D max(const A& first, const B& second) {
  return fmax(first, second);
}

template <Object A, Object B, DualNumber D = CommonDual<A, B>>
D min(const A& first, const B& second) {
  return fmin(first, second);
}

// These two are closer matches than std::max and std::min, which would have to branch.
template <Lanewise Number, int Count, bool Sparse>
auto max(const Dual<Number, Count, Sparse>& a, const Dual<Number, Count, Sparse>& b) {
  return fmax(a, b);
}

template <Lanewise Number, int Count, bool Sparse>
auto min(const Dual<Number, Count, Sparse>& a, const Dual<Number, Count, Sparse>& b) {
  return fmin(a, b);
}

}  // namespace ravine
