#pragma once

#include <ravine/sparse/block_matrix.hpp>

// The independent nodes' share of the Cholesky factor. With V a node's diagonal block and W its
// coupling to the kept nodes, its panel [V; W] becomes [L; Y] by `factor_columns`, where L L' = V
// and Y L' = W. The Schur complement is then what is left of the kept nodes' matrix without Y Y'.

namespace ravine::detail {

/// Forward substitution, which leaves the kept entries of b as the Schur complement's right side.
template <Real Scalar>
RAVINE_FLATTEN void eliminate_independent(BlockMatrix<Scalar> factor, Scalar* b) {
  for (int node = 0; node < factor.pattern.size(); ++node) {
    const Panel<const Scalar> lower = factor.pattern.panel(node, factor.values);
    Scalar* const own = b + factor.pattern.cells(node).front().first;
    for (Index j = 0; j < lower.columns; ++j) {
      Scalar sum = own[j];
      for (Index k = 0; k < j; ++k) {
        sum -= lower(j, k) * own[k];
      }
      own[j] = sum * (1 / lower(j, j));
    }
    factor.add_transposed_group_product(node, 1, -1, own, b);
  }
}

/// Back substitution, once the kept entries of b hold their solution.
template <Real Scalar>
RAVINE_FLATTEN void recover_independent(BlockMatrix<Scalar> factor, Scalar* b) {
  for (int node = 0; node < factor.pattern.size(); ++node) {
    const Panel<const Scalar> lower = factor.pattern.panel(node, factor.values);
    Scalar* const own = b + factor.pattern.cells(node).front().first;
    factor.add_group_product(node, 1, -1, b, own);
    for (Index j = lower.columns - 1; j >= 0; --j) {
      Scalar sum = own[j];
      for (Index k = j + 1; k < lower.columns; ++k) {
        sum -= lower(k, j) * own[k];
      }
      own[j] = sum * (1 / lower(j, j));
    }
  }
}

}  // namespace ravine::detail
