#pragma once

#include <variant>

#include <ravine/core/minimizer.hpp>
#include <ravine/core/monitor.hpp>
#include <ravine/solvers/lm_loop.hpp>
#include <ravine/solvers/lm_options.hpp>
#include <ravine/step/choose_system.hpp>
#include <ravine/step/small_source.hpp>

namespace ravine {

/// Minimises |r(x)|^2 / 2 by steps that solve (J'J + damping D) step = -J'r.
///
///     ravine::LevenbergMarquardt lm;
///     auto result = lm.minimize(problem, x);  // Optionally: bounds, then a callback.
///
/// The problem meets one of the concepts in problem/least_squares.hpp, and the linear algebra
/// follows from which. A solver keeps its buffers between calls, so give each thread its own.
template <Real Scalar = double>
class LevenbergMarquardt : public detail::Minimizer<LevenbergMarquardt<Scalar>, Scalar> {
 public:
  LevenbergMarquardt() = default;

  explicit LevenbergMarquardt(const LevenbergMarquardtOptions& options) : options_(options) {
    detail::validate(options);
  }

  [[nodiscard]] const LevenbergMarquardtOptions& options() const { return options_; }

 private:
  friend detail::Minimizer<LevenbergMarquardt, Scalar>;

  template <Object Problem, Point X, Region Where, Callback<Scalar> Observer>
  Result<Scalar> run(const Problem& problem, X& x, const Where& bounds, Observer& callback) {
    if constexpr (!CountsResiduals<Problem>) {
      static_assert(detail::holds<CountsResiduals<Problem>>,
                    "ravine: the problem needs `Eigen::Index residual_count() const`");
      return {};
    } else if constexpr (!detail::HasSystem<Problem, X>) {
      static_assert(detail::holds<ResidualProblem<Problem, X>>,
                    "ravine: the problem needs `void residuals(const Eigen::VectorXd& x, "
                    "Eigen::VectorXd& r) const`");
      static_assert(detail::holds<!ResidualProblem<Problem, X>>,
                    "ravine: the problem needs `void linearize(const Eigen::VectorXd& x, "
                    "Eigen::VectorXd& r, Eigen::MatrixXd& J) const`; or use ravine::autodiff, or "
                    "ravine::sparse for a sparse J");
      return {};
    } else if constexpr (detail::SmallProblem<Problem, X> &&
                         !std::same_as<Problem, detail::SmallSource<X>>) {
      detail::validate_sizes(problem, x.size());
      return run(detail::SmallSource<X>(&problem), x, bounds, callback);
    } else {
      detail::validate_sizes(problem, x.size());
      detail::Monitor<Scalar, Problem, Observer> monitor(detail::limits_of(options_), problem,
                                                         callback);
      const auto iterate = [&]<LinearSystem<X> System>(System& system) {
        detail::LmLoop loop(system, x, bounds, monitor, options_, UniformScale<Problem>,
                            workspace_);
        for (loop.start(); loop.propose();) {
          loop.judge();
        }
        return loop.result();
      };
      auto system = detail::choose_system(
          problem, x, bounds, detail::settings_of(options_, x.size(), Box<Where>, workspace_));
      if constexpr (requires { system.valueless_by_exception(); }) {
        return std::visit(iterate, system);
      } else {
        return iterate(system);
      }
    }
  }

  LevenbergMarquardtOptions options_;
  Workspace workspace_;
};

}  // namespace ravine
