#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ravine/solvers/lbfgs.hpp>

#include "tests/support/smooth_problems.hpp"

#ifdef RAVINE_HAS_LBFGSPP
#include <LBFGS.h>
#include <LBFGSB.h>
#endif
#ifdef RAVINE_HAS_LIBLBFGS
#include <lbfgs.h>
#endif
#ifdef RAVINE_HAS_CERES
#include <ceres/gradient_problem.h>
#include <ceres/gradient_problem_solver.h>
#endif

#ifdef RAVINE_HAS_LBFGSB
extern "C" void setulb_(int* n, int* m, double* x, const double* l, const double* u, int* nbd,
                        double* f, double* g, double* factr, double* pgtol, double* wa, int* iwa,
                        char* task, int* iprint, char* csave, int* lsave, int* isave, double* dsave,
                        std::size_t task_length, std::size_t csave_length);
#endif

// The solvers behind one interface. Each keeps 10 pairs. The peers' own stopping tests are switched
// off, so that they go on until they can go no further or the objective has seen enough.

namespace peers {

using Eigen::VectorXd;
using ravine::Real;
using ravine::Vector;

/// Thrown by an objective to end a run.
struct Enough {};

template <Real Scalar>
using FunctionIn =
    std::function<Scalar(const Eigen::Ref<const Vector<Scalar>>&, Eigen::Ref<Vector<Scalar>>)>;
template <Real Scalar>
using BoxIn = std::optional<ravine::Bounds<Scalar>>;

template <Real Scalar>
struct ContestantIn {
  std::string name;
  bool takes_bounds;
  /// Runs for at most this many iterations, and returns how many it took.
  std::function<int(const FunctionIn<Scalar>&, Vector<Scalar>& x, const BoxIn<Scalar>&,
                    int iterations)>
      run;
};

using Point = Eigen::Ref<const VectorXd>;
using Gradient = Eigen::Ref<VectorXd>;
using Function = FunctionIn<double>;
using Box = BoxIn<double>;
using Contestant = ContestantIn<double>;

/// The problem's objective for any solver's storage.
inline Function on_views(const support::SmoothCase& problem) {
  return [function = problem.function, x = problem.start, gradient = problem.start](
             const Point& at, Gradient g) mutable {
    const double cost = function(x = at, gradient);
    g = gradient;
    return cost;
  };
}

inline constexpr int memory = 10;

#ifdef RAVINE_HAS_LBFGSPP
template <Real Scalar>
int run_lbfgspp(const FunctionIn<Scalar>& function, Vector<Scalar>& x, const BoxIn<Scalar>& box,
                int iterations) {
  const auto tighten = [&](auto parameters) {
    parameters.m = memory;
    parameters.epsilon = parameters.epsilon_rel = 0;
    parameters.past = 0;
    parameters.max_iterations = iterations;
    parameters.max_linesearch = 40;
    return parameters;
  };
  Scalar cost = 0;
  try {
    if constexpr (std::same_as<Scalar, double>) {
      if (box) {
        const auto parameters = tighten(LBFGSpp::LBFGSBParam<double>());
        return LBFGSpp::LBFGSBSolver<double>(parameters)
            .minimize(function, x, cost, box->lower, box->upper);
      }
    }
    auto parameters = tighten(LBFGSpp::LBFGSParam<Scalar>());
    parameters.linesearch = LBFGSpp::LBFGS_LINESEARCH_BACKTRACKING_STRONG_WOLFE;
    return LBFGSpp::LBFGSSolver<Scalar, LBFGSpp::LineSearchNocedalWright>(parameters)
        .minimize(function, x, cost);
  } catch (const std::exception&) {
    return 0;  // Its line searches throw when they fail.
  }
}
#endif

#ifdef RAVINE_HAS_LIBLBFGS
/// With an L1 weight of zero, this is its plain L-BFGS.
inline int run_owlqn(const Function& function, VectorXd& x, double l1, int iterations) {
  struct Call {
    const Function& function;
    int iterations = 0;
  } call{function};
  lbfgs_parameter_t parameters;
  lbfgs_parameter_init(&parameters);
  parameters.m = memory;
  parameters.epsilon = 0;
  parameters.max_iterations = iterations;
  if (l1 > 0) {
    parameters.orthantwise_c = l1;
    parameters.linesearch = LBFGS_LINESEARCH_BACKTRACKING;
  }
  lbfgs(
      static_cast<int>(x.size()), x.data(), nullptr,
      [](void* data, const double* at, double* g, int n, double) {
        return static_cast<Call*>(data)->function(VectorXd::Map(at, n), VectorXd::Map(g, n));
      },
      [](void* data, const double*, const double*, double, double, double, double, int, int k,
         int) {
        static_cast<Call*>(data)->iterations = k;
        return 0;
      },
      &call, &parameters);
  return call.iterations;
}

inline int run_liblbfgs(const Function& function, VectorXd& x, const Box& /*box*/, int iterations) {
  return run_owlqn(function, x, 0, iterations);
}
#endif

#ifdef RAVINE_HAS_CERES
inline int run_ceres_with(ceres::LineSearchDirectionType direction, const Function& function,
                          VectorXd& x, int iterations) {
  struct Objective : ceres::FirstOrderFunction {
    Objective(const Function& given, Eigen::Index size) : function(given), spare(size) {}
    bool Evaluate(const double* at, double* cost, double* g) const override {
      *cost = function(VectorXd::Map(at, spare.size()),
                       VectorXd::Map(g ? g : spare.data(), spare.size()));
      return std::isfinite(*cost);
    }
    int NumParameters() const override { return static_cast<int>(spare.size()); }
    const Function& function;
    mutable VectorXd spare;
  };
  ceres::GradientProblemSolver::Options options;
  options.line_search_direction_type = direction;
  options.max_lbfgs_rank = memory;
  options.use_approximate_eigenvalue_bfgs_scaling = true;
  options.max_num_iterations = iterations;
  options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
  options.logging_type = ceres::SILENT;
  ceres::GradientProblemSolver::Summary summary;
  ceres::Solve(options, ceres::GradientProblem(new Objective(function, x.size())), x.data(),
               &summary);
  return static_cast<int>(summary.iterations.size()) - 1;
}

inline int run_ceres(const Function& function, VectorXd& x, const Box& /*box*/, int iterations) {
  return run_ceres_with(ceres::LBFGS, function, x, iterations);
}
#endif

#ifdef RAVINE_HAS_LBFGSB
inline int run_lbfgsb(const Function& function, VectorXd& x, const Box& box, int iterations) {
  int n = static_cast<int>(x.size());
  int m = memory;
  std::vector<int> kinds(n);
  for (int i = 0; box && i < n; ++i) {
    const bool upper = std::isfinite(box->upper[i]);
    kinds[i] = std::isfinite(box->lower[i]) ? (upper ? 2 : 1) : (upper ? 3 : 0);
  }
  VectorXd g(n);
  VectorXd work((2 * m + 5) * x.size() + (11 * m + 8) * m);
  Eigen::VectorXi indices(3 * x.size());
  std::string task = "START";
  task.resize(60, ' ');
  std::string text(60, ' ');
  std::array<int, 4> flags{};
  std::array<int, 44> counts{};
  std::array<double, 29> numbers{};
  double cost = 0;
  double no_tolerance = 0;
  int silent = -1;
  int done = 0;
  while (done < iterations) {
    setulb_(&n, &m, x.data(), box ? box->lower.data() : x.data(),
            box ? box->upper.data() : x.data(), kinds.data(), &cost, g.data(), &no_tolerance,
            &no_tolerance, work.data(), indices.data(), task.data(), &silent, text.data(),
            flags.data(), counts.data(), numbers.data(), 60, 60);
    if (task.starts_with("FG")) {
      cost = function(x, g);
    } else if (task.starts_with("NEW_X")) {
      ++done;
    } else {
      break;
    }
  }
  return done;
}
#endif

template <Real Scalar>
ContestantIn<Scalar> ravine_on(int threads) {
  return {threads == 1 ? "ravine" : "Ravine, 2 threads", true,
          [threads](const FunctionIn<Scalar>& function, Vector<Scalar>& x, const BoxIn<Scalar>& box,
                    int iterations) {
            ravine::LBFGS<Scalar> solver({.max_iterations = iterations, .threads = threads});
            const auto result =
                box ? solver.minimize(function, x, *box) : solver.minimize(function, x);
            return static_cast<int>(result.iterations);
          }};
}

/// Ravine, and then the peers that are installed and work in this scalar.
template <Real Scalar>
std::vector<ContestantIn<Scalar>> contestants() {
  std::vector<ContestantIn<Scalar>> all{ravine_on<Scalar>(1)};
#ifdef RAVINE_HAS_LBFGSPP
  all.push_back({"LBFGS++", std::same_as<Scalar, double>, run_lbfgspp<Scalar>});
#endif
  if constexpr (std::same_as<Scalar, double>) {
#ifdef RAVINE_HAS_LIBLBFGS
    all.push_back({"libLBFGS", false, run_liblbfgs});
#endif
#ifdef RAVINE_HAS_CERES
    all.push_back({"Ceres", false, run_ceres});
#endif
#ifdef RAVINE_HAS_LBFGSB
    all.push_back({"L-BFGS-B", true, run_lbfgsb});
#endif
  }
  return all;
}

}  // namespace peers
