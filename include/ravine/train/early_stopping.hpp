#pragma once

#include <cmath>
#include <vector>

#include <ravine/train/report.hpp>

namespace ravine::detail {

/// Records the losses of one network, keeps its best weights, and says when patience has run out.
/// Without validation, which a NaN loss stands for, the last weights are the best.
template <Real Scalar>
class EarlyStopping {
 public:
  /// `level_patience` holds instead once the training loss has levelled off too.
  EarlyStopping(Index patience, Index level_patience)
      : patience_(patience), level_patience_(level_patience) {}

  /// True if these weights are the best so far.
  template <Column Weights>
  bool record(const Weights& w, double training_loss, double validation_loss) {
    report.training_loss.push_back(training_loss);
    if (!std::isnan(validation_loss)) {
      report.validation_loss.push_back(validation_loss);
      const bool gain = validation_loss < least_gain * last_gain_;
      last_gain_ = gain ? validation_loss : last_gain_;
      idle_ = gain ? 0 : idle_ + 1;
    }
    return offer(w, validation_loss, iterations());
  }

  /// Takes the weights if nothing so far was better.
  template <Column Weights>
  bool offer(const Weights& w, double validation_loss, Index iteration) {
    if (validation_loss >= best_loss) {
      return false;
    }
    best_weights = w;
    best_loss = validation_loss;
    report.best_iteration = iteration;
    return true;
  }

  [[nodiscard]] Index iterations() const { return std::ssize(report.training_loss); }

  [[nodiscard]] bool exhausted() const {
    // While the training loss still falls, the network may be finding what pays only later.
    return idle_ >= patience_ || (idle_ >= level_patience_ && !fell(report.training_loss, 0.98) &&
                                  !fell(report.validation_loss, least_gain));
  }

  RestartReport report;
  Vector<Scalar> best_weights;
  double best_loss = not_a_number<double>;

 private:
  static constexpr double least_gain = 0.997;  // Less would show in no score.

  [[nodiscard]] bool fell(const std::vector<double>& losses, double factor) const {
    return std::ssize(losses) <= level_patience_ ||
           losses.back() < factor * losses.rbegin()[level_patience_];
  }

  Index patience_;
  Index level_patience_;
  Index idle_ = 0;
  double last_gain_ = infinity<double>;
};

}  // namespace ravine::detail
