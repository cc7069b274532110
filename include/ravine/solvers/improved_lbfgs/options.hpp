#pragma once

#include <algorithm>
#include <cstdint>

#include <ravine/core/random.hpp>
#include <ravine/core/require.hpp>
#include <ravine/solvers/mini_batch/schedule.hpp>

namespace ravine {

struct ImprovedLBFGSOptions {
  enum class Form {
    adaptive,  ///< Ravine's own, which finds its step length by itself.
    paper,     ///< The reconstruction of Zhao Ruiying's method.
  };

  /// As a memory: 50 pairs up to 10,000 variables, and fewer beyond, down to 5.
  static constexpr Index automatic = unlimited;

  Index epochs = 20;
  Index batch_size = 64;              ///< The most rows in a batch.
  Index memory = automatic;           ///< Curvature pairs kept; 0 switches them off.
  std::uint64_t seed = default_seed;  ///< For the order of the rows, and for dropout.
  int threads = 0;
  Schedule schedule = schedules::square_root;  ///< Multiplies the step length.
  double averaging = 0.25;  ///< x ends as the mean of the iterates of this last share of the run.
  Form form = Form::adaptive;
  Index max_iterations = unlimited;  ///< Stops early, and leaves the schedule as it is.
  double max_seconds = infinity<double>;

  static ImprovedLBFGSOptions paper() {
    return {.epochs = 100,
            .memory = 100,
            .schedule = schedules::inverse_sqrt,
            .averaging = 0,
            .form = Form::paper};
  }

  void validate() const {
    detail::require(memory >= 0, "memory is ", memory, "; it must be 0 or more");
  }

  /// The memory in force for this many variables.
  [[nodiscard]] Index pair_count(Index variables) const {
    return memory == automatic ? std::clamp<Index>(500'000 / variables, 5, 50) : memory;
  }
};

}  // namespace ravine
