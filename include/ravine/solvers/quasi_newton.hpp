#pragma once

#include <string_view>
#include <utility>

#include <ravine/core/context.hpp>
#include <ravine/core/minimizer.hpp>
#include <ravine/core/monitor.hpp>
#include <ravine/problem/as_objective.hpp>
#include <ravine/search/noise_aware_gradient.hpp>
#include <ravine/search/wolfe_search.hpp>
#include <ravine/solvers/descent_loop.hpp>

namespace ravine::detail {

/// All of `LBFGS` and `BFGS` but the curvature model. `Solver` supplies `prepare(model,
/// variables)`, which empties and sizes it, and `method(model)`, which names it in the result.
template <Object Solver, Real Scalar, Object Model, LineSearch Search>
class QuasiNewton : public Minimizer<QuasiNewton<Solver, Scalar, Model, Search>, Scalar> {
 public:
  QuasiNewton(LBFGSOptions options, Search search)
      : options_(std::move(options)), search_(std::move(search)) {
    validate(options_);
    if constexpr (requires { search_.validate(); }) {
      search_.validate();
    }
    if constexpr (!std::same_as<Scalar, double>) {
      narrow_l1_ = options_.l1.cast<Scalar>();
    }
  }

  [[nodiscard]] const LBFGSOptions& options() const { return options_; }

  /// Like `minimize`, but starts with the curvature that the last call learnt. x and the objective
  /// may have changed. The limits and the result's counts apply to this call alone.
  template <Object... Arguments>
  Result<Scalar> resume(Arguments&&... arguments) {
    struct Resuming {
      bool& flag;
      ~Resuming() { flag = false; }
    } const resuming{resuming_ = true};
    return this->minimize(std::forward<Arguments>(arguments)...);
  }

 private:
  friend Minimizer<QuasiNewton, Scalar>;

  template <Object Problem, Point X, Region Where, Callback<Scalar> Observer>
  Result<Scalar> run(Problem& problem, X& x, const Where& bounds, Observer& callback) {
    if constexpr (SmoothProblem<Problem, X>) {
      return descend(problem, x, bounds, callback);
    } else if constexpr (SmoothProblem<Problem, Vector<Scalar>>) {
      return this->minimize(problem, Eigen::Map<Vector<Scalar>>(x.data(), x.size()), bounds,
                            callback);
    } else {
      static_assert(
          holds<SmoothProblem<Problem, X>>,
          "ravine: the objective needs `double operator()(const Eigen::VectorXd& x, "
          "Eigen::VectorXd& g)`, which fills g and returns the cost; or wrap a function of "
          "x alone in ravine::autodiff or ravine::finite_difference");
      return {};
    }
  }

  template <Point X, SmoothProblem<X> Problem, Region Where, Callback<Scalar> Observer>
  Result<Scalar> descend(Problem& problem, X& x, const Where& bounds, Observer& callback) {
    constexpr bool dynamic = std::same_as<X, Vector<Scalar>>;
    auto objective = with_noise_awareness<X>(
        objective_for_one_run<X>(problem, x.size(), {workspace_, options_.threads}, bounds),
        bounds);
    Monitor<Scalar, Problem, Observer> monitor(limits_of(options_), problem, callback);
    const auto evaluate = [&](const Vector<Scalar>& point, Vector<Scalar>& gradient) {
      if constexpr (dynamic) {
        return objective(point, gradient);
      } else {
        X fixed_gradient = gradient;
        const Scalar cost = objective(X(point), fixed_gradient);
        gradient = fixed_gradient;
        return cost;
      }
    };
    const auto limit = [&](const Result<Scalar>& so_far) { return monitor.limit(so_far); };
    const auto report = [&](const Result<Scalar>& so_far, const Vector<Scalar>& point) {
      if constexpr (!dynamic) {
        x = point;
      }
      return monitor.report(so_far, x);
    };
    DescentTask<Scalar> task{std::cref(evaluate), std::cref(limit), std::cref(report),
                             breakpoints(bounds), MayBeDifferenced<Problem, X>};
    if constexpr (requires { objective.sharpen(x); }) {
      task.sharpen = [&](const Vector<Scalar>& point) { return objective.sharpen(point); };
    }
    if constexpr (dynamic) {
      return solve(task, x);
    } else {
      return solve(task, dynamic_x_ = x);
    }
  }

  template <Region Where>
  [[nodiscard]] Breakpoints<Scalar> breakpoints(const Where& bounds) const {
    Breakpoints<Scalar> breaks;
    if constexpr (Box<Where>) {
      breaks = {bounds.lower.data(), bounds.upper.data()};
    }
    if (options_.l1.size() > 0) {
      if constexpr (std::same_as<Scalar, double>) {
        breaks.weights = options_.l1.data();
      } else {
        breaks.weights = narrow_l1_.data();
      }
    }
    return breaks;
  }

  Result<Scalar> solve(const DescentTask<Scalar>& task, Vector<Scalar>& x) {
    validate_lengths(options_, x.size());
    if (resuming_ && memory_.begun) {
      require(x.size() == memory_.vectors.sweep.rows(), "x has ", x.size(),
              " entries, but the run to resume had ", memory_.vectors.sweep.rows(),
              "; call minimize to start afresh");
    } else {
      memory_.begun = false;
      memory_.fallen = 0;
      static_cast<const Solver&>(*this).prepare(memory_.model, x.size());
    }
    memory_.vectors.resize(x.size(), options_.threads);
    Result<Scalar> result =
        DescentLoop<Scalar, Model, Search>(task, x, options_, search_, memory_).run();
    result.method = Solver::method(memory_.model);
    return result;
  }

  LBFGSOptions options_;
  Search search_;
  DescentMemory<Scalar, Model> memory_;
  Workspace workspace_;
  Vector<Scalar> narrow_l1_;  // The L1 weights, if the scalar is not the options' own.
  Vector<Scalar> dynamic_x_;  // What the loop moves, if x has a fixed size.
  bool resuming_ = false;
};

}  // namespace ravine::detail
