#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>

#include <benchmark/benchmark.h>

#include <ravine/core/types.hpp>

namespace measure {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Registers the time that `seconds(counters)` measures by itself. Infinity stands for a failure.
inline void add(const std::string& name,
                const std::function<double(benchmark::UserCounters&)>& seconds) {
  const auto body = [=](benchmark::State& state) {
    for (auto _ : state) {
      const double measured = seconds(state.counters);
      if (measured == ravine::infinity<double>) {
        state.SkipWithError("stopped early");
        break;
      }
      state.SetIterationTime(measured);
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->UseManualTime()->Iterations(1);
}

/// Calls `run()` at least `least` times, and on for a twentieth of a second.
inline void repeat(int least, const std::function<void()>& run) {
  const Clock::time_point start = Clock::now();
  for (int done = 0; done < least || seconds_since(start) < 0.05; ++done) {
    run();
  }
}

}  // namespace measure
