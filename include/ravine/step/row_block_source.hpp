#pragma once

#include <vector>

#include <ravine/core/triangle.hpp>
#include <ravine/problem/losses.hpp>
#include <ravine/problem/row_blocks.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/row_sums.hpp>

namespace ravine::detail {

/// Presents a `RowBlockProblem` to a `GramSystem`, holding one block of J for each thread.
template <Point X, RowBlockProblem<X> Problem>
class RowBlockSource {
 public:
  using Scalar = typename X::Scalar;
  static constexpr int size = X::RowsAtCompileTime;

  RowBlockSource(const Problem& problem, const SystemSettings& settings)
      : problem_(without_loss(problem)),
        loss_(loss_of(problem)),
        tasks_(residual_count(), gram_flops(settings.parameters),
               ThreadSafe<Problem> ? settings.context.threads : 1),
        workers_(settings.context.workspace.get<std::vector<Worker>>()) {
    workers_.resize(tasks_.workers);
  }

  [[nodiscard]] Index residual_count() const { return problem_.residual_count(); }

  Scalar cost(const X& x, const Context& /*context*/) const {
    Scalar sum = 0;
    parallel_reduce(
        tasks_.workers, tasks_.count(),
        [&](Index task, int worker) {
          Scalar part = 0;
          tasks_.for_each_block(task, [&](Index first, Index count) {
            part += cost_under(loss_, workers_[worker].residuals(problem_, x, first, count));
          });
          workers_[worker].cost = part;
        },
        [&](Index /*task*/, int worker) { sum += workers_[worker].cost; });
    return sum;
  }

  void normal_equations(const X& x, Products /*products*/, const Context& context,
                        NormalEquations<Scalar, size>& out) const {
    sum_rows(
        tasks_, context.workspace,
        [&](Index first, Index count, int worker, RowSums<Scalar>& sums) {
          auto& [r, jacobian] = reweighted(x, first, count, worker);
          sums.cost += cost_under(loss_, r);
          reweight(loss_, r, r);
          sums.add(panel(jacobian), panel(r));
        },
        out);
  }

  void factor_rows(const X& x, const Context& /*context*/,
                   Matrix<Scalar, size, size>& triangle) const {
    for_each_row_block(0, residual_count(), [&](Index first, Index count) {
      absorb_rows(reweighted(x, first, count, 0).jacobian, triangle);
    });
  }

  void cross_gradient(const X& x, const X& trial, const Context& /*context*/, X& out) const {
    out.setZero();
    for_each_row_block(0, residual_count(), [&](Index first, Index count) {
      const auto& [r, jacobian] = reweighted(x, first, count, 0);
      Vector<Scalar>& trial_r = workers_[0].residuals(problem_, trial, first, count);
      reweight(loss_, r, trial_r);
      inner_tiles<Scalar>(panel(jacobian), panel(trial_r), Update::add, panel(out));
    });
  }

 private:
  struct Worker : RowBuffers<Scalar> {
    Scalar cost = 0;
  };

  /// The plain residuals, and the rows of J under the loss.
  auto& reweighted(const X& x, Index first, Index count, int worker) const {
    auto& rows = workers_[worker].linearize(problem_, x, first, count);
    reweight(loss_, rows.r, rows.jacobian);
    return rows;
  }

  WithoutLoss<Problem> problem_;
  LossOf<Problem> loss_;
  RowTasks tasks_;
  std::vector<Worker>& workers_;
};

}  // namespace ravine::detail
