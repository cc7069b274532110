#pragma once

#include <concepts>
#include <ostream>
#include <vector>

#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>

namespace ravine {

/// The numbers that describe one accepted step.
template <Real Scalar = double>
struct Record {
  Index iteration = 0;  ///< Accepted steps so far.
  Index evaluations = 0;
  Index epoch = 0;  ///< Epochs finished; mini-batch solvers only.
  Scalar cost = 0;
  Scalar damping = 0;  ///< Levenberg-Marquardt only.
};

/// What a callback sees after each accepted step, or each epoch of a mini-batch solver.
template <Real Scalar = double>
struct Progress : Record<Scalar> {
  Eigen::Map<const Vector<Scalar>> x;  ///< Valid during the call only.
};

/// What a callback may return. One that returns nothing never stops the solver.
enum class Action { proceed, stop };

template <class T, class Scalar>
concept Callback = requires(T& callback, const Progress<Scalar>& progress) { callback(progress); };

/// The callback that does nothing.
struct NoCallback {
  template <Real Scalar>
  void operator()(const Progress<Scalar>& /*progress*/) const {}
};

/// A callback that prints a line for every `period`-th report.
class ProgressPrinter {
 public:
  explicit ProgressPrinter(std::ostream& out, Index period = 1) : out_(&out), period_(period) {
    detail::require(period >= 1, "the printer's period is ", period, "; it must be at least 1");
  }

  template <Real Scalar>
  void operator()(const Progress<Scalar>& progress) {
    if (reports_++ % period_ != 0) {
      return;
    }
    if (progress.epoch > 0) {
      *out_ << "epoch " << progress.epoch << "  ";
    }
    *out_ << "iteration " << progress.iteration << "  cost " << progress.cost << "  evaluations "
          << progress.evaluations;
    if (progress.damping > 0) {
      *out_ << "  damping " << progress.damping;
    }
    *out_ << std::endl;
  }

 private:
  std::ostream* out_;
  Index period_;
  Index reports_ = 0;
};

/// A callback that keeps every report but its x.
template <Real Scalar = double>
struct History {
  std::vector<Record<Scalar>> records;

  void operator()(const Progress<Scalar>& progress) { records.push_back(progress); }
};

}  // namespace ravine
