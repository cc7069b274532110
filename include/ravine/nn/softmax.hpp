#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include <ravine/nn/activation.hpp>
#include <ravine/nn/samples.hpp>

namespace ravine::detail {

/// The cross-entropy of the softmax of each row of `scores`, summed over the first `rows.count`.
/// Writes its derivatives to `deltas`, which may be `scores`, with zeros in the spare rows.
/// Both have a whole number of packs of rows.
template <Real Scalar>
double softmax_cross_entropy(Input<Scalar> scores, Rows rows, std::span<const int> labels,
                             Panel<Scalar> deltas) {
  // Smaller probabilities change no sum, and would breed slow subnormals on their way back.
  constexpr Scalar negligible = epsilon<Scalar> * epsilon<Scalar>;
  double total = 0;
  with_widest_pack<Scalar>([=, &total]<AnyPack P>() {
    double loss = 0;
    for (Index first = 0; first < scores.rows; first += P::size) {
      const Rows part = rows.part(first, P::size);
      P top = P::load(&scores(first, 0));
      for (Index k = 1; k < scores.columns; ++k) {
        top = max(top, P::load(&scores(first, k)));
      }
      const typename P::Lanes tops = top.lanes();
      typename P::Lanes used{};
      for (Index i = 0; i < part.count; ++i) {
        loss += tops[i] - scores(first + i, labels[part[i]]);
        used[i] = 1;
      }

      P sum = 0;
      for (Index k = 0; k < scores.columns; ++k) {
        const P term = Exponential<Scalar, P>(P::load(&scores(first, k)) - top).value();
        if_less(term, P(negligible), P(0), term).store(&deltas(first, k));
        sum = sum + term;
      }
      const P scale = P::load(used.data()) / sum;
      for (Index k = 0; k < scores.columns; ++k) {
        (scale * P::load(&deltas(first, k))).store(&deltas(first, k));
      }

      const typename P::Lanes sums = sum.lanes();
      double product = 1;  // One logarithm a pack. Each sum is at most the number of classes.
      for (Index i = 0; i < part.count; ++i) {
        product *= sums[i];
        deltas(first + i, labels[part[i]]) -= 1;
      }
      loss += std::log(product);
    }
    total = loss;
  });
  return total;
}

}  // namespace ravine::detail
