#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <ravine/core/types.hpp>

// Races at equal accuracy. Tolerances mean different things in each library, so each is found by
// trial.

namespace support {

struct Contestant {
  std::string name;
  /// Writes the parameters of each fit to a column. A tolerance of 0 is Ravine's default.
  std::function<void(double tolerance, Eigen::MatrixXd& found)> fit;
};

struct Race {
  std::string name;  ///< topic/case
  std::function<double(const Eigen::MatrixXd& found)> cost;
  /// The share by which a cost may exceed that of the first contestant on default options.
  double allowed_excess = 1e-14;
  bool on_defaults = true;  ///< Otherwise Ravine too gets the loosest tolerance that will do.
};

inline void time_at_equal_accuracy(benchmark::State& state, const Race& race,
                                   const Contestant& reference, const Contestant& contestant) {
  Eigen::MatrixXd found;
  reference.fit(0, found);
  const double least = race.cost(found);
  const auto excess_at = [&](double tolerance) {
    contestant.fit(tolerance, found);
    return race.cost(found) / least - 1;
  };
  constexpr double tightest = 1e-16;
  const bool ours = contestant.name.starts_with("ravine") || contestant.name.starts_with("Ravine");
  // A peer that cannot get there is not made to labour in vain.
  const double goal = std::max(race.allowed_excess, 1.01 * excess_at(tightest));
  double tolerance = ours && race.on_defaults ? 0 : 1e-2;
  double excess = excess_at(tolerance);
  while (tolerance > tightest && !(excess <= goal)) {
    tolerance /= std::sqrt(10);
    excess = excess_at(tolerance);
  }
  while (state.KeepRunningBatch(found.cols())) {
    contestant.fit(tolerance, found);
  }
  state.counters["excess cost"] = std::abs(excess) < 1e-15 ? 0 : excess;
}

/// The time is that of one fit.
inline void add_race(const Race& race, const std::vector<Contestant>& contestants) {
  for (const Contestant& contestant : contestants) {
    if (contestant.fit) {  // A peer that is not installed has none.
      benchmark::RegisterBenchmark((race.name + "/" + contestant.name).c_str(),
                                   time_at_equal_accuracy, race, contestants[0], contestant)
          ->UseRealTime()
          ->MinTime(0.08);
    }
  }
}

/// Times a job that has no tolerance, and shows its result in the named column.
inline void add_timing(const std::string& name, const std::string& column,
                       const std::function<double()>& job) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [=](benchmark::State& state) {
                                 for ([[maybe_unused]] auto round : state) {
                                   benchmark::DoNotOptimize(job());
                                 }
                                 state.counters[column] = job();
                               })
      ->UseRealTime()
      ->MinTime(0.08);
}

}  // namespace support
