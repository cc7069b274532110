#pragma once

#include <algorithm>
#include <optional>

#include <ravine/train/early_stopping.hpp>
#include <ravine/train/options.hpp>

namespace ravine::detail {

/// The options, with every open choice made. Only sizes decide, never the machine, so that a seed
/// gives one model.
struct TrainPlan {
  /// With fewer rows noise cannot be told from signal, and the evidence would call all of it noise.
  static constexpr Index fewest_rows = 10;

  TrainMethod method;
  std::optional<double> weight_decay;
  double validation_fraction;
  Index restarts;
  Index max_iterations;
  StoppingRule stopping;

  TrainPlan(const TrainOptions& options, Index samples, Index outputs, Index parameters) {
    const auto rows = static_cast<double>(samples);
    const auto weights = static_cast<double>(parameters);
    const double residuals = rows * static_cast<double>(outputs);
    // One iteration forms and factors J'J or, if that is smaller, JJ'.
    const double order = std::min(weights, residuals);
    const double lm_flops =
        (weights < residuals ? rows * weights : 0) * order / 2 + order * order * order / 3;

    method = options.method;
    if (method == TrainMethod::automatic) {
      method = options.task == ModelTask::regression && order <= 3000 && lm_flops <= 3e10
                   ? TrainMethod::levenberg_marquardt
               : samples <= 10'000 ? TrainMethod::lbfgs
                                   : TrainMethod::mini_batch;
    }
    const bool lm = method == TrainMethod::levenberg_marquardt;
    const bool batches = method == TrainMethod::mini_batch;
    const auto epochs = static_cast<Index>(std::clamp(4e6 / rows, 10.0, 200.0));
    max_iterations = options.max_iterations.value_or(lm ? 200 : batches ? epochs : 2000);
    // Mini-batches gain most as their steps shrink at the end, so they are not cut short.
    stopping.patience = options.patience.value_or(lm ? 20 : batches ? unlimited : 100);
    stopping.level_patience = lm && !options.patience ? 8 : unlimited;

    weight_decay =
        samples < fewest_rows ? options.weight_decay.value_or(1e-3) : options.weight_decay;
    // Where the evidence guards the fit, a later one is the better of two that validate alike.
    stopping.slack = lm && !weight_decay ? 0.01 : 0;

    // A hundred rows are enough to stop on, and a few thousand are plenty.
    const double usual_fraction = std::min(std::clamp(100 / rows, 0.1, 0.2), 4000 / rows);
    validation_fraction =
        options.validation_fraction.value_or(samples < fewest_rows ? 0 : usual_fraction);
    require(validation_fraction == 0 ||
                std::min(validation_fraction, 1 - validation_fraction) * rows >= 2,
            "a validation_fraction of ", validation_fraction, " leaves fewer than 2 of the ",
            samples, " rows on one side; change it, or make it 0");

    // Large problems gain less from averaging, and pay more for it.
    const double flops = lm ? 100 * lm_flops : (batches ? epochs : 500) * 6 * rows * weights;
    restarts = options.restarts.value_or(static_cast<Index>(std::clamp(5e11 / flops, 1.0, 5.0)));
  }
};

}  // namespace ravine::detail
