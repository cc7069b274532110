#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include <ravine/core/random.hpp>
#include <ravine/core/require.hpp>
#include <ravine/solvers/mini_batch/schedule.hpp>

namespace ravine {
namespace detail {

inline void require_positive(double value, const char* name) {
  require(value > 0 && std::isfinite(value), name, " is ", value, "; it must be positive");
}

inline void require_decay_rate(double value, const char* name) {
  require(value >= 0 && value < 1, name, " is ", value, "; it must be 0 or more, and below 1");
}

}  // namespace detail

/// The options of a mini-batch solver that takes a learning rate. `Constants` holds those of its
/// own update rule.
template <std::default_initializable Constants>
struct RateOptions {
  Index epochs = 20;
  Index batch_size = 64;  ///< The most rows in a batch.
  double learning_rate = Constants::default_rate;
  Schedule schedule = schedules::linear;  ///< Multiplies the learning rate.
  double averaging = 0;  ///< x ends as the mean of the iterates of this last share of the run.
  Constants rule = {};
  std::uint64_t seed = default_seed;  ///< For the order of the rows, and for dropout.
  int threads = 0;
  Index max_iterations = unlimited;  ///< Stops early, and leaves the schedule as it is.
  double max_seconds = infinity<double>;

  void validate() const {
    detail::require_positive(learning_rate, "learning_rate");
    rule.validate();
  }
};

}  // namespace ravine
