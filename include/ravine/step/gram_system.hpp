#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include <ravine/core/context.hpp>
#include <ravine/core/require.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/step/damped_factor.hpp>
#include <ravine/step/linear_system.hpp>

namespace ravine::detail {

/// A source of normal equations that can also fold the rows of J into a triangle with
/// `absorb_rows`.
template <class Source, class X>
concept FactorsRows =
    requires(const Source& source, const X& x, const Context& context,
             Matrix<typename X::Scalar, X::RowsAtCompileTime, X::RowsAtCompileTime>& triangle) {
      source.factor_rows(x, context, triangle);
    };

/// A source that can give J(x)' r(trial).
template <class Source, class X>
concept CrossesGradients = requires(const Source& source, const X& x, const Context& context,
                                    X& out) { source.cross_gradient(x, x, context, out); };

/// The bytes that a `GramSystem` needs for J'J and its factor.
template <Real Scalar>
double gram_bytes(Index parameters) {
  return 2.0 * sizeof(Scalar) * static_cast<double>(parameters) * static_cast<double>(parameters);
}

/// The `LinearSystem` that holds J'J. `Source` is a `NormalEquationProblem`, or a reference to one.
///
/// It takes the cheapest route that is accurate enough for the damping at hand: all in float,
/// then in full, then, where the Cholesky pivots have lost too many digits, a QR factorisation of
/// J. Q is not needed: steps from R alone err little in J's own norm, and the next step mends the
/// rest.
template <Point X, NormalEquationProblem<X> Source>
class GramSystem {
 public:
  using Scalar = typename X::Scalar;
  static constexpr int size = X::RowsAtCompileTime;
  using Equations = NormalEquations<Scalar, size>;

  GramSystem(Source source, const SystemSettings& settings)
      : source_(std::forward<Source>(source)),
        context_(settings.context),
        held_(context_.workspace),
        single_allowed_(has_single && settings.single_products &&
                        (UniformScale<Bare> || settings.parameters >= 64)),
        single_next_(single_allowed_) {
    const Index n = settings.parameters;
    require(gram_bytes<Scalar>(n) <= settings.memory_limit, "the normal matrix of ", n,
            " parameters and its factor need ", gram_bytes<Scalar>(n) / 1e9,
            " GB of memory, but memory_limit is ", settings.memory_limit / 1e9,
            " GB; raise it, or use LBFGS");
  }

  Scalar cost(const X& x) {
    if constexpr (CheapDerivatives<Bare>) {
      if (!foreseen(x)) {
        form(x, Products::full, foresee(x));
      }
      return held_->ahead.cost;
    } else {
      return source_.cost(x, context_);
    }
  }

  /// The place for the equations at x. Whoever fills it spares the source that evaluation.
  Equations& foresee(const X& x) {
    held_->ahead_x = x;
    has_ahead_ = true;
    return held_->ahead;
  }

  Scalar linearize(const X& x) {
    if constexpr (CheapDerivatives<Bare>) {
      cost(x);
      held_->here = held_->ahead;
    } else {
      single_ = single_next_;
      form(x, single_ ? Products::single : Products::full, held_->here);
    }
    held_->x = x;
    held_->diagonal = held_->here.matrix.diagonal();
    has_triangle_ = false;
    return held_->here.cost;
  }

  [[nodiscard]] const X& gradient() const { return held_->here.gradient; }
  [[nodiscard]] const X& diagonal() const { return held_->diagonal; }
  [[nodiscard]] const Equations& equations() const { return held_->here; }
  [[nodiscard]] bool was_nearly_singular() const { return used_qr_; }
  [[nodiscard]] std::string_view method() const { return used_qr_ ? "QR" : "Cholesky"; }

  bool solve(const X& damping, X& step) {
    if (!factor(damping)) {
      return false;
    }
    step = -gradient();
    solve_in_place(step);
    return true;
  }

  void solve_again(const X& b, X& out) const {
    out = b;
    solve_in_place(out);
  }

  void multiply(const X& v, X& out) const {
    const Index n = v.size();
    out = diagonal().cwiseProduct(v);
    for (Index j = 0; j < n; ++j) {
      Scalar sum = 0;
      for (Index i = j + 1; i < n; ++i) {
        out[i] += held_->here.matrix(i, j) * v[j];
        sum += held_->here.matrix(i, j) * v[i];
      }
      out[j] += sum;
    }
  }

  void cross_gradient(const X& trial, X& out) const
    requires CrossesGradients<Source, X>
  {
    source_.cross_gradient(held_->x, trial, context_, out);
  }

 private:
  using Bare = std::remove_cvref_t<Source>;
  static constexpr bool has_single = OffersSingleProducts<Bare> && std::same_as<Scalar, double>;
  // Steps need few digits, but they need some.
  static constexpr Scalar trusted_pivot = epsilon<Scalar> * (sizeof(Scalar) == 8 ? 1e5 : 1e2);
  // Float's rounding of J'J, with a margin: damping above this share of it hides the difference.
  static constexpr Scalar single_rounding = Scalar(1e-6);

  struct Held {
    Equations here, ahead;
    X x, ahead_x, diagonal;
    Matrix<Scalar, size, size> triangle;
    DampedFactor<Scalar, size> factor;
    std::conditional_t<has_single, LargeFactor<Scalar, size, float>, std::monostate> single_factor;
  };

  EIGEN_ALWAYS_INLINE void solve_in_place(X& b) const {
    if constexpr (has_single) {
      if (factored_in_float_) {
        return held_->single_factor.solve_in_place(b);
      }
    }
    held_->factor.solve_in_place(b);
  }

  [[nodiscard]] bool foreseen(const X& x) const {
    return has_ahead_ &&
           std::memcmp(x.data(), held_->ahead_x.data(), x.size() * sizeof(Scalar)) == 0;
  }

  void form(const X& x, Products products, Equations& out) {
    out.matrix.resize(x.size(), x.size());
    out.gradient.resize(x.size());
    source_.normal_equations(x, products, context_, out);
    require_unresized(out.matrix, x.size(), x.size(), "the normal matrix");
    require_unresized(out.gradient, x.size(), 1, "the gradient");
  }

  bool factor(const X& damping) {
    if constexpr (has_single) {
      if (factor_in_float(damping)) {
        return true;
      }
    }
    const Scalar least_share = FactorsRows<Source, X> ? trusted_pivot : epsilon<Scalar>;
    const bool sound =
        held_->factor.from_gram(held_->here.matrix, damping, least_share, context_.threads);
    if constexpr (FactorsRows<Source, X>) {
      if (!sound) [[unlikely]] {
        factor_by_qr(damping);
      }
    }
    return sound || FactorsRows<Source, X>;
  }

  /// Products in float are factored in float too, if the damping or large pivots hide the rounding.
  /// Otherwise they are formed again in full.
  bool factor_in_float(const X& damping) {
    const bool damped = (damping.array() >= single_rounding * diagonal().array()).all();
    const bool hopeful = damped || !UniformScale<Bare>;  // A network never has large pivots.
    factored_in_float_ = single_ && hopeful &&
                         held_->single_factor.from_gram(held_->here.matrix, damping,
                                                        damped ? 0 : 1e-2, context_.threads);
    single_next_ = factored_in_float_ || (single_allowed_ && damped && !single_);
    if (single_ && !factored_in_float_) {
      single_ = false;
      form(held_->x, Products::full, held_->here);
    }
    return factored_in_float_;
  }

  EIGEN_DONT_INLINE void factor_by_qr(const X& damping) {
    if (!has_triangle_) {
      held_->triangle.setZero(damping.size(), damping.size());
      source_.factor_rows(held_->x, context_, held_->triangle);
      has_triangle_ = used_qr_ = true;
    }
    held_->factor.from_triangle(held_->triangle, damping);
  }

  Source source_;
  Context context_;
  Scratch<Held, X> held_;
  bool single_allowed_;
  bool single_next_;
  bool single_ = false;
  bool factored_in_float_ = false;
  bool has_ahead_ = false;
  bool has_triangle_ = false;
  bool used_qr_ = false;
};

}  // namespace ravine::detail
