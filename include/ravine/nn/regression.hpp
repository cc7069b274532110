#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <ravine/nn/regression_rows.hpp>
#include <ravine/nn/regression_sums.hpp>
#include <ravine/nn/regression_system.hpp>
#include <ravine/problem/least_squares.hpp>

namespace ravine {

/// The least-squares problem of fitting a network to samples, for every solver:
///
///     cost(w) = sum over samples of weight |output - target|^2 / 2  +  decay |w|^2 / 2
///
/// The residuals come sample by sample, each output in turn. With decay, one more follows for each
/// weight. Copies are cheap and share the data. Make one with `regression(net, X, Y)`.
template <Real Scalar = double>
class Regression {
 public:
  using X = Vector<Scalar>;

  static constexpr bool thread_safe = true;
  static constexpr bool uniform_scale = true;
  static constexpr bool single_products = std::same_as<Scalar, double>;

  explicit Regression(detail::RegressionData<Scalar> data) : data_(std::move(data)) {
    detail::require(sample_count() > 0, "X has no rows; give at least one sample");
    net().check_inputs(data_.inputs.columns());
    detail::require(data_.targets.rows() == sample_count(), "X has ", sample_count(),
                    " rows, but Y has ", data_.targets.rows(), "; give each sample a row in both");
    detail::require(data_.targets.columns() == net().output_count(), "Y has ",
                    data_.targets.columns(), " columns, but the network has ", net().output_count(),
                    " outputs");
    detail::require_finite(data_.inputs.map(), "X");
    detail::require_finite(data_.targets.map(), "Y");
  }

  /// The same problem with a weight for each sample. A weight of 2 counts like two equal rows.
  template <Dense Weights>
  [[nodiscard]] Regression with_weights(Weights&& weights) const {
    Regression problem = *this;
    problem.data_.sample_weights = detail::Samples<Scalar>(std::forward<Weights>(weights));
    problem.check_sample_weights();
    return problem;
  }

  /// The same problem with this weight decay, on the biases too.
  [[nodiscard]] Regression with_decay(double decay) const {
    Regression problem = *this;
    problem.data_.decay = detail::checked_decay<Scalar>(decay);
    return problem;
  }

  [[nodiscard]] const Mlp<Scalar>& net() const { return data_.net; }
  [[nodiscard]] Scalar decay() const { return data_.decay; }
  [[nodiscard]] Index sample_count() const { return data_.inputs.rows(); }
  [[nodiscard]] Index parameter_count() const { return net().parameter_count(); }
  [[nodiscard]] Index residual_count() const {
    return data_.residual_count() + (decay() > 0 ? parameter_count() : 0);
  }

  void residuals(const X& w, X& r) const {
    r.resize(residual_count());
    residual_rows(w, 0, r);
  }

  void linearize(const X& w, X& r, Matrix<Scalar>& jacobian) const {
    r.resize(residual_count());
    linearize_rows(w, 0, r, jacobian);
  }

  /// The residuals from `first` on, as many as r has.
  void residual_rows(const X& w, Index first, X& r) const { rows(w, first, r, {}); }

  void linearize_rows(const X& w, Index first, X& r, Matrix<Scalar>& jacobian) const {
    jacobian.resize(r.size(), parameter_count());
    rows(w, first, r, detail::panel(jacobian));
  }

  [[nodiscard]] Scalar cost(const X& w, const Context& context) const {
    net().check_weights(w.size());
    return data_.total(detail::sum_cost(data_, w.data(), context), w);
  }

  [[nodiscard]] Scalar cost(const X& w) const {
    Workspace workspace;
    return cost(w, {workspace});
  }

  /// J'J (its lower triangle), J'r and the cost, without forming J.
  void normal_equations(const X& w, Products products, const Context& context,
                        NormalEquations<Scalar>& out) const {
    net().check_weights(w.size());
    out.matrix.resize(w.size(), w.size());
    const detail::Panel<Scalar> gram = detail::panel(out.matrix);
    const bool single = single_products && products == Products::single;
    double cost = 0;
    if (single) {
      cost = detail::sum_normal_equations<float>(data_, w, context, out.gradient, gram);
    }
    if (!single || !detail::within_float_range(out.matrix.trace())) {
      cost = detail::sum_normal_equations<Scalar>(data_, w, context, out.gradient, gram);
    }
    out.cost = data_.total(cost, w);
    out.gradient += decay() * w;
    out.matrix.diagonal().array() += decay();
  }

  /// J(w)' r(trial), for geodesic acceleration.
  void cross_gradient(const X& w, const X& trial, const Context& context, X& out) const {
    net().check_weights(w.size());
    net().check_weights(trial.size());
    detail::sum_cross_gradient(data_, w.data(), trial.data(), context, out);
    out += decay() * trial;
  }

  /// Levenberg-Marquardt's linear system, which refers to this problem.
  [[nodiscard]] auto linear_system(const X& w, const SystemSettings& settings) const {
    net().check_weights(w.size());
    return detail::regression_system(*this, data_, settings);
  }

  /// The cost and its gradient.
  Scalar operator()(const X& w, X& gradient, const Context& context) const {
    net().check_weights(w.size());
    const double cost = detail::sum_gradient(data_, w.data(), data_.all_rows(), context, gradient);
    gradient += decay() * w;
    return data_.total(cost, w);
  }

  Scalar operator()(const X& w, X& gradient) const {
    Workspace workspace;
    return (*this)(w, gradient, {workspace});
  }

  /// The mean loss of the rows, and its gradient. For all rows, that is cost / `sample_count()`.
  Scalar batch(std::span<const Index> rows, const X& w, X& gradient, const Context& context) const {
    net().check_weights(w.size());
    detail::require_rows(rows, sample_count());
    const auto count = static_cast<Scalar>(rows.size());
    const Scalar share = decay() / static_cast<Scalar>(sample_count());
    const double cost =
        detail::sum_gradient(data_, w.data(), detail::Rows::listed(rows), context, gradient);
    gradient = gradient * (1 / count) + share * w;
    return static_cast<Scalar>(cost / count + detail::decay_cost(share, w));
  }

  Scalar batch(std::span<const Index> rows, const X& w, X& gradient) const {
    Workspace workspace;
    return batch(rows, w, gradient, {workspace});
  }

 private:
  void check_sample_weights() const {
    const auto weights = data_.sample_weights.map();
    detail::require(weights.rows() == sample_count() && weights.cols() == 1,
                    "the sample weights are ", weights.rows(), " x ", weights.cols(),
                    "; give a column with one for each of the ", sample_count(), " rows");
    detail::require_finite(weights, "the column of sample weights");
    for (Index i = 0; i < weights.rows(); ++i) {
      detail::require(weights(i, 0) >= 0, "the sample weight of row ", i, " (from 0) is negative, ",
                      weights(i, 0), "; use 0 to leave a row out");
    }
    detail::require(weights.maxCoeff() > 0, "every sample weight is 0; there is nothing to fit");
  }

  void rows(const X& w, Index first, X& r, detail::Panel<Scalar> jacobian) const {
    net().check_weights(w.size());
    detail::require(first >= 0 && first <= residual_count() - r.size(), r.size(),
                    " residuals from ", first, " on are asked for, but there are only ",
                    residual_count());
    const Index from_data = std::clamp<Index>(data_.residual_count() - first, 0, r.size());
    if (from_data > 0) {
      detail::regression_rows(data_, w.data(), first, from_data, r.data(), jacobian);
    }
    if (const Index rest = r.size() - from_data; rest > 0) {
      const Index weight = first + from_data - data_.residual_count();
      r.tail(rest) = std::sqrt(decay()) * w.segment(weight, rest);
      if (jacobian.data != nullptr) {
        jacobian.middle_rows(from_data, rest).map().setZero();
        jacobian.block(from_data, weight, rest, rest).map().diagonal().fill(std::sqrt(decay()));
      }
    }
  }

  detail::RegressionData<Scalar> data_;
};

/// The problem of fitting `net` so that row i of `inputs` gives row i of `targets`.
///
/// It refers to named matrices, blocks and maps of the network's scalar, which must outlive it. It
/// keeps its own copy of temporaries, of expressions and of the network.
template <Real Scalar, Dense Inputs, Dense Targets>
[[nodiscard]] Regression<Scalar> regression(const Mlp<Scalar>& net, Inputs&& inputs,
                                            Targets&& targets) {
  return Regression<Scalar>({net, detail::Samples<Scalar>(std::forward<Inputs>(inputs)),
                             detail::Samples<Scalar>(std::forward<Targets>(targets))});
}

}  // namespace ravine
