#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include <ravine/problem/stencil.hpp>

namespace ravine::detail {

/// The relative error at which a differenced column is good enough.
template <Real Scalar>
double difference_error() {
  return std::sqrt(double{epsilon<Scalar>}) / 4;
}

/// The Jacobian of `f(x, r)` by central differences, without leaving the bounds.
///
/// A step that suits a parameter cannot be told from its value: 1e-13 may be a poor guess at 40,
/// and 1.7e9 the centre of a peak of width 2. So each step starts in proportion to the value, and
/// then moves while the error that the differences themselves show goes down. A step that had to
/// move is where the next Jacobian starts.
template <Point X>
class CentralDifferences {
 public:
  using Scalar = typename X::Scalar;
  using Values = Vector<Scalar>;

  void forget() { columns_.clear(); }
  [[nodiscard]] bool has_readings() const { return !columns_.empty(); }

  /// Centre it before each Jacobian.
  Stencil<X>& stencil() { return stencil_; }
  [[nodiscard]] const Stencil<X>& stencil() const { return stencil_; }

  /// `begun` says that each column of J holds the change in f over `first_step` already.
  template <std::invocable<const X&, Values&> Function>
  void fill(Function& f, Matrix<Scalar>& jacobian, bool begun = false) {
    columns_.resize(jacobian.cols());
    bends_.resizeLike(jacobian);
    model_size_ = 0;
    for (Index j = 0; j < jacobian.cols(); ++j) {
      if (begun) {
        stencil_.column() = jacobian.col(j);
      }
      const StepReading first = stencil_.differentiate(f, j, first_step(j), begun);
      keep(j, first, jacobian);
      if (first.bend < first.change) {
        model_size_ = std::max(model_size_, first.change / first.step * std::abs(stencil_.x()[j]));
      }
    }
    for (Index j = 0; j < jacobian.cols(); ++j) {
      refine(f, j, jacobian);
    }
  }

  [[nodiscard]] double first_step(Index j) const {
    const double size = std::abs(stencil_.x()[j]);
    return columns_[j].adapted ? reading(j).step : std::cbrt(eps) * (size != 0 ? size : 1);
  }

  /// What the step of column j showed, and the quadratic term over that step.
  [[nodiscard]] const StepReading& reading(Index j) const { return columns_[j].best; }
  [[nodiscard]] auto bend(Index j) const { return bends_.col(j); }

  [[nodiscard]] double rounding_error(const StepReading& reading) const {
    return reading.change > 0 ? eps * (reading.size + model_size_) / reading.change : 1;
  }

 private:
  static constexpr double eps = epsilon<Scalar>;

  struct Known {
    StepReading best;
    bool adapted = false;
  };

  void keep(Index j, const StepReading& reading, Matrix<Scalar>& jacobian) {
    columns_[j].best = reading;
    jacobian.col(j) = stencil_.column();
    bends_.col(j) = stencil_.bend();
  }

  [[nodiscard]] static double bend_error(const StepReading& reading) {
    const double share = reading.bend / reading.change;
    return reading.bend == 0 ? 0 : std::min(1.0, share * share);
  }

  [[nodiscard]] double error(const StepReading& reading) const {
    return std::isfinite(reading.change)
               ? std::min(1.0, rounding_error(reading) + bend_error(reading))
               : 2;
  }

  /// Whether the step changed nothing beyond rounding.
  [[nodiscard]] bool is_unfelt(const StepReading& reading) const {
    return reading.change + reading.bend <= 100 * eps * (reading.size + model_size_);
  }

  template <std::invocable<const X&, Values&> Function>
  void refine(Function& f, Index j, Matrix<Scalar>& jacobian) {
    const StepReading& best = columns_[j].best;
    const StepReading first = best;
    if (error(first) <= difference_error<Scalar>() || stencil_.is_fixed(j)) {
      return;
    }
    // A bend may be the function's own, or noise beyond rounding. Only a shorter step can tell.
    if (!std::isfinite(first.change) || bend_error(first) >= rounding_error(first)) {
      search(f, j, first, /*grow=*/false, jacobian);
    }
    if (error(best) > 100 * difference_error<Scalar>() || best.step == first.step) {
      search(f, j, first, /*grow=*/true, jacobian);
    }
  }

  /// Changes the step in one direction while that lowers the error, or nothing is known yet.
  template <std::invocable<const X&, Values&> Function>
  void search(Function& f, Index j, StepReading last, bool grow, Matrix<Scalar>& jacobian) {
    // A parameter without effect is not moved to absurd values: no further than its own size, or 1,
    // or what it would need if it were in the residuals' units.
    const double furthest = std::max({double{std::abs(stencil_.x()[j])}, 1.0,
                                      std::sqrt(eps) * stencil_.r().cwiseAbs().maxCoeff()});
    const StepReading& best = columns_[j].best;
    int in_the_dark = 0;
    for (int round = 0; round < 24 && error(best) > difference_error<Scalar>(); ++round) {
      const double step = last.step * stretch(last, grow);
      const StepReading next =
          stencil_.differentiate(f, j, grow && last.change == 0 ? std::min(step, furthest) : step);
      const bool hopeful =
          grow ? is_unfelt(next) || (std::isfinite(next.change) && ++in_the_dark < 3)
               : !is_unfelt(next);
      if (error(next) < error(best)) {
        keep(j, next, jacobian);
        columns_[j].adapted = true;
      } else if (!hopeful || error(best) < 0.01 || next.step == last.step) {
        return;
      }
      last = next;
    }
  }

  /// The factor that should bring a step near its best length.
  [[nodiscard]] double stretch(const StepReading& reading, bool grow) const {
    const double goal = std::cbrt(eps * eps);
    if (!grow) {
      const double balance = std::cbrt(rounding_error(reading) / bend_error(reading));
      return error(reading) >= 0.1 ? 1e-2 : std::clamp(balance, 1e-4, 0.25);
    }
    if (reading.change > 0 && bend_error(reading) > rounding_error(reading)) {
      return 8;
    }
    return std::clamp(rounding_error(reading) / goal, 4.0, 1 / std::sqrt(goal));
  }

  Stencil<X> stencil_;
  std::vector<Known> columns_;
  Matrix<Scalar> bends_;
  double model_size_ = 0;  ///< The largest term of the model, whose rounding all columns suffer.
};

}  // namespace ravine::detail
