#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include <ravine/core/bounds.hpp>
#include <ravine/core/context.hpp>
#include <ravine/core/result.hpp>
#include <ravine/solvers/mini_batch/batch_oracle.hpp>
#include <ravine/solvers/mini_batch/batches.hpp>
#include <ravine/solvers/mini_batch/checkpoint.hpp>
#include <ravine/solvers/mini_batch/update_rule.hpp>

namespace ravine::detail {

/// The state of one mini-batch minimisation, and the step that advances it.
///
/// It keeps two points: the last at which a batch was finite, and the trial that the last step
/// led to. The next batch is the test of that trial.
template <Real Scalar, UpdateRule<Scalar> Rule>
class TrainingRun {
 public:
  using Options = typename Rule::Options;

  /// What lasts for one `minimize` call only.
  struct Task {
    BatchOracle<Scalar> oracle;
    const Bounds<Scalar>* bounds;
    Workspace& workspace;
  };

  TrainingRun(const Options& options, Index samples, const Vector<Scalar>& start)
      : options_(options),
        batches_(samples, options.batch_size, options.seed),
        rule_(options, start.size()),
        accepted_(start),
        trial_(start),
        gradient_(Vector<Scalar>::Zero(start.size())) {
    require(options.epochs <= unlimited / batches_.per_epoch(), "epochs is ", options.epochs,
            ", too many steps to count; give the number that the schedule should span");
    result_.method = Rule::name;
  }

  [[nodiscard]] const Result<Scalar>& so_far() const { return result_; }
  [[nodiscard]] const Vector<Scalar>& accepted() const { return accepted_; }
  /// The best guess at the minimum: the newest point, or the mean once averaging has begun.
  [[nodiscard]] const Vector<Scalar>& estimate() const { return averaged_ > 0 ? mean_ : trial_; }
  [[nodiscard]] Index epoch() const { return result_.iterations / batches_.per_epoch(); }
  [[nodiscard]] bool between_epochs() const {
    return result_.iterations % batches_.per_epoch() == 0;
  }

  /// Takes one step, or says why none can be taken.
  std::optional<Status> step(const Task& task) {
    const Index number = result_.iterations;
    const std::span<const Index> rows = batches_.rows(number);
    const Context context{task.workspace, options_.threads, batches_.noise_seed(number)};
    Scalar loss = 0;
    const auto gradient_at = [&](const Vector<Scalar>& x, Vector<Scalar>& g) {
      ++result_.evaluations;
      loss = task.oracle.loss_and_gradient(rows, x, g, context);
      return std::isfinite(loss) && is_finite(g);
    };

    for (int retreats = 0; !gradient_at(trial_, gradient_); ++retreats) {
      if (number == 0 || retreats == max_retreats) {
        return number == 0 ? Status::non_finite_start : Status::diverged;
      }
      trial_ = accepted_ + (trial_ - accepted_) / 4;
    }
    const Index total = options_.epochs * batches_.per_epoch();
    double factor = options_.schedule(number, total);
    require(factor >= 0 && std::isfinite(factor), "the schedule gave ", factor, " at step ", number,
            "; it must give a finite factor of 0 or more");
    if constexpr (requires { options_.learning_rate; }) {
      factor *= options_.learning_rate;
    }
    record(loss);

    accepted_.swap(trial_);
    if (!rule_.advance({accepted_, gradient_, static_cast<Scalar>(factor), number, total,
                        batches_.samples(), std::cref(gradient_at), task.bounds},
                       trial_)) {
      trial_ = accepted_;
      return Status::diverged;
    }
    if (task.bounds != nullptr) {
      task.bounds->project(trial_);
    }
    if (static_cast<double>(total - number) <= options_.averaging * static_cast<double>(total)) {
      add_to_mean(trial_, ++averaged_, mean_);
    } else {
      averaged_ = 0;  // A resumed run may have been given more epochs.
    }
    ++result_.iterations;
    return std::nullopt;
  }

  /// The outcome, and in x the last finite point. Its cost is the mean over every row, or over one
  /// batch if a limit leaves no room for that. Leaves the run as it is, ready to be resumed.
  Result<Scalar> finish(const Task& task, Status status, Vector<Scalar>& x) {
    Result<Scalar> result = result_;
    result.status = status;
    x = accepted_;
    if (status == Status::non_finite_start) {
      return result;
    }
    const bool hurried = status == Status::time_limit || status == Status::iteration_limit;
    const Index batches = hurried ? 1 : batches_.per_epoch();
    const auto measure = [&](const Vector<Scalar>& point) {
      result.evaluations += batches;
      result.cost = mean_loss(task, point, batches);
      return std::isfinite(result.cost);
    };
    if (status != Status::diverged && measure(estimate())) {
      x = estimate();
    } else if (!measure(accepted_)) {
      result.status = result.iterations == 0 ? Status::non_finite_start : Status::diverged;
    }
    if (result.iterations == 0) {
      result.initial_cost = result.cost;
    }
    return result;
  }

  [[nodiscard]] Checkpoint checkpoint() {
    Archive archive;
    visit(archive);
    return {description(), std::move(archive).bytes()};
  }

  void restore(const Checkpoint& checkpoint, const Bounds<Scalar>* bounds) {
    require(checkpoint.run() == description(), "the checkpoint is of (", checkpoint.run(),
            "), but this run is (", description(), "); resume with the same problem and options");
    Archive archive(checkpoint.state());
    visit(archive);
    if (bounds != nullptr) {
      bounds->project(accepted_);
      bounds->project(trial_);
      bounds->project(mean_);
    }
  }

 private:
  static constexpr int max_retreats = 20;  // To a 1e-12th of the step.

  /// Keeps the mean of this epoch's batch losses, which is the cost that a callback sees.
  void record(Scalar loss) {
    const Index earlier = result_.iterations % batches_.per_epoch();
    epoch_sum_ = (earlier == 0 ? 0 : epoch_sum_) + static_cast<double>(loss);
    result_.cost = static_cast<Scalar>(epoch_sum_ / static_cast<double>(earlier + 1));
    if (result_.iterations == 0) {
      result_.initial_cost = loss;
    }
  }

  Scalar mean_loss(const Task& task, const Vector<Scalar>& x, Index batches) {
    // The rows of the last step's epoch, which need no new shuffle, with the noise of the next.
    const Index first =
        std::max<Index>(result_.iterations - 1, 0) / batches_.per_epoch() * batches_.per_epoch();
    double sum = 0;
    double count = 0;
    for (Index number = first; number < first + batches; ++number) {
      const std::span<const Index> rows = batches_.rows(number);
      const Context context{task.workspace, options_.threads,
                            batches_.noise_seed(number + batches_.per_epoch())};
      const auto weight = static_cast<double>(rows.size());
      sum += weight * static_cast<double>(task.oracle.loss(rows, x, gradient_, context));
      count += weight;
    }
    return static_cast<Scalar>(sum / count);
  }

  [[nodiscard]] std::string description() const {
    std::string settings;
    if constexpr (requires { Rule::settings(options_); }) {
      settings = Rule::settings(options_);
    }
    return join(Rule::name, settings, ", ", 8 * sizeof(Scalar), "-bit, ", trial_.size(),
                " variables, ", batches_.samples(), " rows in ", batches_.per_epoch(),
                " batches, seed ", options_.seed);
  }

  void visit(Archive& archive) {
    archive(result_.iterations, result_.evaluations, result_.cost, result_.initial_cost, epoch_sum_,
            accepted_, trial_, mean_, averaged_, rule_);
  }

  Options options_;
  Batches batches_;
  Rule rule_;
  Vector<Scalar> accepted_;
  Vector<Scalar> trial_;
  Vector<Scalar> mean_;
  Index averaged_ = 0;  // Iterates in the mean.
  Vector<Scalar> gradient_;
  Result<Scalar> result_;
  double epoch_sum_ = 0;
};

}  // namespace ravine::detail
