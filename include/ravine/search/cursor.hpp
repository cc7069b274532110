#pragma once

#include <array>
#include <cstddef>

#include <ravine/core/dispatch.hpp>
#include <ravine/core/types.hpp>

namespace ravine::detail {

/// A place in several vectors at once. `Value` is a pack or, near their end, a scalar.
template <Real Scalar, Object Value>
struct Cursor {
  Index row;

  EIGEN_ALWAYS_INLINE Value operator()(const Scalar* source) const {
    if constexpr (Real<Value>) {
      return source[row];
    } else {
      return Value::load(source + row);
    }
  }

  /// `absent` stands in for the entries of a null vector.
  EIGEN_ALWAYS_INLINE Value operator()(const Scalar* source, Scalar absent) const {
    return source != nullptr ? (*this)(source) : Value{absent};
  }

  EIGEN_ALWAYS_INLINE void set(Scalar* target, Value value) const {
    if constexpr (Real<Value>) {
      target[row] = value;
    } else {
      value.store(target + row);
    }
  }
};

template <Real Scalar, std::size_t Width, Object Value, Object Body>
EIGEN_ALWAYS_INLINE void add_terms(const Body& body, Index row, std::array<Value, Width>& sums) {
  if constexpr (Width == 0) {
    body(Cursor<Scalar, Value>{row});
  } else {
    const std::array<Value, Width> terms = body(Cursor<Scalar, Value>{row});
    RAVINE_UNROLL for (std::size_t k = 0; k < Width; ++k) { sums[k] = sums[k] + terms[k]; }
  }
}

/// Calls `body(cursor)` over a range of rows, and totals the arrays of `Width` terms that it
/// returns. The body should capture by value, so that its stores cannot seem to change what it
/// refers to.
template <Real Scalar, std::size_t Width, AnyPack Lanes = Pack<Scalar>, Object Body>
RAVINE_FLATTEN EIGEN_ALWAYS_INLINE std::array<Scalar, Width> sum_lanes(Index row, Index end,
                                                                       const Body& body) {
  std::array<Scalar, Width> totals{};
  if (row + Lanes::size <= end) {
    std::array<Lanes, Width> parts{};
    for (; row + Lanes::size <= end; row += Lanes::size) {
      add_terms<Scalar>(body, row, parts);
    }
    RAVINE_UNROLL for (std::size_t k = 0; k != Width; ++k) { totals[k] = parts[k].sum(); }
  }
  for (; row < end; ++row) {
    add_terms<Scalar>(body, row, totals);
  }
  return totals;
}

/// The same over all rows, in the widest packs that the processor has.
template <Real Scalar, std::size_t Width, Object Body>
std::array<Scalar, Width> sum_widest(Index rows, const Body& body) {
  std::array<Scalar, Width> totals;
  with_widest_pack<Scalar>([=, &totals]<AnyPack P>() RAVINE_FLATTEN {
    totals = sum_lanes<Scalar, Width, P>(0, rows, Body(body));
  });
  return totals;
}

}  // namespace ravine::detail
