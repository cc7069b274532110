#pragma once

#include <concepts>

#include <ravine/core/pack.hpp>

// A plain x86-64 build may assume SSE2 only, which has a quarter of a recent processor's speed. So
// it also compiles its kernels for AVX2 and for AVX-512, and picks among them at run time.
#ifndef RAVINE_DISPATCH
#if defined(__GNUC__) && defined(__x86_64__) && !defined(__AVX2__) && !defined(_WIN32) && \
    !defined(EIGEN_DONT_VECTORIZE)
#define RAVINE_DISPATCH 1
#else
#define RAVINE_DISPATCH 0
#endif
#endif

#if RAVINE_DISPATCH
#include <ravine/core/wide_pack.hpp>
#endif

namespace ravine::detail {

/// The lanes of the widest pack that a kernel may use on any processor. The others divide it.
template <Real Scalar>
inline constexpr Index product_lanes = RAVINE_DISPATCH ? 64 / sizeof(Scalar) : Pack<Scalar>::size;

/// Whether packs of this many bytes come with 32 registers rather than 16.
constexpr bool has_many_registers(std::size_t bytes) { return bytes == 64 || EIGEN_ARCH_ARM64; }

/// `run(kernel)` inlines the kernel, in the instructions that packs of type P need.
///
/// Clang flattens one level at a time, so parts that call large lambdas need `RAVINE_FLATTEN` too.
/// Code that is left outside is right but slow. Capture by value: the kernel runs on a copy of
/// itself, whose members no store can alias.
template <AnyPack P>
struct InstructionsFor {
  template <std::invocable Kernel>
  RAVINE_FLATTEN static void run(const Kernel& kernel) {
    Kernel{kernel}();
  }
};

#if RAVINE_DISPATCH
template <Real Scalar>
struct InstructionsFor<WidePack<Scalar, 32>> {
  template <std::invocable Kernel>
  [[RAVINE_AVX2]] RAVINE_FLATTEN static void run(const Kernel& kernel) {
    Kernel{kernel}();
  }
};

template <Real Scalar>
struct InstructionsFor<WidePack<Scalar, 64>> {
  template <std::invocable Kernel>
  [[RAVINE_AVX512]] RAVINE_FLATTEN static void run(const Kernel& kernel) {
    Kernel{kernel}();
  }
};

/// The width of this processor's widest registers with fused multiply-add, or else 16. Tests lower
/// it, to reach the narrower kernels.
inline int& register_bytes() {
  static int bytes = [] {
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return !avx2 ? 16 : __builtin_cpu_supports("avx512f") ? 64 : 32;
  }();
  return bytes;
}
#endif

/// Calls `use<P>()` as ordinary code, where P is this processor's widest pack.
template <Real Scalar, Object Use>
EIGEN_ALWAYS_INLINE auto choose_pack(Use use) {
#if RAVINE_DISPATCH
  if (register_bytes() == 64) {
    return use.template operator()<WidePack<Scalar, 64>>();
  }
  if (register_bytes() == 32) {
    return use.template operator()<WidePack<Scalar, 32>>();
  }
#endif
  return use.template operator()<Pack<Scalar>>();
}

template <Real Scalar>
Index widest_lanes() {
  return choose_pack<Scalar>([]<AnyPack P>() -> Index { return P::size; });
}

/// Calls `kernel<P>()` in the instructions of P, this processor's widest pack.
template <Real Scalar, Object Kernel>
EIGEN_ALWAYS_INLINE void with_widest_pack(Kernel kernel) {
  choose_pack<Scalar>([&]<AnyPack P>() {
    InstructionsFor<P>::run([kernel]() RAVINE_FLATTEN { kernel.template operator()<P>(); });
  });
}

}  // namespace ravine::detail
