#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

#include <ravine/core/result.hpp>
#include <ravine/search/descent_path.hpp>
#include <ravine/search/line_search.hpp>
#include <ravine/search/probes.hpp>

namespace ravine::detail {

/// The problem, its limits and its callback, without their types, so that the loop is compiled
/// once.
template <Real Scalar>
struct DescentTask {
  std::function<Scalar(const Vector<Scalar>& x, Vector<Scalar>& gradient)> evaluate;
  std::function<std::optional<Status>(const Result<Scalar>&)> limit;
  std::function<bool(const Result<Scalar>&, const Vector<Scalar>& x)> report;
  Breakpoints<Scalar> breaks;
  bool differenced = false;
  /// Asks for the best gradients from this point on. Empty if all are alike.
  std::function<Sharpening(const Vector<Scalar>& x)> sharpen = {};
};

/// A descent in progress: it evaluates trial points, accepts them, and knows how much of a change
/// in cost is noise. Once a limit is reached it evaluates nothing more, and every trial is NaN.
template <Real Scalar>
class Descent {
 public:
  /// `fallen` is how far the cost fell in earlier calls that this one resumes.
  Descent(const DescentTask<Scalar>& task, Vector<Scalar>& x, DescentVectors<Scalar>& vectors,
          double fallen)
      : task_(task), path_(x, vectors, task.breaks), v_(vectors), fallen_(fallen) {
    v_.gradient.setZero();
    v_.trial_gradient.setZero();
    v_.ascent.setZero();
    result_.cost = result_.initial_cost = task_.evaluate(x, v_.gradient) + path_.move(0).penalty;
    result_.evaluations = 1;
    update_allowance();
    if (!std::isfinite(result_.cost) || !std::isfinite(path_.move(0).slope)) {
      finish(Status::non_finite_start);
    }
  }

  [[nodiscard]] DescentPath<Scalar>& path() { return path_; }
  [[nodiscard]] const Result<Scalar>& result() const { return result_; }
  [[nodiscard]] bool finished() const { return finished_; }

  [[nodiscard]] bool differenced() const { return task_.differenced; }

  void finish(Status status) {
    if (!finished_) {
      result_.status = status;
      finished_ = true;
    }
  }

  /// The fall in cost so far. It stays accurate where a large constant hides it in the cost itself.
  [[nodiscard]] double fallen() const { return fallen_; }

  /// The rounding of the cost, that of x, and any noise beyond them that has been measured.
  [[nodiscard]] double rounding() const { return eps * size() + x_rounding_ + measured_; }

  /// The same with room for a long sum, and for residuals that are small differences of large
  /// numbers: no smaller change in cost means anything.
  [[nodiscard]] double noise() const { return rounding() + allowance_; }

  /// The deviation of noise that differences step over, so that their slopes see well beneath it.
  [[nodiscard]] double outstepped_noise() const { return outstepped_; }

  void update_x_rounding() { x_rounding_ = path_.rounding(); }

  /// No verdict may rest on a rough gradient. This replaces one that may have been so.
  Sharpening sharpen() {
    const Sharpening found = task_.sharpen ? task_.sharpen(path_.x()) : Sharpening{};
    if (found.changed) {
      if (found.noise > 0) {
        outstepped_ = found.noise;
        measured_ = 6 * found.noise;
      }
      v_.ascent.setZero();
      if (!std::isnan(sample(path_.move(0)))) {
        v_.gradient.swap(v_.trial_gradient);
      }
    }
    return found;
  }

  /// Looks for unforeseen noise along the path up to `step`. True if there is some.
  bool find_noise(double step) {
    const double deviation = measure_noise([&](double offset) -> double {
      return sample(path_.move(static_cast<Scalar>(step * (offset + 0.5)))) - result_.cost;
    });
    // Anything larger is a jump in the function.
    const bool found = 6 * deviation > noise() && deviation < 1e-4 * std::max(size(), fallen_);
    measured_ = found ? 6 * deviation : measured_;
    return found;
  }

  /// Finds out whether the objective works in float: if so, a change far down in x changes no bit.
  void test_precision() {
    const auto look = [&](double share) {
      const Scalar cost = sample(path_.move(static_cast<Scalar>(share)));
      return std::pair(cost, path_.arrive().slope);
    };
    v_.ascent = path_.x();
    // Both points are off x, which the searches tend to leave on the very edge between two floats.
    if (std::same_as<Scalar, double> && look(1e-10) == look(1.1e-10) && v_.trial != path_.x()) {
      path_.set_precision(epsilon<float>);
      measured_ = std::max(measured_, epsilon<float> * size());
      update_x_rounding();
    }
  }

  /// The cost at the trial point that `departure` describes.
  Scalar sample(const typename DescentPath<Scalar>::Departure& departure) {
    if (const std::optional<Status> limit = finished_ ? std::nullopt : task_.limit(result_)) {
      finish(*limit);
    }
    trial_cost_ = not_a_number<Scalar>;
    if (!finished_ && std::isfinite(departure.penalty)) {
      ++result_.evaluations;
      const Scalar cost = task_.evaluate(v_.trial, v_.trial_gradient) + departure.penalty;
      met_minus_infinity_ = met_minus_infinity_ || cost == -infinity<Scalar>;
      if (task_.breaks.lower != nullptr && !std::isfinite(v_.trial_gradient.sum())) {
        path_.mend_slopes_on_bounds();
      }
      trial_cost_ = std::isfinite(cost) ? cost : not_a_number<Scalar>;
    }
    return trial_cost_;
  }

  /// The change in cost up to the last sample: as computed or, where that drowns, as estimated.
  [[nodiscard]] double change(double estimate) const {
    const double computed = double{trial_cost_} - result_.cost;
    const bool drowned =
        computed == 0 || (std::abs(computed) <= noise() && std::abs(estimate) <= 2 * noise() &&
                          trial_cost_ <= result_.initial_cost);
    return !std::isfinite(estimate) ? not_a_number<double> : drowned ? estimate : computed;
  }

  /// Moves to the last sample, which changed the cost by `change`.
  void accept(double change) {
    path_.advance();
    measured_ *= std::abs(trial_cost_) < size() / 1e3 ? 1e-2 : 1;  // It may have been relative.
    met_minus_infinity_ = false;
    x_rounding_ = 0;
    fallen_ -= change;
    result_.cost = trial_cost_;
    ++result_.iterations;
    update_allowance();
    if (task_.report(result_, path_.x())) {
      finish(Status::stopped_by_callback);
    }
  }

  /// Whether the cost or x has all but left the range of numbers, and far outgrown its start.
  [[nodiscard]] bool has_run_away() const {
    const auto beyond = [](double now, double start, double power) {
      return now > std::pow(std::numeric_limits<Scalar>::max(), power) && now * eps > start;
    };
    return beyond(-result_.cost, std::abs(result_.initial_cost), 0.8) ||
           beyond(path_.x().cwiseAbs().maxCoeff(), v_.origin.cwiseAbs().maxCoeff(), 0.45);
  }

  [[nodiscard]] bool met_minus_infinity() const { return met_minus_infinity_; }

 private:
  static constexpr double eps = epsilon<Scalar>;
  static constexpr double most_cancelled = std::same_as<Scalar, double> ? 1e3 : 10;

  [[nodiscard]] double size() const { return std::abs(result_.cost); }

  void update_allowance() {
    const double cancelled =
        size() < fallen_ ? std::min(std::sqrt(fallen_ / size()), most_cancelled) : 1;
    allowance_ = eps * size() * (summing_ + 4 * cancelled);
  }

  const DescentTask<Scalar>& task_;
  DescentPath<Scalar> path_;
  DescentVectors<Scalar>& v_;
  Result<Scalar> result_;
  Scalar trial_cost_ = 0;
  double fallen_;
  double summing_ = 4 + std::sqrt(v_.sweep.rows());
  double allowance_ = 0;
  double x_rounding_ = 0;
  double measured_ = 0;
  double outstepped_ = 0;
  bool met_minus_infinity_ = false;
  bool finished_ = false;
};

}  // namespace ravine::detail
