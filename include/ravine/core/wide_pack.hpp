#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <ravine/core/types.hpp>

#define RAVINE_AVX2 gnu::target("avx2,fma")
#define RAVINE_AVX512 gnu::target("avx512f,fma")

namespace ravine::detail {

/// The part of `Pack` that kernels need, at a width that the build's flags do not allow. It is
/// written in the vector extension of GCC and Clang, and takes on the instructions of the function
/// that it is inlined in: see dispatch.hpp.
template <Real Scalar, int Bytes>
class alignas(Bytes) WidePack {
 public:
  using Entry = Scalar;
  template <Real Other>
  using As = WidePack<Other, Bytes>;
  static constexpr int size = Bytes / sizeof(Scalar);
  using Lanes = std::array<Scalar, size>;

  WidePack() = default;

  // With a trivial copy, functions with and without AVX would pass a pack in different ways.
  EIGEN_ALWAYS_INLINE WidePack(const WidePack& other) : value_(other.value_) {}
  WidePack& operator=(const WidePack&) = default;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  EIGEN_ALWAYS_INLINE WidePack(Number value) {  // NOLINT(*-explicit-*)
    if (__builtin_constant_p(value)) {
      value_ = static_cast<Scalar>(value) - Register{};
    } else {
      fill(static_cast<Scalar>(value));
    }
  }

  static EIGEN_ALWAYS_INLINE WidePack load(const Scalar* source) {
    WidePack pack;
    __builtin_memcpy(&pack.value_, source, Bytes);
    return pack;
  }
  EIGEN_ALWAYS_INLINE void store(Scalar* target) const { __builtin_memcpy(target, &value_, Bytes); }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Lanes lanes() const {
    Lanes values;
    store(values.data());
    return values;
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar sum() const {
    if constexpr (size == 2) {
      return value_[0] + value_[1];
    } else {
      using Half = WidePack<Scalar, Bytes / 2>;
      const Lanes values = lanes();
      return (Half::load(values.data()) + Half::load(values.data() + size / 2)).sum();
    }
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE WidePack low_bits_as_exponent() const {
    return from(Register(Words(value_) << (std::numeric_limits<Scalar>::digits - 1)));
  }

  friend EIGEN_ALWAYS_INLINE WidePack operator+(WidePack a, WidePack b) {
    return from(a.value_ + b.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack operator-(WidePack a, WidePack b) {
    return from(a.value_ - b.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack operator*(WidePack a, WidePack b) {
    return from(a.value_ * b.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack operator/(WidePack a, WidePack b) {
    return from(a.value_ / b.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack operator-(WidePack a) { return from(-a.value_); }

  friend EIGEN_ALWAYS_INLINE WidePack fma(WidePack a, WidePack b, WidePack c) {
    return from(a.value_ * b.value_ + c.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack if_less(WidePack a, WidePack b, WidePack then,
                                              WidePack otherwise) {
    return from(a.value_ < b.value_ ? then.value_ : otherwise.value_);
  }
  friend EIGEN_ALWAYS_INLINE WidePack min(WidePack a, WidePack b) { return if_less(b, a, b, a); }
  friend EIGEN_ALWAYS_INLINE WidePack max(WidePack a, WidePack b) { return if_less(a, b, b, a); }
  friend EIGEN_ALWAYS_INLINE WidePack abs(WidePack a) {
    return from(Register(Words(a.value_) << 1 >> 1));
  }
  friend EIGEN_ALWAYS_INLINE WidePack sqrt(WidePack a) {
    a.take_root();
    return a;
  }

 private:
  using Word = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;
  using Words [[gnu::vector_size(Bytes)]] = Word;
  using Register [[gnu::vector_size(Bytes)]] = Scalar;

  static EIGEN_ALWAYS_INLINE WidePack from(const Register& value) {
    WidePack pack;
    pack.value_ = value;
    return pack;
  }

  // GCC would broadcast in pieces, unless the function that does it has the instruction.
  [[RAVINE_AVX2]] void fill(Scalar value)
    requires(Bytes == 32)
  {
    value_ = value - Register{};
  }
  [[RAVINE_AVX512]] void fill(Scalar value)
    requires(Bytes == 64)
  {
    value_ = value - Register{};
  }

  // The vector extension has no square root, and each compiler names its built-in differently.
  [[RAVINE_AVX2]] void take_root()
    requires(Bytes == 32)
  {
    if constexpr (sizeof(Scalar) == 8) {
      __asm__("vsqrtpd %0, %0" : "+v"(value_));
    } else {
      __asm__("vsqrtps %0, %0" : "+v"(value_));
    }
  }
  [[RAVINE_AVX512]] void take_root()
    requires(Bytes == 64)
  {
    if constexpr (sizeof(Scalar) == 8) {
      __asm__("vsqrtpd %0, %0" : "+v"(value_));
    } else {
      __asm__("vsqrtps %0, %0" : "+v"(value_));
    }
  }

  Register value_;
};

}  // namespace ravine::detail
