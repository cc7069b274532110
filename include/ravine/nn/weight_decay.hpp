#pragma once

#include <cmath>

#include <ravine/core/require.hpp>

namespace ravine::detail {

/// The user's weight decay, in the network's scalar.
template <Real Scalar>
Scalar checked_decay(double decay) {
  require(decay >= 0 && std::isfinite(static_cast<Scalar>(decay)), "the weight decay is ", decay,
          "; it must be finite, and 0 or more");
  return static_cast<Scalar>(decay);
}

/// decay |weights|^2 / 2, which without decay is 0 even if the norm overflows.
template <Real Scalar>
Scalar decay_cost(Scalar decay, const Vector<Scalar>& weights) {
  return decay > 0 ? decay * weights.squaredNorm() / 2 : 0;
}

}  // namespace ravine::detail
