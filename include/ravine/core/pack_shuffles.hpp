#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include <ravine/core/pack.hpp>

// Work across the lanes of any kind of pack.

namespace ravine::detail {

template <int First, AnyPack P, int... K>
EIGEN_ALWAYS_INLINE P interleave(P a, P b, std::integer_sequence<int, K...> /*lanes*/) {
  using Scalar = typename P::Entry;
  typename P::Lanes first = a.lanes();
  const typename P::Lanes second = b.lanes();
#ifdef __GNUC__
  using Register [[gnu::vector_size(sizeof(P))]] = Scalar;
  Register x;
  Register y;
  std::memcpy(&x, first.data(), sizeof x);
  std::memcpy(&y, second.data(), sizeof y);
#ifdef __clang__
  x = __builtin_shufflevector(x, y, (First + K / 2 + K % 2 * P::size)...);
#else
  using Word = std::conditional_t<sizeof(Scalar) == 8, std::int64_t, std::int32_t>;
  using Places [[gnu::vector_size(sizeof(P))]] = Word;
  x = __builtin_shuffle(x, y, Places{(First + K / 2 + K % 2 * P::size)...});
#endif
  std::memcpy(first.data(), &x, sizeof x);
#else
  first = {Scalar{(K % 2 == 0 ? first : second)[First + K / 2]}...};
#endif
  return P::load(first.data());
}

/// The lanes of a and of b in turn, from their lower or their upper halves.
template <bool Upper, AnyPack P>
EIGEN_ALWAYS_INLINE P interleave(P a, P b) {
  return interleave<Upper ? P::size / 2 : 0>(a, b, std::make_integer_sequence<int, P::size>());
}

/// Each round interleaves the first half of the packs with the second.
template <AnyPack P>
EIGEN_ALWAYS_INLINE void transpose_square(P (&square)[P::size]) {
  constexpr int rounds = std::countr_zero(unsigned{P::size});
  RAVINE_UNROLL for (int round = 0; round < rounds; ++round) {
    P next[P::size];
    RAVINE_UNROLL for (int k = 0; k < P::size / 2; ++k) {
      next[2 * k] = interleave<false>(square[k], square[k + P::size / 2]);
      next[2 * k + 1] = interleave<true>(square[k], square[k + P::size / 2]);
    }
    RAVINE_UNROLL for (int k = 0; k < P::size; ++k) { square[k] = next[k]; }
  }
}

/// Lane k is the sum of pack k, for a third of the cost of separate sums. The packs are spoilt.
template <AnyPack P, int Count = P::size>
EIGEN_ALWAYS_INLINE P sum_each(P (&packs)[P::size]) {
  if constexpr (Count == 1) {
    return packs[0];
  } else {
    RAVINE_UNROLL for (int k = 0; k < Count / 2; ++k) {
      packs[k] = interleave<false>(packs[k], packs[k + Count / 2]) +
                 interleave<true>(packs[k], packs[k + Count / 2]);
    }
    return sum_each<P, Count / 2>(packs);
  }
}

}  // namespace ravine::detail
