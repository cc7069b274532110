#pragma once

#include <tuple>

#include <ravine/nn/gram_sums.hpp>
#include <ravine/nn/regression_data.hpp>
#include <ravine/nn/row_sweep.hpp>

// The sums over a regression's samples, without weight decay. Each returns the cost, and all give
// it the same bits.

namespace ravine::detail {

template <Real Scalar>
struct RegressionWorker {
  RegressionBlock<Scalar> block;
  RegressionBlock<Scalar> other;  ///< The same samples at another point.
  double cost = 0;
  Vector<Scalar> gradient;
  std::tuple<GramSums<float>, GramSums<double>> gram;

  void add_cost(const RegressionData<Scalar>& data, const Scalar* weights, Rows rows,
                Update update) {
    block.evaluate(data, weights, rows);
    apply(update, block.cost(), cost);
  }

  void add_gradient(const RegressionData<Scalar>& data, const Scalar* weights, Update update) {
    gradient.resize(data.net.parameter_count());
    block.gradient(weights, block.residuals(), update, gradient.data());
  }
};

template <Real Scalar>
double sum_cost(const RegressionData<Scalar>& data, const Scalar* weights, const Context& context) {
  using Worker = RegressionWorker<Scalar>;
  double cost = 0;
  sweep_rows<Worker>(
      data.all_rows(), forward_flops(data.net.layers()), context,
      [&](Rows rows, Update update, Worker& worker) {
        worker.add_cost(data, weights, rows, update);
      },
      [&](const Worker& worker) { cost += worker.cost; });
  return cost;
}

template <Real Scalar>
double sum_gradient(const RegressionData<Scalar>& data, const Scalar* weights, Rows chosen,
                    const Context& context, Vector<Scalar>& gradient) {
  using Worker = RegressionWorker<Scalar>;
  double cost = 0;
  gradient.setZero(data.net.parameter_count());
  sweep_rows<Worker>(
      chosen, 3 * forward_flops(data.net.layers()), context,
      [&](Rows rows, Update update, Worker& worker) {
        worker.add_cost(data, weights, rows, update);
        worker.add_gradient(data, weights, update);
      },
      [&](const Worker& worker) {
        cost += worker.cost;
        gradient += worker.gradient;
      });
  return cost;
}

/// J(weights)' r(trial).
template <Real Scalar>
void sum_cross_gradient(const RegressionData<Scalar>& data, const Scalar* weights,
                        const Scalar* trial, const Context& context, Vector<Scalar>& out) {
  using Worker = RegressionWorker<Scalar>;
  out.setZero(data.net.parameter_count());
  sweep_rows<Worker>(
      data.all_rows(), 4 * forward_flops(data.net.layers()), context,
      [&](Rows rows, Update update, Worker& worker) {
        worker.other.evaluate(data, trial, rows, 0);
        worker.block.evaluate(data, weights, rows);
        worker.gradient.resize(out.size());
        worker.block.gradient(weights, worker.other.residuals(), update, worker.gradient.data());
      },
      [&](const Worker& worker) { out += worker.gradient; });
}

/// J'r, and the lower triangle of J'J from products in the precision `Product`, summed in double.
template <Real Product, Real Scalar>
double sum_normal_equations(const RegressionData<Scalar>& data, const Vector<Scalar>& weights,
                            const Context& context, Vector<Scalar>& gradient, Panel<Scalar> gram) {
  using Worker = RegressionWorker<Scalar>;
  struct Totals {
    GramPlan plan;
    Vector<Product> weights;
    Vector<double> sums;
  };
  Totals& totals = context.workspace.get<Totals>();
  totals.plan.prepare(data.net.layers(), uses_blas ? 16 : widest_lanes<Product>());
  totals.weights = weights.template cast<Product>();
  totals.sums.setZero(totals.plan.size());
  gradient.setZero(weights.size());
  double cost = 0;

  sweep_rows<Worker>(
      data.all_rows(),
      2 * static_cast<double>(totals.plan.size()) + 3 * forward_flops(data.net.layers()), context,
      [&](Rows rows, Update update, Worker& worker) {
        worker.add_cost(data, weights.data(), rows, update);
        worker.add_gradient(data, weights.data(), update);
        std::get<GramSums<Product>>(worker.gram)
            .add(totals.plan, data.net.layers(), totals.weights.data(), worker.block.pass(),
                 worker.block.scales(), update);
      },
      [&](const Worker& worker) {
        cost += worker.cost;
        gradient += worker.gradient;
        convert(std::get<GramSums<Product>>(worker.gram).sums(), totals.sums.size(), Update::add,
                totals.sums.data());
      });
  totals.plan.unpack(totals.sums.data(), weights.data(), gram);
  return cost;
}

}  // namespace ravine::detail
