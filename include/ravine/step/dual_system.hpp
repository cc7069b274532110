#pragma once

#include <cmath>
#include <string_view>
#include <utility>

#include <ravine/core/cholesky.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/row_space.hpp>
#include <ravine/step/wide_sources.hpp>

namespace ravine::detail {

/// The `LinearSystem` for more parameters than residuals. It factors J J' in place of J'J.
///
/// Write the damping plus the decay as mu / s^2, with the largest entry of s equal to 1, and let
/// K = J s^2 J'. By Woodbury's identity, with u = decay s^2 x / mu,
///
///     step = -u - s^2 J' (K + mu I)^-1 (r - J u).
///
/// K stays the same while only mu changes, as after a rejected step.
template <Real Scalar, DualSource<Scalar> Source>
class DualSystem {
 public:
  using X = Vector<Scalar>;

  DualSystem(Source source, const SystemSettings& settings)
      : source_(std::move(source)),
        threads_(settings.context.threads),
        held_(settings.context.workspace.get<Held>()) {}

  Scalar cost(const X& x) { return source_.cost(x); }

  Scalar linearize(const X& x) {
    held_.x = x;
    has_kernel_ = false;
    return source_.linearize(x, held_.gradient, held_.diagonal);
  }

  [[nodiscard]] const X& gradient() const { return held_.gradient; }
  [[nodiscard]] const X& diagonal() const { return held_.diagonal; }
  [[nodiscard]] std::string_view method() const { return used_qr_ ? "dual QR" : "dual Cholesky"; }

  bool solve(const X& damping, X& step) {
    if (!factor(damping)) {
      return false;
    }
    if (by_qr_) {
      step = -held_.scales.cwiseProduct(gradient());
      held_.row_space.solve_in_place(step, /*within=*/true);
      step.array() *= held_.scales.array();
      return true;
    }
    step = -(source_.decay() / shift_) * held_.scales.cwiseAbs2().cwiseProduct(held_.x);
    if (source_.decay() > 0) {
      source_.times(step, held_.dual);
      held_.dual += source_.residuals();
    } else {
      held_.dual = source_.residuals();
    }
    subtract_dual(step);
    return true;
  }

  void solve_again(const X& b, X& out) {
    if (by_qr_) {
      out = held_.scales.cwiseProduct(b);
      held_.row_space.solve_in_place(out, /*within=*/false);
      out.array() *= held_.scales.array();
      return;
    }
    out = held_.scales.cwiseAbs2().cwiseProduct(b);
    source_.times(out, held_.dual);
    subtract_dual(out);
    out /= shift_;
  }

  void multiply(const X& v, X& out) {
    source_.times(v, held_.dual);
    source_.transpose_times(held_.dual, out);
    out += source_.decay() * v;
  }

  void cross_gradient(const X& trial, X& out) {
    source_.transpose_times(source_.trial_residuals(), out);
    out += source_.decay() * trial;
  }

 private:
  static constexpr bool has_jacobian = requires(const Source& source) { source.jacobian(); };

  struct Held {
    X x, gradient, diagonal, scales, dual, spare;
    Matrix<Scalar> kernel, factor;
    Cholesky<Scalar> cholesky;
    RowSpace<Scalar> row_space;
  };

  /// out -= s^2 J' (K + mu I)^-1 dual.
  void subtract_dual(X& out) {
    Cholesky<Scalar>::solve(panel(held_.factor), held_.dual.data());
    source_.transpose_times(held_.dual, held_.spare);
    out -= held_.scales.cwiseAbs2().cwiseProduct(held_.spare);
  }

  void rescale(const X& damping) {
    const Scalar least = damping.minCoeff() + source_.decay();
    shift_ = std::isinf(least) ? 1 : least;
    if (damping.maxCoeff() + source_.decay() == shift_) {
      held_.spare.setOnes(damping.size());
    } else {
      held_.spare = damping.unaryExpr(
          [&](Scalar d) { return std::sqrt(shift_) / std::sqrt(d + source_.decay()); });
    }
    if (!has_kernel_ ||
        ((held_.spare - held_.scales).array().abs() > 8 * epsilon<Scalar> * held_.scales.array())
            .any()) {
      held_.scales = held_.spare;
      source_.kernel(held_.scales, held_.kernel);
      has_kernel_ = true;
      has_row_space_ = false;
    }
  }

  bool factor(const X& damping) {
    rescale(damping);
    const Index m = held_.kernel.rows();
    held_.factor.resize(m, m);
    for (Index j = 0; j < m; ++j) {
      held_.factor.col(j).tail(m - j) = held_.kernel.col(j).tail(m - j);
      held_.factor(j, j) += shift_;
    }
    // The smaller a pivot against its diagonal entry, the more digits the step loses.
    Scalar least_pivot = 0;
    if (held_.cholesky.factor(panel(held_.factor), threads_)) {
      least_pivot =
          (held_.factor.diagonal().array().square() / (held_.kernel.diagonal().array() + shift_))
              .minCoeff();
    }
    if constexpr (has_jacobian) {
      by_qr_ = !(least_pivot > std::sqrt(epsilon<Scalar>));
      if (by_qr_) {
        if (!std::exchange(has_row_space_, true)) {
          held_.row_space.compute(source_.jacobian(), held_.scales);
        }
        held_.row_space.damp(shift_);
        used_qr_ = true;
      }
      return true;
    } else {
      return least_pivot > 16 * epsilon<Scalar>;
    }
  }

  Source source_;
  int threads_;
  Held& held_;
  Scalar shift_ = 1;  // mu
  bool has_kernel_ = false;
  bool has_row_space_ = false;
  bool by_qr_ = false;
  bool used_qr_ = false;
};

}  // namespace ravine::detail
