#pragma once

#include <cmath>
#include <functional>

#include <ravine/search/diagonal_scaling.hpp>
#include <ravine/search/first_diagonal.hpp>
#include <ravine/solvers/descent.hpp>
#include <ravine/solvers/descent_line.hpp>
#include <ravine/solvers/descent_review.hpp>
#include <ravine/solvers/descent_watch.hpp>
#include <ravine/solvers/lbfgs_options.hpp>

namespace ravine::detail {

/// All that a descent has learnt, which a later one can resume with.
template <Real Scalar, Object Model>
struct DescentMemory {
  Model model;
  DescentVectors<Scalar> vectors;
  DiagonalScaling<Scalar> scaling;
  double fallen = 0;
  bool begun = false;
};

/// The quasi-Newton loop: aim with the model, search the line, teach the model.
template <Real Scalar, Object Model, LineSearch Search>
class DescentLoop {
 public:
  DescentLoop(const DescentTask<Scalar>& task, Vector<Scalar>& x, const LBFGSOptions& options,
              const Search& search, DescentMemory<Scalar, Model>& memory)
      : options_(options),
        search_(search),
        memory_(memory),
        v_(memory.vectors),
        descent_(task, x, v_, memory.fallen),
        path_(descent_.path()),
        watch_(descent_, options.tolerance) {}

  Result<Scalar> run() {
    if (!memory_.begun && !descent_.finished()) {
      v_.origin = path_.x();
      start_diagonal();
      memory_.begun = true;
    }
    while (!descent_.finished()) {
      if (!(options_.gradient_tolerance > 0 && path_.steepest() < options_.gradient_tolerance)) {
        iterate();
      } else if (!sharpen()) {
        descent_.finish(Status::converged);
      }
    }
    memory_.fallen = descent_.fallen();
    return descent_.result();
  }

 private:
  using Finding = typename DescentReview<Scalar>::Finding;
  using Cause = typename DescentWatch<Scalar>::Cause;

  void start_diagonal() {
    bool rough = false;
    if (options_.preconditioner.size() > 0) {
      v_.diagonal = options_.preconditioner.cast<Scalar>();
    } else {
      rough = guess_diagonal(path_, descent_.result().cost, options_.learn_scaling);
    }
    memory_.scaling.start(v_.diagonal, rough);
  }

  /// True if the gradient is now a better one. What was learnt from noise is forgotten.
  bool sharpen() {
    const Sharpening found = descent_.sharpen();
    if (found.noise > 0) {
      memory_.model.clear();
      start_diagonal();
    }
    return found.changed;
  }

  void rescale(double factor) {
    v_.diagonal = v_.diagonal.unaryExpr([factor](Scalar entry) {
      return DiagonalScaling<Scalar>::within_range(static_cast<Scalar>(entry * factor));
    });
  }

  void iterate() {
    scale_ = path_.aim(memory_.model);
    if (watch_.first_nears_underflow()) {
      if (nears_asymptote()) {
        descent_.finish(Status::unbounded);
      }
      return;
    }
    DescentLine<Scalar> line(descent_);
    if (const auto cause = watch_.objection(-line.start().slope / 2, line.is_null())) {
      if (!sharpen()) {
        review(*cause);
      }
      return;
    }
    const LineOutcome outcome = search_(std::ref(line), line.start());
    const bool moved = (outcome.met || outcome.point.change < -descent_.noise()) &&
                       take(line.revisit(outcome.point));
    path_.allow_bounds();
    if (moved && !outcome.met && descent_.has_run_away()) {
      descent_.finish(Status::unbounded);
    } else if (!moved && !descent_.finished() && !sharpen()) {
      descent_.update_x_rounding();
      if (line.failed_step() == 0 || !descent_.find_noise(line.failed_step())) {
        review(Cause::failure);
      }
    }
  }

  /// Moves to the trial point if it is lower, and learns from the step.
  bool take(const LinePoint& point) {
    if (!(point.change < 0)) {
      return false;
    }
    watch_.note_step(-point.change);
    descent_.accept(point.change);
    if (!path_.teach(memory_.model)) {
      memory_.model.clear();  // The curvature is not positive, so the step was too short.
      rescale(4 * scale_ * point.step);
    } else if (options_.learn_scaling) {
      memory_.scaling.update(v_, scale_);
    }
    return true;
  }

  /// Ends the descent with a status, or starts it afresh from here.
  void review(Cause cause) {
    descent_.update_x_rounding();
    if (descent_.has_run_away() || nears_asymptote()) {
      descent_.finish(Status::unbounded);
      return;
    }
    const bool lenient = watch_.begin_review(cause);
    if (lenient) {
      descent_.test_precision();
    }
    rescale(scale_);
    const Finding finding = DescentReview<Scalar>(descent_, watch_.budget(lenient), lenient).run();
    if (finding == Finding::minimum || finding == Finding::flat) {
      descent_.finish(finding == Finding::minimum ? Status::converged : Status::zero_jacobian);
      return;
    }
    watch_.end_review(cause, finding != Finding::unclear);
    if (watch_.gives_up()) {
      descent_.finish(descent_.met_minus_infinity() ? Status::unbounded : Status::stalled);
    }
    if (finding == Finding::leapt) {
      start_diagonal();
    } else {
      memory_.scaling.start(v_.diagonal, finding == Finding::moved || memory_.scaling.in_use());
    }
    forget(cause);
  }

  /// Whether the variables that are still under way would go on downhill for ever, as on exp(-x).
  bool nears_asymptote() {
    for (Index i = 0; i < v_.ascent.size(); ++i) {
      const auto place = path_.place(i);
      const Scalar travel = place.x - v_.origin[i];
      const Scalar pace = -v_.ascent[i] / travel;
      const bool under_way = pace > 1e-4 && pace < 0.5 && place.weight == 0;
      v_.ascent[i] =
          under_way && std::isinf(travel > 0 ? place.high : place.low) ? -16 * travel : 0;
    }
    const auto departure = path_.move(1);
    return descent_.fallen() > 1e3 * descent_.noise() &&
           -departure.promised > 1e-4 * watch_.negligible() &&
           descent_.sample(departure) <= descent_.result().cost + descent_.noise() &&
           std::abs(path_.arrive().slope / departure.slope) < 0.05;
  }

  /// Empties the model. If its pairs are in float, they may be why the descent is in trouble.
  void forget(Cause cause) {
    if constexpr (requires { memory_.model.single(); }) {
      if (memory_.model.single() && (watch_.has_setbacks() || cause == Cause::stagnation)) {
        memory_.model.reset(v_.sweep.rows(), options_.memory, options_.threads, false);
      }
    }
    memory_.model.clear();
  }

  const LBFGSOptions& options_;
  const Search& search_;
  DescentMemory<Scalar, Model>& memory_;
  DescentVectors<Scalar>& v_;
  Descent<Scalar> descent_;
  DescentPath<Scalar>& path_;
  DescentWatch<Scalar> watch_;
  Scalar scale_ = 1;  // Of the diagonal, in the last aim.
};

}  // namespace ravine::detail
