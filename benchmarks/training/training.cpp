// train() on the UCI splits in RAVINE_DATA_DIR. With RAVINE_PEER_RESULTS naming the output of
// sklearn_peer.py, also the time that it takes to reach each of scikit-learn's errors.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <ravine/stats/metrics.hpp>
#include <ravine/train/train.hpp>

#include "benchmarks/support/measure.hpp"
#include "tests/support/uci.hpp"

namespace {

using ravine::Index;

/// Means over the splits.
struct Score {
  double seconds = 0;
  double rmse = 0;
  double coverage = 0;
};

Score score(const std::vector<support::UciSplit>& splits, ravine::TrainOptions options) {
  options.hidden = {50};
  options.threads = 1;
  Score mean;
  const auto count = static_cast<double>(splits.size());
  for (const support::UciSplit& split : splits) {
    const auto start = measure::Clock::now();
    const auto model = ravine::train(split.inputs, split.targets, options);
    mean.seconds += measure::seconds_since(start) / count;
    const auto [values, deviations] = model.predict_with_errors(split.test_inputs);
    const Eigen::ArrayXXd misses = (values - split.test_targets).array().abs() / deviations.array();
    mean.rmse += ravine::rmse(values, split.test_targets) / count;
    mean.coverage += (misses <= 1.96).cast<double>().mean() / count;
  }
  return mean;
}

void defaults(benchmark::State& state, const std::filesystem::path& folder) {
  for ([[maybe_unused]] const auto once : state) {
    const Score result = score(support::uci_splits(folder), {});
    state.SetIterationTime(result.seconds);
    state.counters = {{"RMSE", result.rmse}, {"Coverage, %", 100 * result.coverage}};
  }
}

/// Options that stop at about the peer's error. They were found by trial on these splits.
struct Budget {
  std::string table;
  std::string contestant;
  ravine::TrainOptions options;
};

std::vector<Budget> budgets() {
  constexpr auto lbfgs = ravine::TrainMethod::lbfgs;
  const auto one_network = [](Index iterations, ravine::TrainMethod method = {}) {
    return ravine::TrainOptions{
        .method = method, .validation_fraction = 0, .restarts = 1, .max_iterations = iterations};
  };
  return {{"yacht", "ravine", one_network(12)},
          {"yacht", "ravine, L-BFGS", one_network(243, lbfgs)},
          {"energy", "ravine", one_network(18)},
          {"concrete", "ravine", one_network(17)},
          {"power-plant", "ravine", one_network(25)},
          {"wine-quality-red", "ravine", {.restarts = 2, .max_iterations = 7}},
          {"wine-quality-red",
           "ravine, L-BFGS",
           {.method = lbfgs, .restarts = 5, .max_iterations = 45}}};
}

/// Adds iterations until the mean test error is the peer's, and reports the last run's time.
void time_to_rmse(benchmark::State& state, const std::filesystem::path& folder,
                  ravine::TrainOptions options, double target, std::size_t count) {
  std::vector<support::UciSplit> splits = support::uci_splits(folder);
  splits.resize(count);
  for ([[maybe_unused]] const auto once : state) {
    Score result = score(splits, options);
    for (int tries = 0; result.rmse > target && tries < 5; ++tries) {
      *options.max_iterations += 1 + *options.max_iterations / 10;
      result = score(splits, options);
    }
    state.SetIterationTime(result.seconds);
    state.counters = {{"RMSE", result.rmse},
                      {"Networks", *options.restarts},
                      {"Splits", count},
                      {"Iterations", *options.max_iterations}};
  }
  if (state.counters["RMSE"] > target) {
    state.SkipWithError("the error was not reached");
  }
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const char* data = std::getenv("RAVINE_DATA_DIR");
  if (data == nullptr) {
    std::cout << "SKIPPED: RAVINE_DATA_DIR is not set\n";
    return 0;
  }
  const std::filesystem::path uci = std::filesystem::path(data) / "uci";
  const auto add = [](const std::string& name, auto... arguments) {
    benchmark::RegisterBenchmark(name.c_str(), arguments...)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  };
  for (const std::string table :
       {"yacht", "energy", "concrete", "power-plant", "wine-quality-red"}) {
    add("train on defaults/" + table + "/Ravine", defaults, uci / table);
  }
  if (const char* path = std::getenv("RAVINE_PEER_RESULTS")) {
    const auto results = nlohmann::json::parse(std::ifstream(path));
    for (const auto& run : results.at("benchmarks")) {
      for (const auto& [table, contestant, options] : budgets()) {
        const std::string prefix = "training to equal error/" + table + '/';
        if (run.at("name").get<std::string>().starts_with(prefix)) {
          add(prefix + contestant, time_to_rmse, uci / table, options, run.at("RMSE").get<double>(),
              run.at("Splits").get<std::size_t>());
        }
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
