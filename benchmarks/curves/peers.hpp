#pragma once

#include <ravine/core/bounds.hpp>

#include <Eigen/LU>
#include <unsupported/Eigen/LevenbergMarquardt>

#include "benchmarks/curves/families.hpp"
#include "benchmarks/support/equal_accuracy.hpp"

#ifdef RAVINE_HAS_CERES
#include <ceres/ceres.h>

#include "benchmarks/support/tiny_solver.hpp"
#endif
#ifdef RAVINE_HAS_MINPACK
#include <cminpack.h>
#endif

// The peers' fits of a family of curves. Each has a single test of convergence.

namespace curves {

using support::Contestant;

template <Family Data>
Contestant tiny_solver([[maybe_unused]] const Data& data) {
#ifdef RAVINE_HAS_CERES
  return {"TinySolver", [&](double tolerance, MatrixXd& found) {
            using Function = support::JetFunction<Data::size, Residuals<Data>>;
            using X = ravine::Vector<double, Data::size>;
            Function function(data.times.size(), residuals_of(data, 0));
            auto solver = support::tuned_tiny_solver<Function>(tolerance);
            fit_each<X>(data, found, [&](Index set, X& p) {
              function.function = residuals_of(data, set);
              solver.Solve(function, &p);
            });
          }};
#else
  return {};
#endif
}

/// With jets of a fixed size, and with Huber's loss if it is given a scale.
template <Family Data>
Contestant full_ceres([[maybe_unused]] const Data& data,
                      [[maybe_unused]] ravine::BoundsView<double> box = {},
                      [[maybe_unused]] double huber_scale = 0) {
#ifdef RAVINE_HAS_CERES
  return {"Ceres", [=, &data](double tolerance, MatrixXd& found) {
            ceres::Solver::Options options;
            options.linear_solver_type = ceres::DENSE_NORMAL_CHOLESKY;
            options.logging_type = ceres::SILENT;
            options.function_tolerance = tolerance;
            options.parameter_tolerance = options.gradient_tolerance = 0;
            // A loss takes a whole block.
            const int rows = huber_scale > 0 ? 1 : static_cast<int>(data.times.size());
            fit_each<VectorXd>(data, found, [&](Index set, VectorXd& p) {
              using Cost = ceres::AutoDiffCostFunction<Residuals<Data>, ceres::DYNAMIC, Data::size>;
              ceres::Problem problem;
              auto* const loss = huber_scale > 0 ? new ceres::HuberLoss(huber_scale) : nullptr;
              for (Index i = 0; i < data.times.size(); i += rows) {
                problem.AddResidualBlock(
                    new Cost(new Residuals<Data>{&data.times[i], &data.values(i, set), rows}, rows),
                    loss, p.data());
              }
              for (int j = 0; j < Data::size && std::isfinite(box.lower(j)); ++j) {
                problem.SetParameterLowerBound(p.data(), j, box.lower(j));
                problem.SetParameterUpperBound(p.data(), j, box.upper(j));
              }
              ceres::Solver::Summary summary;
              ceres::Solve(options, &problem, &summary);
            });
          }};
#else
  return {};
#endif
}

/// Eigen's port of MINPACK, with its forward differences.
template <Family Data>
Contestant eigen_differences(const Data& data) {
  struct Functor : Eigen::DenseFunctor<double> {
    Residuals<Data> residuals;

    int operator()(const VectorXd& p, VectorXd& r) const { return residuals(p, r) ? 0 : -1; }
  };
  return {"Eigen", [&](double tolerance, MatrixXd& found) {
            Eigen::NumericalDiff<Functor> functor(
                Functor{{Data::size, static_cast<int>(data.times.size())}, {}});
            Eigen::LevenbergMarquardt solver(functor);
            solver.setFtol(tolerance);
            solver.setXtol(0);
            fit_each<VectorXd>(data, found, [&](Index set, VectorXd& p) {
              functor.residuals = residuals_of(data, set);
              solver.minimize(p);
            });
          }};
}

template <Family Data>
Contestant minpack_differences([[maybe_unused]] const Data& data) {
#ifdef RAVINE_HAS_MINPACK
  return {"MINPACK", [&](double tolerance, MatrixXd& found) {
            constexpr int n = Data::size;
            const auto m = static_cast<int>(data.times.size());
            MatrixXd tall(m, n + 2);  // J, r and scratch.
            MatrixXd small(n, 5);
            int pivots[n];
            const auto evaluate = [](void* given, int, int, const double* p, double* r, int) {
              return (*static_cast<Residuals<Data>*>(given))(p, r) ? 0 : -1;
            };
            fit_each<VectorXd>(data, found, [&](Index set, VectorXd& p) {
              Residuals<Data> residuals = residuals_of(data, set);
              int evaluations = 0;
              lmdif(evaluate, &residuals, m, n, p.data(), &tall(0, n), tolerance, 0, 0, 10000, 0,
                    &small(0, 0), 1, 100, 0, &evaluations, tall.data(), m, pivots, &small(0, 1),
                    &small(0, 2), &small(0, 3), &small(0, 4), &tall(0, n + 1));
            });
          }};
#else
  return {};
#endif
}

}  // namespace curves
