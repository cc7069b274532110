#pragma once

#include <cmath>

#include <ravine/core/triangle.hpp>

#include <ravine/problem/least_squares.hpp>
#include <ravine/problem/losses.hpp>
#include <ravine/step/linear_system.hpp>
#include <ravine/step/row_sums.hpp>
#include <ravine/step/running_differences.hpp>

namespace ravine::detail {

/// Presents a `DenseProblem` to a `GramSystem`. It keeps J from the last `normal_equations`.
template <Point X, DenseProblem<X> Problem>
class DenseSource {
 public:
  using Scalar = typename X::Scalar;
  static constexpr int size = X::RowsAtCompileTime;
  static constexpr bool single_products = size == Eigen::Dynamic;

  DenseSource(const Problem& problem, BoundsView<Scalar> bounds, const SystemSettings& settings)
      : problem_(without_loss(problem)),
        loss_(loss_of(problem)),
        bounds_(bounds),
        held_(settings.context.workspace.get<Held>()) {
    const double copies = is_differenced(problem_) ? 2 : 1;  // Differences keep J's curvatures.
    const double bytes = copies * static_cast<double>(residual_count()) *
                         static_cast<double>(settings.parameters) * sizeof(Scalar);
    require(bytes <= settings.memory_limit, "the Jacobian needs ", bytes / 1e9,
            " GB of memory, but memory_limit is ", settings.memory_limit / 1e9,
            " GB; raise it, or give the problem linearize_rows");
    held_.r.resize(residual_count());
    held_.trial_r.resize(residual_count());
    held_.jacobian.setZero(residual_count(), settings.parameters);
    held_.differences.forget();
  }

  [[nodiscard]] Index residual_count() const { return problem_.residual_count(); }

  Scalar cost(const X& x, const Context& /*context*/) const {
    residuals(problem_, x, held_.trial_r);
    held_.trial = x;
    has_trial_ = true;
    return cost_under(loss_, held_.trial_r);
  }

  void normal_equations(const X& x, Products products, const Context& context,
                        NormalEquations<Scalar, size>& out) const {
    if (!in_float_ || x != held_.x) {  // Or else only the products are wanted again, in full.
      evaluate(x);
      held_.x = x;
      reweight(loss_, held_.r, held_.jacobian);
    }
    held_.pulls = held_.r;
    reweight(loss_, held_.r, held_.pulls);
    in_float_ = products == Products::single;
    sum_rows(
        RowTasks(residual_count(), gram_flops(x.size()), context.threads), context.workspace,
        [&](Index first, Index count, int /*worker*/, RowSums<Scalar>& sums) {
          sums.add(panel(held_.jacobian).middle_rows(first, count),
                   panel(held_.pulls).middle_rows(first, count), products);
        },
        out);
    out.cost = cost_under(loss_, held_.r);  // The very sum that `cost` makes.
  }

  void factor_rows(const X& /*x*/, const Context& /*context*/,
                   Matrix<Scalar, size, size>& triangle) const {
    for_each_row_block(0, residual_count(), [&](Index first, Index count) {
      held_.block = held_.jacobian.middleRows(first, count);
      absorb_rows(held_.block, triangle);
    });
  }

  void cross_gradient(const X& /*x*/, const X& /*trial*/, const Context& /*context*/,
                      X& out) const {
    held_.pulls = held_.trial_r;
    reweight(loss_, held_.r, held_.pulls);
    inner_tiles<Scalar>(panel(held_.jacobian), panel(held_.pulls), Update::assign, panel(out));
  }

 private:
  struct Held {
    X x, trial;
    Vector<Scalar> r, trial_r, pulls;
    Matrix<Scalar> jacobian, block;
    RunningDifferences<X> differences;
  };

  /// Fills r and J, before the loss.
  void evaluate(const X& x) const {
    if constexpr (TellsIfDifferenced<WithoutLoss<Problem>>) {
      if (problem_.is_differenced()) {
        return take_differences(x);
      }
    }
    linearize(problem_, x, held_.r, held_.jacobian, bounds_);
  }

  void take_differences(const X& x) const {
    const auto f = [this](const X& at, Vector<Scalar>& r) { residuals(problem_, at, r); };
    if (has_trial_ && x == held_.trial) {
      held_.r = held_.trial_r;
    } else {
      f(x, held_.r);
    }
    // A loss has rescaled the last J, and a point without a cost needs none.
    if ((std::same_as<LossOf<Problem>, NoLoss> && held_.differences.hold_at(x)) ||
        !std::isfinite(held_.r.squaredNorm())) {
      return;
    }
    held_.pulls = held_.r;
    reweight(loss_, held_.r, held_.pulls);  // Once for r, and once for J.
    reweight(loss_, held_.r, held_.pulls);
    held_.differences.fill(f, x, held_.r, held_.pulls, bounds_, held_.jacobian);
  }

  WithoutLoss<Problem> problem_;
  LossOf<Problem> loss_;
  BoundsView<Scalar> bounds_;
  Held& held_;
  mutable bool in_float_ = false;
  mutable bool has_trial_ = false;
};

}  // namespace ravine::detail
