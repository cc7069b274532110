#pragma once

#include <cmath>
#include <vector>

#include <ravine/train/report.hpp>

namespace ravine::detail {

struct StoppingRule {
  Index patience = unlimited;
  Index level_patience = unlimited;  ///< Holds instead once the training loss has levelled off too.
  double slack = 0;  ///< Later weights count as better up to this share above the lowest loss.
};

/// Records the losses of one network, keeps its best weights, and says when patience has run out.
/// Without validation, which a NaN loss stands for, the last weights are the best.
template <Real Scalar>
class EarlyStopping {
 public:
  explicit EarlyStopping(const StoppingRule& rule) : rule_(rule) {}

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
    lowest_ = std::fmin(lowest_, validation_loss);
    if (validation_loss > (1 + rule_.slack) * lowest_) {
      return false;
    }
    take(w, validation_loss, iterations());
    return true;
  }

  /// Takes weights that need no training, unless the best are better.
  void offer(const Vector<Scalar>& w, double validation_loss) {
    if (!(validation_loss >= best_loss)) {
      take(w, validation_loss, 0);
    }
  }

  [[nodiscard]] Index iterations() const { return std::ssize(report.training_loss); }

  [[nodiscard]] bool exhausted() const {
    // While the training loss still falls, the network may be finding what pays only later.
    return idle_ >= rule_.patience ||
           (idle_ >= rule_.level_patience && !fell(report.training_loss, 0.99) &&
            !fell(report.validation_loss, least_gain));
  }

  RestartReport report;
  Vector<Scalar> best_weights;
  double best_loss = not_a_number<double>;

 private:
  static constexpr double least_gain = 0.997;  // Less would show in no score.

  template <Column Weights>
  void take(const Weights& w, double validation_loss, Index iteration) {
    best_weights = w;
    best_loss = validation_loss;
    report.best_iteration = iteration;
  }

  [[nodiscard]] bool fell(const std::vector<double>& losses, double factor) const {
    return std::ssize(losses) <= rule_.level_patience ||
           losses.back() < factor * losses.rbegin()[rule_.level_patience];
  }

  StoppingRule rule_;
  double lowest_ = infinity<double>;
  Index idle_ = 0;
  double last_gain_ = infinity<double>;
};

}  // namespace ravine::detail
