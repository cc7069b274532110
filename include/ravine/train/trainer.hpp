#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <utility>
#include <vector>

#include <ravine/train/calibration.hpp>
#include <ravine/train/model.hpp>
#include <ravine/train/restart.hpp>

namespace ravine::detail {

/// Trains the networks side by side, and makes a model of those worth keeping.
template <Real Scalar>
class Trainer {
 public:
  Trainer(Matrix<Scalar> inputs, Matrix<Scalar> targets, const TrainOptions& options,
          TrainObserver observer)
      : options_(options),
        observer_(std::move(observer)),
        data_(std::move(inputs), std::move(targets), options),
        plan_(options, data_.inputs.rows(), data_.targets.cols(),
              data_.model.net.parameter_count()),
        folds_(data_.targets.col(0), plan_.validation_fraction, options.seed),
        members_(plan_.restarts) {}

  Model<Scalar> run() && {
    const double flops =
        100 * static_cast<double>(data_.inputs.rows()) * forward_flops(data_.model.net.layers());
    parallel_for(worker_count(options_.threads, plan_.restarts, flops), plan_.restarts,
                 [&](Index restart, int worker) { train_member(restart, worker == 0); });
    choose_members();
    TrainReport report{plan_.method,
                       plan_.method == TrainMethod::levenberg_marquardt && !plan_.weight_decay,
                       interrupted_,
                       std::ssize(split(0).held_out),
                       {}};
    for (const Member<Scalar>& member : members_) {
      if (member.report.kept) {
        data_.model.members.push_back(member.weights);
      }
      if (member.weights.size() > 0) {
        report.restarts.push_back(member.report);
      }
    }
    if (options_.task == ModelTask::regression) {
      data_.model.noise = calibrate().cwiseProduct(data_.model.output_scaling.scale);
    }
    return Model<Scalar>(std::move(data_.model), std::move(report));
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Networks to be averaged gain from different rows; those to be compared need the same.
  [[nodiscard]] Folds::Split split(Index restart) const {
    return folds_.split(options_.average ? restart : 0);
  }

  /// The user's callback is called on the user's thread only.
  void train_member(Index restart, bool on_calling_thread) {
    if (interrupted_ && restart > 0) {
      return;
    }
    const auto listener = [&](const RestartReport& report) {
      const std::chrono::duration<double> elapsed = Clock::now() - start_;
      if (elapsed.count() >= options_.max_seconds ||
          (on_calling_thread && !interrupted_ &&
           observer_(progress(restart, report)) == Action::stop)) {
        interrupted_ = true;
      }
      return interrupted_.load();
    };
    const std::uint64_t seed = Random(options_.seed, 2 + restart).bits();
    members_[restart] =
        Restart<Scalar>(data_, split(restart), options_, plan_, seed, listener).run();
    ++finished_;
  }

  TrainProgress progress(Index restart, const RestartReport& report) {
    const Index iteration = std::ssize(report.training_loss);
    const double own = static_cast<double>(iteration) / static_cast<double>(plan_.max_iterations);
    fraction_ = std::max(
        fraction_, (static_cast<double>(finished_) + own) / static_cast<double>(plan_.restarts));
    return {plan_.method,
            restart,
            plan_.restarts,
            iteration,
            report.training_loss.back(),
            report.validation_loss.empty() ? not_a_number<double> : report.validation_loss.back(),
            fraction_};
  }

  /// An average leaves out networks that were cut short, and those stuck far above the others.
  void choose_members() {
    std::vector<Member<Scalar>*> ranked;
    for (Member<Scalar>& member : members_) {
      if (member.weights.size() > 0) {
        ranked.push_back(&member);
      }
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto* a, const auto* b) { return a->loss < b->loss; });
    const double median = ranked[(ranked.size() - 1) / 2]->loss;
    bool any = false;
    for (Member<Scalar>* member : ranked) {
      member->report.kept = options_.average && member->finished && member->loss <= 30 * median;
      any = any || member->report.kept;
    }
    ranked.front()->report.kept = ranked.front()->report.kept || !any;
  }

  /// Each output's noise, in standardised units.
  [[nodiscard]] Vector<Scalar> calibrate() const {
    if (data_.inputs.rows() < TrainPlan::fewest_rows) {
      return unvalidated_noise(data_.targets);
    }
    NoiseCalibration<Scalar> calibration(data_, options_.threads);
    for (Index restart = 0; restart < plan_.restarts; ++restart) {
      if (const Member<Scalar>& member = members_[restart]; member.report.kept) {
        calibration.add(member.weights, split(restart), member.report.effective_parameters);
      }
    }
    return calibration.noise();
  }

  const TrainOptions& options_;
  TrainObserver observer_;
  Clock::time_point start_ = Clock::now();
  TrainingData<Scalar> data_;
  TrainPlan plan_;
  Folds folds_;
  std::vector<Member<Scalar>> members_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<Index> finished_ = 0;
  double fraction_ = 0;
};

}  // namespace ravine::detail
