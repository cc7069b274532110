#pragma once

#include <concepts>
#include <string_view>

#include <ravine/core/context.hpp>
#include <ravine/core/types.hpp>

namespace ravine {

/// What the Levenberg-Marquardt loop passes to a linear system as it makes one.
struct SystemSettings {
  Context context;
  Index parameters = 0;
  bool bounded = false;         ///< Whether `solve` may meet infinite damping.
  bool single_products = true;  ///< Whether J'J may be formed in float while that is harmless.
  double memory_limit = 0;      ///< In bytes, for the system's matrices.
};

/// All that the Levenberg-Marquardt loop knows of a problem. With g = J'r and H = J'J at the point
/// last linearized:
///
/// - `cost(x)` evaluates a trial point, and leaves the linearization alone.
/// - `linearize(x)` moves to x and returns its cost.
/// - `gradient()` is g, and `diagonal()` is the diagonal of H, or an estimate of it.
/// - `solve(d, step)` solves (H + diag(d)) step = -g, and is false if that cannot be trusted. An
///   infinite entry of d holds that variable still. For a `UniformScale` problem the finite entries
///   are equal. At a stop the loop tries a d near zero, to see what an undamped step would gain.
/// - `solve_again(b, out)` solves with the last matrix and the right-hand side b, and
///   `multiply(v, out)` gives H v. The loop needs these two for bounds and acceleration only.
/// - `method()` names the system in the result.
template <class System, class X>
concept LinearSystem = requires(System& system, const X& in, X& out) {
  { system.cost(in) } -> std::convertible_to<typename X::Scalar>;
  { system.linearize(in) } -> std::convertible_to<typename X::Scalar>;
  { system.gradient() } -> std::same_as<const X&>;
  { system.diagonal() } -> std::same_as<const X&>;
  { system.solve(in, out) } -> std::same_as<bool>;
  system.solve_again(in, out);
  system.multiply(in, out);
  { system.method() } -> std::convertible_to<std::string_view>;
};

/// A system that allows geodesic acceleration. `cross_gradient(trial, out)` gives J' r(trial), for
/// the point last passed to `cost`.
template <class System, class X>
concept AcceleratedSystem =
    LinearSystem<System, X> &&
    requires(System& system, const X& in, X& out) { system.cross_gradient(in, out); };

/// A problem that brings its own linear system: `linear_system(x, settings)` returns one, or a
/// `std::variant` of several. The system may refer to the problem and to the workspace.
template <class Problem, class X>
concept ChoosesSystem =
    requires(const Problem& problem, const X& x, const SystemSettings& settings) {
      problem.linear_system(x, settings);
    };

}  // namespace ravine
