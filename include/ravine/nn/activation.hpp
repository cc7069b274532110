#pragma once

#include <ravine/core/dispatch.hpp>
#include <ravine/core/exponential.hpp>
#include <ravine/core/panel.hpp>

namespace ravine {

enum class Activation { tanh, sigmoid, relu, softplus, linear };

namespace detail {

/// target = f(source, target), pack by pack. The rows must fill whole packs of the widest kind.
template <Real Scalar, Object Function>
void combine(Input<Scalar> source, Panel<Scalar> target, Function f) {
  with_widest_pack<Scalar>([=]<AnyPack P>() RAVINE_FLATTEN {
    for (Index j = 0; j < target.columns; ++j) {
      for (Index i = 0; i < target.rows; i += P::size) {
        f(P::load(&source(i, j)), P::load(&target(i, j))).store(&target(i, j));
      }
    }
  });
}

/// A NaN stays a NaN.
template <Activation Kind, AnyPack P>
EIGEN_ALWAYS_INLINE P activated(P z) {
  if constexpr (Kind == Activation::tanh) {
    return hyperbolic_tangent(z);
  } else if constexpr (Kind == Activation::sigmoid) {
    const P e = Exponential<typename P::Entry, P>(-abs(z)).value();
    return if_less(z, P(0), e, P(1)) / (e + 1);
  } else if constexpr (Kind == Activation::relu) {
    return max(z, P(0));
  } else if constexpr (Kind == Activation::softplus) {
    return max(z, P(0)) + log_one_plus(Exponential<typename P::Entry, P>(-abs(z)).value());
  } else {
    return z;
  }
}

/// Calls `use<Kind>()` with the activation as a constant.
template <Object Use>
EIGEN_ALWAYS_INLINE RAVINE_FLATTEN void with_activation(Activation activation, Use use) {
  switch (activation) {
    case Activation::tanh:
      return use.template operator()<Activation::tanh>();
    case Activation::sigmoid:
      return use.template operator()<Activation::sigmoid>();
    case Activation::relu:
      return use.template operator()<Activation::relu>();
    case Activation::softplus:
      return use.template operator()<Activation::softplus>();
    case Activation::linear:
      return use.template operator()<Activation::linear>();
  }
}

/// Applies the activation in place.
template <Real Scalar>
void activate(Activation activation, Panel<Scalar> values) {
  with_activation(activation, [&]<Activation Kind>() {
    if constexpr (Kind != Activation::linear) {
      combine(values, values, []<AnyPack P>(P z, P /*same*/) { return activated<Kind>(z); });
    }
  });
}

/// Multiplies `deltas` by the activation's slope, which its `outputs` determine.
template <Real Scalar>
void apply_slope(Activation activation, Input<Scalar> outputs, Panel<Scalar> deltas) {
  switch (activation) {
    case Activation::tanh:
      return combine(outputs, deltas, [](auto y, auto d) { return d * (1 - y) * (1 + y); });
    case Activation::sigmoid:
      return combine(outputs, deltas, [](auto y, auto d) { return d * y * (1 - y); });
    case Activation::relu:
      return combine(outputs, deltas, [](auto y, auto d) { return if_less(0, y, d, 0); });
    case Activation::softplus:
      return combine(outputs, deltas, []<AnyPack P>(P y, P d) {
        return -d * Exponential<Scalar, P>(-y).minus_one();
      });
    case Activation::linear:
      return;
  }
}

}  // namespace detail
}  // namespace ravine
