#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <utility>

#include <ravine/core/pack.hpp>
#include <ravine/core/types.hpp>

namespace ravine::detail {

/// Consecutive rows that a kernel keeps in registers while it visits many columns: `Count` packs of
/// the columns' type `Stored`, or the packs P of vectors that cover the same rows. A run of one
/// pack may reach past the end of the vectors, and reads zeros there.
template <Real Scalar, Real Stored, AnyPack P, int Count>
struct PackRun {
  using StoredPack = typename P::template As<Stored>;
  static constexpr int size = Count * StoredPack::size;
  using Packs = std::array<StoredPack, Count>;
  using Values = std::array<P, size / P::size>;

  Index row;
  Index end;  ///< Of the vectors.

  /// The values `make(0)`, `make(1)` and so on.
  template <std::invocable<int> Make>
  static EIGEN_ALWAYS_INLINE Values each(Make make) {
    Values values;
    RAVINE_UNROLL for (int p = 0; p < size / P::size; ++p) { values[p] = make(p); }
    return values;
  }

  template <std::invocable<int> Make>
  static EIGEN_ALWAYS_INLINE P total(Make make) {
    P sum = make(0);
    RAVINE_UNROLL for (int p = 1; p < size / P::size; ++p) { sum = sum + make(p); }
    return sum;
  }

  /// `absent` stands in for the entries of a null vector.
  EIGEN_ALWAYS_INLINE Values read(const Scalar* vector, Scalar absent = 0) const {
    if (vector == nullptr) {
      return each([&](int /*p*/) { return P(absent); });
    }
    return each([&](int p) {
      const Index first = row + Index{p} * P::size;
      return is_whole(first) ? P::load(vector + first)
                             : gather(vector, first, std::make_integer_sequence<int, P::size>());
    });
  }

  EIGEN_ALWAYS_INLINE void write(const Values& values, Scalar* vector) const {
    RAVINE_UNROLL for (int p = 0; p < size / P::size; ++p) {
      const Index first = row + Index{p} * P::size;
      if (is_whole(first)) {
        values[p].store(vector + first);
        continue;
      }
      std::array<Scalar, P::size> lanes;
      values[p].store(lanes.data());
      RAVINE_UNROLL for (int k = 0; k < P::size; ++k) {
        if (first + k < end) {
          vector[first + k] = lanes[k];
        }
      }
    }
  }

  static EIGEN_ALWAYS_INLINE Packs load(const Stored* source) {
    Packs packs;
    RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
      packs[p] = StoredPack::load(source + p * StoredPack::size);
    }
    return packs;
  }

  static EIGEN_ALWAYS_INLINE void store(const Packs& packs, Stored* target) {
    RAVINE_UNROLL for (int p = 0; p < Count; ++p) { packs[p].store(target + p * StoredPack::size); }
  }

  /// The values times a factor that brings them into the stored type's range. Where the types are
  /// the same there is no need for one, and it is ignored.
  static EIGEN_ALWAYS_INLINE Packs narrow(const Values& values, Scalar factor) {
    if constexpr (std::same_as<Stored, Scalar>) {
      return values;
    } else {
      const Values scaled = each([&](int p) { return values[p] * P(factor); });
      Packs packs;
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
        convert<Scalar, Stored>(&scaled[p * ratio], &packs[p]);
      }
      return packs;
    }
  }

  /// The reverse.
  static EIGEN_ALWAYS_INLINE Values widen(const Packs& packs, Scalar factor) {
    if constexpr (std::same_as<Stored, Scalar>) {
      return packs;
    } else {
      Values values;
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
        convert<Stored, Scalar>(&packs[p], &values[p * ratio]);
      }
      return each([&](int p) { return values[p] * P(factor); });
    }
  }

  static EIGEN_ALWAYS_INLINE void add_multiple(Stored factor, const Packs& packs, Packs& sum) {
    RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
      sum[p] = fma(StoredPack(factor), packs[p], sum[p]);
    }
  }

  /// Adds a'b to the k-th of some products, each of which is spread over the lanes of a pack.
  static EIGEN_ALWAYS_INLINE void add_product(const Packs& a, const Packs& b, Index k,
                                              Stored* products) {
    Stored* const place = products + k * StoredPack::size;
    StoredPack sum = a[0] * b[0];
    RAVINE_UNROLL for (int p = 1; p < Count; ++p) { sum = fma(a[p], b[p], sum); }
    (sum + StoredPack::load(place)).store(place);
  }

  /// Has the run that lies `bytes` beyond `source` brought from memory, unless that is zero.
  static EIGEN_ALWAYS_INLINE void expect([[maybe_unused]] const Stored* source,
                                         [[maybe_unused]] Index bytes) {
#ifdef __GNUC__
    if (bytes > 0) {
      RAVINE_UNROLL for (std::size_t k = 0; k < size * sizeof(Stored); k += 64) {
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(source) + bytes + k;
        __builtin_prefetch(reinterpret_cast<const void*>(address));
      }
    }
#endif
  }

 private:
  static constexpr int ratio = StoredPack::size / P::size;

  [[nodiscard]] EIGEN_ALWAYS_INLINE bool is_whole(Index first) const {
    return Count > 1 || first + P::size <= end;
  }

  /// In registers, since a pack that is loaded from scalars just stored has to wait for them.
  template <int... Lane>
  EIGEN_ALWAYS_INLINE P gather(const Scalar* vector, Index first,
                               std::integer_sequence<int, Lane...> /*lanes*/) const {
#ifdef __GNUC__
    using Lanes [[gnu::vector_size(sizeof(P))]] = Scalar;
#else
    using Lanes = std::array<Scalar, P::size>;
#endif
    const Lanes lanes{(first + Lane < end ? vector[first + Lane] : 0)...};
    typename P::Lanes entries;
    std::memcpy(entries.data(), &lanes, sizeof lanes);
    return P::load(entries.data());
  }

  /// As many entries as a stored pack has.
  template <Real From, Real To>
  static EIGEN_ALWAYS_INLINE void convert(const void* source, void* target) {
#ifdef __GNUC__
    using Source [[gnu::vector_size(StoredPack::size * sizeof(From))]] = From;
    using Target [[gnu::vector_size(StoredPack::size * sizeof(To))]] = To;
    Source given;
    std::memcpy(&given, source, sizeof given);
    const Target converted = __builtin_convertvector(given, Target);
#else
    Vector<From, StoredPack::size> given;
    std::memcpy(given.data(), source, sizeof given);
    const Vector<To, StoredPack::size> converted = given.template cast<To>();
#endif
    std::memcpy(target, &converted, sizeof converted);
  }
};

}  // namespace ravine::detail
