#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include <ravine/core/minimizer.hpp>
#include <ravine/core/monitor.hpp>
#include <ravine/core/parallel.hpp>
#include <ravine/solvers/mini_batch/training_run.hpp>

namespace ravine::detail {

/// The one mini-batch loop. Each public mini-batch solver is this with an update rule.
/// One solver serves one thread at a time.
template <Real Scalar, UpdateRule<Scalar> Rule>
class MiniBatchSolver : public Minimizer<MiniBatchSolver<Scalar, Rule>, Scalar> {
 public:
  using Options = typename Rule::Options;

  explicit MiniBatchSolver(Options options) : options_(std::move(options)) {
    require(options_.epochs >= 0, "epochs is ", options_.epochs, "; it must be 0 or more");
    require(options_.batch_size >= 1, "batch_size is ", options_.batch_size,
            "; it must be 1 or more");
    require(options_.schedule != nullptr, "schedule is empty; use ravine::schedules::constant");
    require(options_.averaging >= 0 && options_.averaging <= 1, "averaging is ", options_.averaging,
            "; give a share of the run from 0 to 1");
    validate_threads(options_.threads);
    limits().validate();
    options_.validate();
  }

  [[nodiscard]] const Options& options() const { return options_; }

  /// The state of the run under way, if called from its callback, or else of the last run.
  [[nodiscard]] Checkpoint checkpoint() const {
    require(run_.has_value(),
            "there is no run to checkpoint; ask in a callback, or after minimize has returned");
    return run_->checkpoint();
  }

  /// Makes the next `minimize` go on from the checkpoint, whose x replaces the one given.
  void resume(Checkpoint checkpoint) { resumed_ = std::move(checkpoint); }

 private:
  friend class Minimizer<MiniBatchSolver, Scalar>;
  using Run = TrainingRun<Scalar, Rule>;

  [[nodiscard]] Limits limits() const {
    return {.max_iterations = options_.max_iterations, .max_seconds = options_.max_seconds};
  }

  template <Object Problem, Point X, Region Where, Callback<Scalar> Observer>
  Result<Scalar> run(const Problem& problem, X& x, const Where& region, Observer& callback) {
    static_assert(holds<CountsSamples<Problem>>,
                  "ravine: a mini-batch problem needs `Eigen::Index sample_count() const`");
    static_assert(holds<(!CountsSamples<Problem> || MiniBatchProblem<Problem, X>)>,
                  "ravine: a mini-batch problem needs `double batch(std::span<const Eigen::Index> "
                  "rows, const Eigen::VectorXd& x, Eigen::VectorXd& g) const`, in x's scalar");
    if constexpr (MiniBatchProblem<Problem, X>) {
      std::optional<Bounds<Scalar>> box;
      if constexpr (Box<Where>) {
        box = {region.lower, region.upper};
      }
      const typename Run::Task task{batch_oracle<X>(problem), box ? &*box : nullptr, workspace_};
      Monitor<Scalar, Problem, Observer> monitor(limits(), problem, callback);
      start(static_cast<Index>(problem.sample_count()), x, task);
      Vector<Scalar> last;
      try {
        const Result<Scalar> result = run_->finish(task, train(task, monitor, x), last);
        assign(last, x);
        return result;
      } catch (...) {
        if (!reporting_) {
          assign(run_->accepted(), x);
          run_.reset();  // It may be in the middle of a step.
        }
        throw;
      }
    } else {
      return {};
    }
  }

  void start(Index samples, const Vector<Scalar>& x, const typename Run::Task& task) {
    require(samples >= 1, "sample_count() is ", samples, "; a mini-batch problem needs a row");
    Run fresh(options_, samples, x);
    if (resumed_) {
      fresh.restore(*resumed_, task.bounds);
      resumed_.reset();
    }
    run_ = std::move(fresh);
    reporting_ = false;
  }

  template <Object Watcher, Point X>
  Status train(const typename Run::Task& task, Watcher& monitor, X& x) {
    while (run_->epoch() < options_.epochs) {
      if (const std::optional<Status> limit = monitor.limit(run_->so_far())) {
        return *limit;
      }
      if (const std::optional<Status> failure = run_->step(task)) {
        return *failure;
      }
      if (run_->between_epochs()) {
        assign(run_->estimate(), x);
        reporting_ = true;
        const bool stop = monitor.report(run_->so_far(), x, run_->epoch());
        reporting_ = false;
        if (stop) {
          return Status::stopped_by_callback;
        }
      }
    }
    return Status::epochs_completed;
  }

  template <Point X>
  static void assign(const Vector<Scalar>& from, X& to) {
    std::copy_n(from.data(), to.size(), to.data());
  }

  Options options_;
  Workspace workspace_;
  mutable std::optional<Run> run_;  // One `visit` both saves and restores, so it is not const.
  std::optional<Checkpoint> resumed_;
  bool reporting_ = false;
};

}  // namespace ravine::detail
