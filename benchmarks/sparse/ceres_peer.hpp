#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "benchmarks/sparse/cases.hpp"

#include <ceres/ceres.h>

namespace bench {

template <Analytic Function>
class CeresTerm final
    : public ceres::SizedCostFunction<Function::rows, Function::first_size, Function::second_size> {
 public:
  explicit CeresTerm(const Function& function) : function_(function) {}

  bool Evaluate(const double* const* runs, double* r, double** slopes) const override {
    function_(runs[0], runs[1], r, slopes ? slopes[0] : nullptr, slopes ? slopes[1] : nullptr);
    return true;
  }

 private:
  Function function_;
};

/// A case in Ceres, on one thread with the same loss and bounds.
class CeresPeer {
 public:
  static constexpr int patience = 4;  ///< The seconds that it gets to reach a target.

  /// `solver` is a linear solver of Ceres, such as "dense_schur". Its EIGEN_SPARSE library must
  /// stay unused: a static Ceres would share those templates with code built for another allocator.
  template <Analytic Function>
  CeresPeer(const Case<Function>& given, const std::string& solver)
      : start_(given.start), x_(start_) {
    for (const auto& term : given.terms) {
      problem_.AddResidualBlock(new CeresTerm(term.function),
                                given.huber > 0 ? new ceres::HuberLoss(given.huber) : nullptr,
                                &x_[term.first], &x_[term.second]);
    }
    for (Index j = given.anchored; j < x_.size() && std::isfinite(given.limit); ++j) {
      problem_.SetParameterLowerBound(&x_[j], 0, -given.limit);  // Such cases have runs of one.
      problem_.SetParameterUpperBound(&x_[j], 0, given.limit);
    }
    if (given.anchored > 0) {
      problem_.SetParameterBlockConstant(x_.data());
    }
    CHECK(ceres::StringToLinearSolverType(solver, &options_.linear_solver_type));
    options_.max_num_iterations = 1000;
    options_.logging_type = ceres::SILENT;
  }

  /// On its default tolerances, or without any until it is down to the `target` cost.
  ceres::Solver::Summary solve(std::optional<double> target) {
    ceres::Solver::Options options = options_;
    StopAt stop(target.value_or(0));
    if (target) {
      options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
      options.max_solver_time_in_seconds = patience;
      options.callbacks.push_back(&stop);
    }
    x_ = start_;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem_, &summary);
    return summary;
  }

 private:
  struct StopAt final : ceres::IterationCallback {
    explicit StopAt(double cost) : target(cost) {}

    ceres::CallbackReturnType operator()(const ceres::IterationSummary& now) override {
      return now.step_is_successful && now.cost <= target ? ceres::SOLVER_TERMINATE_SUCCESSFULLY
                                                          : ceres::SOLVER_CONTINUE;
    }

    double target;
  };

  Eigen::VectorXd start_, x_;
  ceres::Problem problem_;
  ceres::Solver::Options options_;
};

}  // namespace bench
