#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include <ravine/nn/classification.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>
#include <ravine/solvers/lbfgs.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/train/early_stopping.hpp>
#include <ravine/train/evidence.hpp>
#include <ravine/train/plan.hpp>
#include <ravine/train/training_data.hpp>

namespace ravine::detail {

/// One trained network.
template <Real Scalar>
struct Member {
  Vector<Scalar> weights;
  RestartReport report;
  double loss = infinity<double>;  ///< On the held-out rows if there are any.
  bool finished = false;
};

/// Trains one network on one split of the rows.
template <Real Scalar>
class Restart {
 public:
  using X = Vector<Scalar>;
  /// Hears of each iteration, and returns true to interrupt.
  using Listener = std::function<bool(const RestartReport&)>;

  Restart(const TrainingData<Scalar>& data, const Folds::Split& rows, const TrainOptions& options,
          const TrainPlan& plan, std::uint64_t seed, Listener listener)
      : data_(data),
        rows_(rows),
        options_(options),
        plan_(plan),
        seed_(seed),
        listener_(std::move(listener)),
        weights_(data.initial_weights(seed)),
        stopping_(plan.stopping) {}

  Member<Scalar> run() && {
    const Mlp<Scalar>& net = data_.model.net;
    const auto inputs = [&](const auto& rows) { return select_rows(data_.inputs, rows); };
    const auto targets = [&](const auto& rows) { return select_rows(data_.targets, rows); };
    if (options_.task == ModelTask::classification) {
      return fit(
          [&](const auto& rows) { return classification(net, inputs(rows), targets(rows)); });
    }
    return fit([&](const auto& rows) { return regression(net, inputs(rows), targets(rows)); });
  }

 private:
  static constexpr double usual_decay = 0.3;  // A prior under which weights are about 2 in size.

  template <std::invocable<const std::vector<Index>&> MakeProblem>
  Member<Scalar> fit(MakeProblem make_problem) {
    if (!rows_.held_out.empty()) {
      validate_ = [this, problem = make_problem(rows_.held_out)](const X& w) {
        return mean_loss(problem.cost(w, {workspace_, options_.threads}), rows_.held_out);
      };
    }
    const auto problem = make_problem(rows_.fitted);
    Status status = Status::stalled;
    if (plan_.method == TrainMethod::mini_batch) {
      status = by_mini_batches(problem);
    } else if (plan_.method == TrainMethod::lbfgs) {
      status = by_lbfgs(problem);
    } else if constexpr (CountsResiduals<decltype(problem)>) {
      status = by_levenberg_marquardt(problem);
    }
    return conclude(status);
  }

  Status by_levenberg_marquardt(const Regression<Scalar>& problem) {
    Evidence<Scalar> evidence{.adapts = !plan_.weight_decay,
                              .decay = plan_.weight_decay.value_or(0.01),
                              .validate = validate_};
    LevenbergMarquardtOptions options;
    options.max_iterations = plan_.max_iterations;
    options.initial_damping = 0.3;
    options.tolerance = 1e-6;
    options.threads = options_.threads;
    const auto callback = [&](const Progress<Scalar>& progress) {
      return step(progress.x, evidence.training_error, evidence.validation_error, evidence.decay,
                  evidence.gamma);
    };
    return LevenbergMarquardt<Scalar>(options)
        .minimize(EvidenceProblem<Scalar>{problem, evidence}, weights_, callback)
        .status;
  }

  /// With no Hessian to count parameters from, the prior's precision is fixed. A regression's decay
  /// still follows the noise, and the solver starts afresh whenever that has fallen by much.
  template <Objective<X> Problem>
  Status by_lbfgs(const Problem& problem) {
    const bool adapts = !plan_.weight_decay && options_.task == ModelTask::regression;
    const double precision =
        std::min(1.0, guess_precision(weights_, static_cast<double>(rows_.fitted.size())));
    double decay = plan_.weight_decay.value_or(usual_decay * (adapts ? precision : 1));
    double wanted = decay;
    const auto callback = [&](const Progress<Scalar>& progress) {
      const double loss =
          mean_loss(progress.cost - decay * progress.x.squaredNorm() / 2, rows_.fitted);
      const double held_out = validate_(progress.x);
      const double target = precision * (std::isnan(held_out) ? loss : held_out);
      wanted = adapts && target < decay / 4 ? std::max(target, 0.0) : decay;
      const Action action = step(progress.x, loss, held_out, decay);
      return wanted < decay ? Action::stop : action;
    };
    LBFGSOptions options;
    options.threads = options_.threads;
    Status status = Status::stalled;
    do {
      decay = wanted;
      options.max_iterations = plan_.max_iterations - stopping_.iterations();
      status =
          LBFGS<Scalar>(options).minimize(problem.with_decay(decay), weights_, callback).status;
    } while (wanted < decay && !stopped());
    return status;
  }

  template <MiniBatchProblem<X> Problem>
  Status by_mini_batches(const Problem& problem) {
    const double decay = plan_.weight_decay.value_or(usual_decay);
    const auto rows = static_cast<double>(rows_.fitted.size());
    const auto callback = [&](const Progress<Scalar>& progress) {
      const double cost = rows * progress.cost - decay * progress.x.squaredNorm() / 2;
      return step(progress.x, mean_loss(cost, rows_.fitted), validate_(progress.x), decay);
    };
    ImprovedLBFGSOptions options;
    options.epochs = plan_.max_iterations;
    options.batch_size = 128;
    options.seed = seed_;
    options.threads = options_.threads;
    return ImprovedLBFGS<Scalar>(options)
        .minimize(problem.with_decay(decay), weights_, callback)
        .status;
  }

  template <Column Weights>
  Action step(const Weights& w, double loss, double held_out, double decay, double gamma = 0) {
    if (stopping_.record(w, loss, held_out)) {
      stopping_.report.decay = decay;
      stopping_.report.effective_parameters = gamma;
    }
    interrupted_ = listener_(stopping_.report);
    return stopped() ? Action::stop : Action::proceed;
  }

  [[nodiscard]] bool stopped() const { return interrupted_ || stopping_.exhausted(); }

  Member<Scalar> conclude(Status status) {
    RestartReport& report = stopping_.report;
    report.ending = interrupted_            ? "interrupted"
                    : stopping_.exhausted() ? "the validation loss stopped falling"
                                            : describe(status);
    if (!rows_.held_out.empty() || stopping_.iterations() == 0) {
      const X constant = data_.constant_weights();
      // The lowest of many losses is low partly by luck, so the constant gets a head start.
      const auto count = static_cast<double>(rows_.held_out.size());
      stopping_.offer(constant, validate_(constant) * count / (count + 2));
    }
    const double last =
        report.training_loss.empty() ? infinity<double> : report.training_loss.back();
    const double loss = rows_.held_out.empty() ? last : stopping_.best_loss;
    return {std::move(stopping_.best_weights), std::move(report), loss, !interrupted_};
  }

  /// The mean squared error or cross-entropy, from a cost without decay.
  [[nodiscard]] double mean_loss(double cost, const std::vector<Index>& rows) const {
    const double per_row = cost / static_cast<double>(rows.size());
    return options_.task == ModelTask::regression
               ? 2 * per_row / static_cast<double>(data_.targets.cols())
               : per_row;
  }

  const TrainingData<Scalar>& data_;
  const Folds::Split& rows_;
  const TrainOptions& options_;
  const TrainPlan& plan_;
  std::uint64_t seed_;
  Listener listener_;
  X weights_;
  EarlyStopping<Scalar> stopping_;
  Workspace workspace_;
  std::function<double(const X&)> validate_ = [](const X&) { return not_a_number<double>; };
  bool interrupted_ = false;
};

}  // namespace ravine::detail
