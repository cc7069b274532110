#pragma once

#include <variant>

#include <ravine/problem/least_squares.hpp>
#include <ravine/problem/matrix_free.hpp>
#include <ravine/step/cg_system.hpp>
#include <ravine/step/dense_dual_source.hpp>
#include <ravine/step/dual_system.hpp>
#include <ravine/step/gram_source.hpp>
#include <ravine/step/gram_system.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/matrix_free_source.hpp>

namespace ravine::detail {

/// A vector of fixed size is too short to gain from the other two systems.
template <class Problem, class X>
concept HasDualSystem = (X::RowsAtCompileTime == Eigen::Dynamic) && DenseProblem<Problem, X> &&
                        !NormalEquationProblem<Problem, X>;

template <class Problem, class X>
concept HasCgSystem = (X::RowsAtCompileTime == Eigen::Dynamic) && MatrixFreeProblem<Problem, X>;

/// A problem for which `choose_system` has an answer.
template <class Problem, class X>
concept HasSystem =
    ChoosesSystem<Problem, X> || HasGramSystem<Problem, X> || HasCgSystem<Problem, X>;

template <Point X, HasGramSystem<X> Problem>
GramSystem<X, GramSourceOf<X, Problem>> gram_system(const Problem& problem,
                                                    BoundsView<typename X::Scalar> bounds,
                                                    const SystemSettings& settings) {
  return {gram_source<X>(problem, bounds, settings), settings};
}

template <Point X, HasGramSystem<X> Problem>
bool gram_system_fits(const Problem& problem, const SystemSettings& settings) {
  using Scalar = typename X::Scalar;
  constexpr bool holds_jacobian =
      !NormalEquationProblem<Problem, X> && !RowBlockProblem<Problem, X>;
  const double jacobian = sizeof(Scalar) * static_cast<double>(problem.residual_count()) *
                          static_cast<double>(settings.parameters);
  return gram_bytes<Scalar>(settings.parameters) + (holds_jacobian ? jacobian : 0) <=
         settings.memory_limit;
}

/// The linear system for a problem, or a `std::variant` of systems. It is the first of these that
/// the problem offers and that fits the memory limit: the dual one if parameters outnumber
/// residuals, the one on J'J, conjugate gradients. If none fits, the first refuses.
template <Point X, HasSystem<X> Problem>
auto choose_system(const Problem& problem, const X& x, BoundsView<typename X::Scalar> bounds,
                   const SystemSettings& settings) {
  using Scalar = typename X::Scalar;
  constexpr bool has_dual = HasDualSystem<Problem, X>;
  constexpr bool has_cg = HasCgSystem<Problem, X>;
  if constexpr (requires { problem.linear_system(x, settings, bounds); }) {
    return problem.linear_system(x, settings, bounds);
  } else if constexpr (ChoosesSystem<Problem, X>) {
    return problem.linear_system(x, settings);
  } else if constexpr (!HasGramSystem<Problem, X>) {
    using Source = MatrixFreeSource<Scalar, Problem>;
    return CgSystem<Scalar, Source>(Source(problem), settings);
  } else if constexpr (!has_dual && !has_cg) {
    return gram_system<X>(problem, bounds, settings);
  } else {
    const auto gram = [&] { return gram_system<X>(problem, bounds, settings); };
    const auto dual = [&] {
      if constexpr (has_dual) {
        return DualSystem<Scalar, DenseDualSource<Scalar, Problem>>({problem, bounds, settings},
                                                                    settings);
      } else {
        return gram();
      }
    };
    const auto cg = [&] {
      if constexpr (has_cg) {
        using Source = MatrixFreeSource<Scalar, Problem>;
        return CgSystem<Scalar, Source>(Source(problem), settings);
      } else {
        return gram();
      }
    };
    using Any = std::variant<decltype(dual()), decltype(gram()), decltype(cg())>;
    const auto rows = static_cast<Index>(problem.residual_count());
    const bool gram_fits = gram_system_fits<X>(problem, settings);
    if (has_dual && rows < x.size() &&
        (dense_dual_bytes<Scalar>(rows, x.size()) <= settings.memory_limit ||
         !(gram_fits || has_cg))) {
      return Any(std::in_place_index<0>, dual());
    }
    return gram_fits ? Any(std::in_place_index<1>, gram()) : Any(std::in_place_index<2>, cg());
  }
}

}  // namespace ravine::detail
