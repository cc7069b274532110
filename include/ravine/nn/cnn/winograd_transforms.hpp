#pragma once

#include <concepts>

#include <ravine/core/pack.hpp>

// Winograd's F(2x2, 3x3), as Lavin and Gray (2016) apply it to convolutions. A 4x4 patch d and a
// 3x3 kernel g give 2x2 outputs in 16 products rather than 36:
//
//     A ((G g G') .* (B d B')) A'.

namespace ravine::detail::winograd {

/// A constant matrix, of at most 4 x 4.
struct Rule {
  int rows;
  int columns;
  int halves[4][4];  ///< Twice the entries.

  [[nodiscard]] constexpr Rule transposed() const {
    Rule other{columns, rows, {}};
    for (int k = 0; k < 16; ++k) {
      other.halves[k / 4][k % 4] = halves[k % 4][k / 4];
    }
    return other;
  }
};

inline constexpr Rule patch{
    4, 4, {{2, 0, -2, 0}, {0, 2, 2, 0}, {0, -2, 2, 0}, {0, 2, 0, -2}}};             // B
inline constexpr Rule kernel{4, 3, {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}};  // G
inline constexpr Rule output{2, 4, {{2, 2, 2, 0}, {0, 2, -2, -2}}};                 // A

// Derivatives go back through the transposes.
inline constexpr Rule patch_back = patch.transposed();
inline constexpr Rule kernel_back = kernel.transposed();
inline constexpr Rule output_back = output.transposed();

/// Row i of the matrix times the values. Once unrolled, only the non-zero terms are left.
template <const Rule& Matrix, AnyPack P>
EIGEN_ALWAYS_INLINE P row_times(int i, const P (&values)[4]) {
  P sum = 0;
  bool empty = true;
  RAVINE_UNROLL for (int k = 0; k < Matrix.columns; ++k) {
    if (Matrix.halves[i][k] != 0) {
      const P factor = Matrix.halves[i][k] / 2.0;
      sum = empty ? factor * values[k] : fma(factor, values[k], sum);
      empty = false;
    }
  }
  return sum;
}

/// Calls `store(y, x, entry)` for each entry of M V M', where V has the entries `load(y, x)`.
template <const Rule& Matrix, AnyPack P, std::invocable<int, int> Load,
          std::invocable<int, int, P> Store>
EIGEN_ALWAYS_INLINE RAVINE_FLATTEN void transform(Load load, Store store) {
  P half_done[4][4];
  RAVINE_UNROLL for (int x = 0; x < Matrix.columns; ++x) {
    P column[4];
    RAVINE_UNROLL for (int y = 0; y < Matrix.columns; ++y) { column[y] = load(y, x); }
    RAVINE_UNROLL for (int y = 0; y < Matrix.rows; ++y) {
      half_done[y][x] = row_times<Matrix>(y, column);
    }
  }
  RAVINE_UNROLL for (int y = 0; y < Matrix.rows; ++y) {
    RAVINE_UNROLL for (int x = 0; x < Matrix.rows; ++x) {
      store(y, x, row_times<Matrix>(x, half_done[y]));
    }
  }
}

}  // namespace ravine::detail::winograd
