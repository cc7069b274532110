#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include <ravine/step/conjugate_gradients.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/wide_sources.hpp>

namespace ravine::detail {

/// The `LinearSystem` that holds no matrix: preconditioned conjugate gradients on products H v.
///
/// While steps gain much, a rough one is as good as an exact one. The less they gain, the more
/// exactly they are solved for, so that a rough solve is never taken for convergence.
template <Real Scalar, ProductSource<Scalar> Source>
class CgSystem {
 public:
  using X = Vector<Scalar>;

  CgSystem(Source source, const SystemSettings& settings)
      : source_(std::move(source)),
        single_allowed_(settings.single_products),
        most_iterations_(4 * settings.parameters + 20) {}

  Scalar cost(const X& x) { return source_.cost(x); }

  Scalar linearize(const X& x) {
    gradient_.resize(x.size());
    diagonal_.resize(x.size());
    const Scalar value = source_.linearize(x, gradient_, diagonal_);
    fall_ = value < cost_ ? value / cost_ : 1;
    return cost_ = value;
  }

  [[nodiscard]] const X& gradient() const { return gradient_; }
  [[nodiscard]] const X& diagonal() const { return diagonal_; }
  [[nodiscard]] std::string_view method() const { return "conjugate gradients"; }

  bool solve(const X& damping, X& step) {
    prepare(damping);
    residual_ = -gradient_;
    const auto enough = [&](const CgState& state) {
      // Where the whole cost is about to go, what is left of it counts and not what is gained. It
      // is followed as far as the last step's fall lets the model be trusted (Eisenstat and Walker
      // 1996).
      const double rest = cost_ - state.gain;
      if (rest > std::max<double>(fall_ * fall_, 1e3 * epsilon<Scalar>) * cost_ &&
          state.last_gain > rest / 2) {
        return false;
      }
      // The rule of Nash and Sofer (1990): the last iteration gained far less than the average.
      const bool levels_off =
          state.gain > good_share * cost_ &&
          state.last_gain * static_cast<double>(state.iterations) < 0.3 * state.gain;
      return levels_off || state.left <= tolerance_for(state.gain);
    };
    const Products products = single_allowed_ && gains_much_ ? Products::single : Products::full;
    const CgState state = iterate(products, allowance_, enough, step);
    gain_ = state.gain;
    gains_much_ = state.gain > good_share * cost_;
    if (state.iterations == allowance_) {
      allowance_ = std::min(2 * allowance_, std::max(allowance_, most_iterations_));
    }
    return std::isfinite(state.gain) && (state.iterations > 0 || state.left == 0);
  }

  /// Convergence is not judged by this solve. So it may be less exact than the last step, once it
  /// has gained too much to be missing that step's weak directions.
  void solve_again(const X& b, X& out) {
    residual_ = b;
    const auto enough = [&](const CgState& state) {
      return state.left <= (state.gain > gain_ / 2 ? rough : tolerance_for(gain_));
    };
    iterate(Products::full, allowance_, enough, out);
  }

  void multiply(const X& v, X& out) {
    out.resize(v.size());
    source_.multiply(v, Products::full, out);
  }

 private:
  /// The share of the cost that a step must gain before it may be rough.
  static constexpr double good_share = 1e-4;
  static constexpr double rough = 1e-4;  ///< The squared residual then, as a share of the first.

  /// The squared residual, as a share of the first, that suits a step with this gain.
  [[nodiscard]] double tolerance_for(double gain) const {
    return gain > 0 ? std::clamp<double>(gain / cost_, epsilon<Scalar>, rough) : epsilon<Scalar>;
  }

  void prepare(const X& damping) {
    damping_ = damping;
    held_.clear();
    for (Index j = 0; j < damping.size(); ++j) {
      if (std::isinf(damping[j])) {
        held_.push_back(j);
        damping_[j] = std::max<Scalar>(diagonal_[j], 1);  // Any finite value will do.
      }
    }
    if constexpr (PreconditioningSource<Source, X>) {
      source_.prepare(damping_);
    } else {
      inverse_ = (diagonal_ + damping).cwiseInverse();
    }
  }

  /// Solves for the right-hand side in `residual_`, and the free variables.
  template <std::predicate<const CgState&> Enough>
  CgState iterate(Products products, Index limit, Enough enough, X& solution) {
    const auto product = [&](const X& v, X& out) { source_.multiply(v, products, out); };
    if constexpr (PreconditioningSource<Source, X>) {
      const auto precondition = [&](X& v, X& out) {
        std::ranges::for_each(held_, [&](Index j) { v[j] = 0; });
        source_.precondition(v, out);
        std::ranges::for_each(held_, [&](Index j) { out[j] = 0; });
      };
      return cg_.solve(product, damping_, precondition, limit, enough, residual_, solution);
    } else {
      return cg_.solve(product, damping_, inverse_, limit, enough, residual_, solution);
    }
  }

  Source source_;
  bool single_allowed_;
  Index most_iterations_;
  /// Doubles whenever it is used up, so one solve takes about as long as all before it at most.
  Index allowance_ = 50;
  bool gains_much_ = true;
  double gain_ = 0;  ///< Of the last step.
  Scalar cost_ = 0;
  double fall_ = 1;          ///< The cost, as a share of that at the point before.
  std::vector<Index> held_;  // The variables that may not move.
  X gradient_, diagonal_, damping_, inverse_, residual_;
  ConjugateGradients<Scalar> cg_;
};

}  // namespace ravine::detail
