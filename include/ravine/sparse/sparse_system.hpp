#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <ravine/sparse/refined_solver.hpp>
#include <ravine/sparse/reweighting.hpp>
#include <ravine/step/linear_system.hpp>

namespace ravine::detail {

/// Evaluates a sparse problem. Both calls write the plain residuals, and return the cost with its
/// losses. `linearize` also writes the curvatures of any losses, calls `room()` for the place of
/// the plain J, and fills it as `pattern()` says. The pattern need not be known before that call.
template <class Source, class X>
concept SparseSource = requires(Source& source, const X& x, Vector<typename X::Scalar>& r,
                                LossCurvature* curvatures, typename X::Scalar* (*room)()) {
  { source.residual_count() } -> std::convertible_to<Index>;
  { source.pattern() } -> std::same_as<const BlockPattern&>;
  { source.has_loss() } -> std::same_as<bool>;
  { Source::loss_by_row } -> std::convertible_to<bool>;
  source.cost(x, r);
  source.linearize(x, r, curvatures, room);
};

/// Stands in for the system of a problem that was refused, so that the refusal is the only error.
template <Point X>
struct NoSystem {
  typename X::Scalar cost(const X&);
  typename X::Scalar linearize(const X&);
  const X& gradient();
  const X& diagonal();
  bool solve(const X&, X&);
  void solve_again(const X&, X&);
  void multiply(const X&, X&);
  std::string_view method();
};

/// The `LinearSystem` for a sparse J. It analyses the pattern once, at the first point.
template <Point X, SparseSource<X> Source>
class SparseSystem {
 public:
  using Scalar = typename X::Scalar;

  SparseSystem(Source source, const SystemSettings& settings)
      : source_(std::move(source)),
        settings_(settings),
        held_(settings.context.workspace.get<Held>()) {
    held_.r.resize(source_.residual_count());
    held_.trial_r.resize(source_.residual_count());
    if (source_.has_loss()) {
      losses_.emplace(source_.residual_count(), Source::loss_by_row);
    }
  }

  Scalar cost(const X& x) { return source_.cost(x, held_.trial_r); }

  Scalar linearize(const X& x) {
    const Scalar value =
        source_.linearize(x, held_.r, losses_ ? losses_->curvatures() : nullptr, [&] {
          resize_padded(held_.jacobian, source_.pattern().entries());
          return held_.jacobian.data();
        });
    if (!solver_) {
      solver_.emplace(source_.pattern(), held_.jacobian.data(), settings_);
    }
    if (losses_) {
      losses_->apply(value, solver_->factorizations() > 1, source_.pattern(), held_.r,
                     held_.jacobian.data(), held_.scaled);
    }
    restore(solver_->update(losses_ ? held_.scaled : held_.r, held_.ordered), held_.diagonal);
    restore(held_.ordered, held_.gradient);
    return value;
  }

  [[nodiscard]] const X& gradient() const { return held_.gradient; }
  [[nodiscard]] const X& diagonal() const { return held_.diagonal; }
  [[nodiscard]] std::string_view method() const { return solver_ ? solver_->schur().method() : ""; }

  bool solve(const X& damping, X& step) {
    if (!solver_->factor(reorder(damping))) {
      return false;
    }
    solve_again(gradient(), step);
    step = -step;
    return true;
  }

  void solve_again(const X& b, X& out) {
    solver_->solve_in_place(reorder(b));
    restore(held_.ordered, out);
  }

  void multiply(const X& v, X& out) {
    solver_->multiply(reorder(v), held_.product);
    restore(held_.product, out);
  }

  void cross_gradient(const X& /*trial*/, X& out) {
    held_.scaled = held_.trial_r - held_.r;
    if (losses_) {
      losses_->apply_to_change(source_.pattern(), held_.r, held_.scaled);
    }
    solver_->jacobian().add_transposed_product(held_.scaled.data(), reorder(gradient()).data(),
                                               nullptr);
    restore(held_.ordered, out);
  }

 private:
  struct Held {
    Vector<Scalar> r, trial_r, scaled, jacobian;
    Vector<Scalar> ordered, product;  ///< In the solver's order.
    X gradient, diagonal;
  };

  Vector<Scalar>& reorder(const X& v) {
    for (Index i = 0; i < v.size(); ++i) {
      held_.ordered[i] = v[solver_->schur().plan().parameters[i]];
    }
    return held_.ordered;
  }

  void restore(const Vector<Scalar>& ordered, X& out) const {
    out.resize(ordered.size());
    for (Index i = 0; i < ordered.size(); ++i) {
      out[solver_->schur().plan().parameters[i]] = ordered[i];
    }
  }

  Source source_;
  SystemSettings settings_;
  Held& held_;
  std::optional<Reweighting<Scalar>> losses_;
  std::optional<RefinedSolver<Scalar>> solver_;
};

}  // namespace ravine::detail
