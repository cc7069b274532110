#pragma once

#include <concepts>
#include <span>

#include <ravine/core/context.hpp>
#include <ravine/core/types.hpp>

// The ways to state a smooth objective. Each call returns the value and fills g, which arrives
// sized. A problem that wants the solver's threads, buffers or seed takes a `Context` last.

namespace ravine {

template <class Problem, class X>
concept TakesContext = requires(Problem& f, const X& x, X& g, const Context& context) {
  { f(x, g, context) } -> std::convertible_to<typename X::Scalar>;
};

/// `f(x, g)`.
template <class Problem, class X>
concept Objective = TakesContext<Problem, X> || requires(Problem& f, const X& x, X& g) {
  { f(x, g) } -> std::convertible_to<typename X::Scalar>;
  requires !requires { f(x, {}); };  // A g taken by value would be lost.
};

template <class Problem, class X>
concept BatchTakesContext = requires(const Problem& problem, std::span<const Index> rows,
                                     const X& x, X& g, const Context& context) {
  { problem.batch(rows, x, g, context) } -> std::convertible_to<typename X::Scalar>;
};

template <class Problem>
concept CountsSamples = requires(const Problem& problem) {
  { problem.sample_count() } -> std::convertible_to<Index>;
};

/// `batch(rows, x, g)` gives the mean loss over some of `sample_count()` rows.
template <class Problem, class X>
concept MiniBatchProblem =
    CountsSamples<Problem> &&
    (BatchTakesContext<Problem, X> ||
     requires(const Problem& problem, std::span<const Index> rows, const X& x, X& g) {
       { problem.batch(rows, x, g) } -> std::convertible_to<typename X::Scalar>;
       requires !requires { problem.batch(rows, x, {}); };
     });

}  // namespace ravine
