#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

#include <ravine/core/types.hpp>

namespace ravine {

/// A `Pack`, or one of the wider packs that dispatch.hpp picks at run time.
template <class P>
concept AnyPack = Real<typename P::Entry> && P::size >= 1;

/// These two let one formula choose between values for scalars and packs alike.
template <Real Scalar>
EIGEN_ALWAYS_INLINE Scalar if_less(Scalar a, Scalar b, Scalar then, Scalar otherwise) {
  return a < b ? then : otherwise;
}

template <Real Scalar>
EIGEN_ALWAYS_INLINE Scalar if_zero(Scalar a, Scalar then, Scalar otherwise) {
  return a == 0 ? then : otherwise;
}

/// One SIMD register of scalars, as wide as the build allows, on Eigen's packet operations.
/// A scalar converts to a pack that holds it in every lane.
template <Real Scalar>
class Pack {
 public:
  using Entry = Scalar;
  template <Real Other>
  using As = Pack<Other>;
  using Register = typename Eigen::internal::packet_traits<Scalar>::type;
  static constexpr int size = Eigen::internal::packet_traits<Scalar>::size;
  using Lanes = std::array<Scalar, size>;

  Pack() = default;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  EIGEN_ALWAYS_INLINE Pack(Number value)  // NOLINT(*-explicit-*)
      : value_(Eigen::internal::pset1<Register>(static_cast<Scalar>(value))) {}

  static EIGEN_ALWAYS_INLINE Pack from(Register value) {
    Pack pack;
    pack.value_ = value;
    return pack;
  }

  /// Neither `load` nor `store` needs an aligned address.
  static EIGEN_ALWAYS_INLINE Pack load(const Scalar* source) {
    return from(Eigen::internal::ploadu<Register>(source));
  }
  EIGEN_ALWAYS_INLINE void store(Scalar* target) const { Eigen::internal::pstoreu(target, value_); }

  /// Stores no more than `count` lanes.
  EIGEN_ALWAYS_INLINE void store_first(Index count, Scalar* target) const {
    if (count >= size) {
      store(target);
    } else {
      std::copy_n(lanes().data(), count, target);
    }
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Register raw() const { return value_; }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Lanes lanes() const {
    Lanes values;
    store(values.data());
    return values;
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar sum() const {
    return sum_by_halves<size>(lanes().data());
  }

  /// Each lane's bits, shifted left by the length of a mantissa.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Pack low_bits_as_exponent() const {
    using Word = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;
    constexpr int mantissa = std::numeric_limits<Scalar>::digits - 1;
#ifdef __GNUC__
    using Words [[gnu::vector_size(sizeof(Pack))]] = Word;
    return std::bit_cast<Pack>(std::bit_cast<Words>(*this) << mantissa);
#else
    auto words = std::bit_cast<std::array<Word, size>>(*this);
    for (Word& word : words) {
      word <<= mantissa;
    }
    return std::bit_cast<Pack>(words);
#endif
  }

  friend EIGEN_ALWAYS_INLINE Pack operator+(Pack a, Pack b) {
    return from(Eigen::internal::padd(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack operator-(Pack a, Pack b) {
    return from(Eigen::internal::psub(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack operator*(Pack a, Pack b) {
    return from(Eigen::internal::pmul(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack operator/(Pack a, Pack b) {
    return from(Eigen::internal::pdiv(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack operator-(Pack a) { return a * Pack(-1); }
  friend EIGEN_ALWAYS_INLINE Pack operator+(Pack a) { return a; }

  EIGEN_ALWAYS_INLINE Pack& operator+=(Pack other) { return *this = *this + other; }
  EIGEN_ALWAYS_INLINE Pack& operator-=(Pack other) { return *this = *this - other; }
  EIGEN_ALWAYS_INLINE Pack& operator*=(Pack other) { return *this = *this * other; }
  EIGEN_ALWAYS_INLINE Pack& operator/=(Pack other) { return *this = *this / other; }

  /// a b + c, fused where the processor can.
  friend EIGEN_ALWAYS_INLINE Pack fma(Pack a, Pack b, Pack c) {
    return from(Eigen::internal::pmadd(a.value_, b.value_, c.value_));
  }

  /// These two keep a NaN in `a`.
  friend EIGEN_ALWAYS_INLINE Pack min(Pack a, Pack b) {
    return from(Eigen::internal::pmin(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack max(Pack a, Pack b) {
    return from(Eigen::internal::pmax(a.value_, b.value_));
  }
  friend EIGEN_ALWAYS_INLINE Pack abs(Pack a) { return from(Eigen::internal::pabs(a.value_)); }

  /// In each lane, `a < b ? then : otherwise`.
  friend EIGEN_ALWAYS_INLINE Pack if_less(Pack a, Pack b, Pack then, Pack otherwise) {
#ifdef __GNUC__  // Eigen's masks go through a vector register, which costs AVX-512 its own.
    return from(a.value_ < b.value_ ? then.value_ : otherwise.value_);
#else
    return select(Eigen::internal::pcmp_lt(a.value_, b.value_), then, otherwise);
#endif
  }

  /// In each lane, `a == 0 ? then : otherwise`.
  friend EIGEN_ALWAYS_INLINE Pack if_zero(Pack a, Pack then, Pack otherwise) {
#ifdef __GNUC__
    return from(a.value_ == 0 ? then.value_ : otherwise.value_);
#else
    return select(Eigen::internal::pcmp_eq(a.value_, Pack(0).value_), then, otherwise);
#endif
  }

 private:
  /// Eigen's own sum takes horizontal additions, which are slow on many processors.
  template <int Count>
  static EIGEN_ALWAYS_INLINE Scalar sum_by_halves(const Scalar* values) {
    if constexpr (Count <= 2) {
      return Count == 2 ? values[0] + values[Count - 1] : values[0];
    } else {
      using Half = Vector<Scalar, Count / 2>;
      const Half sums = Half::Map(values) + Half::Map(values + Count / 2);
      return sum_by_halves<Count / 2>(sums.data());
    }
  }

  static EIGEN_ALWAYS_INLINE Pack select(Register mask, Pack then, Pack otherwise) {
    return from(Eigen::internal::pselect(mask, then.value_, otherwise.value_));
  }

  Register value_;
};

}  // namespace ravine
