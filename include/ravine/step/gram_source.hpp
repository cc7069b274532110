#pragma once

#include <utility>

#include <ravine/problem/least_squares.hpp>
#include <ravine/step/dense_source.hpp>
#include <ravine/step/row_block_source.hpp>

namespace ravine::detail {

template <class Problem, class X>
concept HasGramSystem =
    NormalEquationProblem<Problem, X> || RowBlockProblem<Problem, X> || DenseProblem<Problem, X>;

/// The quickest source of J'J that the problem offers. With `Own`, that is the problem itself.
template <Point X, HasGramSystem<X> Problem, bool Own = NormalEquationProblem<Problem, X>>
decltype(auto) gram_source(const Problem& problem, BoundsView<typename X::Scalar> bounds,
                           const SystemSettings& settings) {
  if constexpr (Own) {
    return problem;
  } else if constexpr (RowBlockProblem<Problem, X>) {
    return RowBlockSource<X, Problem>(problem, settings);
  } else {
    return DenseSource<X, Problem>(problem, bounds, settings);
  }
}

template <Point X, HasGramSystem<X> Problem>
using GramSourceOf = decltype(gram_source<X>(std::declval<const Problem&>(), {},
                                             std::declval<const SystemSettings&>()));

}  // namespace ravine::detail
