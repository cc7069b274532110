#pragma once

#include <ravine/core/monitor.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/step/gram_system.hpp>

namespace ravine::detail {

/// A problem on the fixed-size path: it does all the work on its rows itself.
template <class Problem, class X>
concept SmallProblem =
    CheapDerivatives<Problem> && NormalEquationProblem<Problem, X> && FactorsRows<Problem, X> &&
    CrossesGradients<Problem, X> && !UniformScale<Problem> && !Collective<Problem>;

/// Refers to any `SmallProblem`, so that the loop is compiled once for each size of x and not once
/// for each model. Its calls are never worth inlining anyway.
template <Point X>
class SmallSource {
 public:
  using Scalar = typename X::Scalar;
  using Equations = NormalEquations<Scalar, X::RowsAtCompileTime>;
  using Square = decltype(Equations::matrix);
  static constexpr bool cheap_derivatives = true;

  template <SmallProblem<X> Problem>
  explicit SmallSource(const Problem* problem)
      : problem_(problem),
        count_(problem->residual_count()),
        form_([](const void* self, const X& x, const Context& context, Equations& out) {
          static_cast<const Problem*>(self)->normal_equations(x, Products::full, context, out);
        }),
        factor_([](const void* self, const X& x, const Context& context, Square& triangle) {
          static_cast<const Problem*>(self)->factor_rows(x, context, triangle);
        }),
        cross_([](const void* self, const X& x, const X& trial, const Context& context, X& out) {
          static_cast<const Problem*>(self)->cross_gradient(x, trial, context, out);
        }) {}

  [[nodiscard]] Index residual_count() const { return count_; }

  [[nodiscard]] Scalar cost(const X& x, const Context& context) const {
    Equations equations;
    form_(problem_, x, context, equations);
    return equations.cost;
  }

  void normal_equations(const X& x, Products /*products*/, const Context& context,
                        Equations& out) const {
    form_(problem_, x, context, out);
  }

  void factor_rows(const X& x, const Context& context, Square& triangle) const {
    factor_(problem_, x, context, triangle);
  }

  void cross_gradient(const X& x, const X& trial, const Context& context, X& out) const {
    cross_(problem_, x, trial, context, out);
  }

 private:
  const void* problem_;
  Index count_;
  void (*form_)(const void*, const X&, const Context&, Equations&);
  void (*factor_)(const void*, const X&, const Context&, Square&);
  void (*cross_)(const void*, const X&, const X&, const Context&, X&);
};

}  // namespace ravine::detail
