#pragma once

#include <concepts>

#include <ravine/problem/least_squares.hpp>

// What the two systems that never form J'J need of a problem.

namespace ravine::detail {

/// `linearize(x, gradient, diagonal)` gives the cost, its gradient and about the diagonal of H.
template <class Source, class X>
concept SlopeSource = requires(Source& source, const X& in, X& out) {
  { source.cost(in) } -> std::convertible_to<typename X::Scalar>;
  { source.linearize(in, out, out) } -> std::convertible_to<typename X::Scalar>;
};

/// For a `DualSystem`, whose cost is |r|^2 / 2 + decay |x|^2 / 2. These members know of r and J
/// only. `kernel(s, out)` gives the lower triangle of J diag(s)^2 J'.
template <class Source, class Scalar>
concept DualSource =
    SlopeSource<Source, Vector<Scalar>> && requires(Source& source, const Vector<Scalar>& in,
                                                    Vector<Scalar>& out, Matrix<Scalar>& square) {
      { source.decay() } -> std::convertible_to<Scalar>;
      { source.residuals() } -> std::same_as<const Vector<Scalar>&>;
      { source.trial_residuals() } -> std::same_as<const Vector<Scalar>&>;
      source.times(in, out);
      source.transpose_times(in, out);
      source.kernel(in, square);
    };

/// For a `CgSystem`. `multiply` gives H v.
template <class Source, class Scalar>
concept ProductSource = SlopeSource<Source, Vector<Scalar>> &&
                        requires(Source& source, const Vector<Scalar>& in, Vector<Scalar>& out) {
                          source.multiply(in, Products::full, out);
                        };

/// One that can do better than to divide by the diagonal. `prepare` takes the damping that
/// `precondition` should then assume, which outlives its use.
template <class Source, class X>
concept PreconditioningSource = requires(Source& source, const X& in, X& out) {
  source.prepare(in);
  source.precondition(in, out);
};

}  // namespace ravine::detail
