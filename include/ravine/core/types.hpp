#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Ravine needs NaN and infinity: remove -ffast-math, or add -fno-finite-math-only after it."
#endif

#include <concepts>
#include <limits>
#include <type_traits>

// GCC 12 warns of the deliberately undefined operands in its own AVX-512 intrinsics, and of loads
// in loops that a short vector never enters.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ == 12 && defined(__AVX512F__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Warray-bounds"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Core>

// Unrolls a short loop of fixed length even at -O2, so that its arrays become registers.
#if defined(__clang__)
#define RAVINE_UNROLL _Pragma("unroll 16")
#elif defined(__GNUC__)
#define RAVINE_UNROLL _Pragma("GCC unroll 16")
#else
#define RAVINE_UNROLL
#endif

// Inlines all that a function calls. Without optimisation that would only cost compile time.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define RAVINE_FLATTEN __attribute__((flatten))
#else
#define RAVINE_FLATTEN
#endif

namespace ravine {

using Index = Eigen::Index;

/// The scalars that solvers and models work in.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <Real Scalar, int Size = Eigen::Dynamic>
using Vector = Eigen::Matrix<Scalar, Size, 1>;

template <Real Scalar, int Rows = Eigen::Dynamic, int Columns = Eigen::Dynamic>
using Matrix = Eigen::Matrix<Scalar, Rows, Columns>;

namespace detail {

template <class Derived>
  requires std::is_class_v<Derived>
void is_dense(const Eigen::DenseBase<Derived>& object);

}  // namespace detail

/// Any dense Eigen matrix, array or expression.
template <class T>
concept Dense = requires(const T& object) { detail::is_dense(object); };

/// A dense object with one column at compile time.
template <class T>
concept Column = Dense<T> && std::remove_cvref_t<T>::ColsAtCompileTime == 1;

/// A `Vector` that owns its entries, of fixed or dynamic size: what a problem receives as x.
template <class T>
concept Point = Column<T> && std::same_as<T, Vector<typename T::Scalar, T::RowsAtCompileTime>>;

/// Anything that can be passed, for parameters whose members are checked where a better message can
/// be given.
template <class T>
concept Object = !std::is_void_v<T>;

template <Real Scalar>
inline constexpr Scalar epsilon = std::numeric_limits<Scalar>::epsilon();

template <Real Scalar>
inline constexpr Scalar infinity = std::numeric_limits<Scalar>::infinity();

template <Real Scalar>
inline constexpr Scalar not_a_number = std::numeric_limits<Scalar>::quiet_NaN();

/// The value of a limit that does not bind.
inline constexpr Index unlimited = std::numeric_limits<Index>::max();

namespace detail {

/// For a `static_assert` that names the remedy. A bare concept would bury that message under the
/// compiler's own account of it.
template <bool Condition>
inline constexpr bool holds = Condition;

/// The number of blocks of `size` that cover `count` items.
constexpr Index block_count(Index count, Index size) { return (count + size - 1) / size; }

constexpr Index round_up(Index count, Index multiple) {
  return block_count(count, multiple) * multiple;
}

}  // namespace detail
}  // namespace ravine
