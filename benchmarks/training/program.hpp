#pragma once

#include <benchmark/benchmark.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <numbers>
#include <string>

#include "benchmarks/training/models.hpp"
#include "benchmarks/training/tables.hpp"

namespace everyday {

/// Runs the program in the folder, from start to exit, with its output going to out.txt.
inline void run_program(benchmark::State& state, const support::ScratchFolder& folder,
                        const std::string& arguments) {
  const std::string command =
      "cd '" + folder / "" + "' && exec '" RAVINE_PROGRAM "' " + arguments + " >out.txt";
  for ([[maybe_unused]] const auto once : state) {
    const pid_t child = fork();
    if (child == 0) {
      execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
      _exit(1);
    }
    int status = 0;
    rusage usage{};
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) {
      state.SkipWithError("the program failed");
      break;
    }
    state.counters["Peak, MB"] = std::round(static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  }
}

/// Friedman's first function of eight inputs, three of them idle, with noise of deviation 1.
inline void train_command(benchmark::State& state, int rows) {
  const support::ScratchFolder folder;
  std::array<double, 8> x{};
  write_table(folder / "table.csv", rows, 9, [&](int column, ravine::Random& random) {
    return digits(column < 8 ? x[column] = random.uniform()
                             : 10 * std::sin(std::numbers::pi * x[0] * x[1]) +
                                   20 * std::pow(x[2] - 0.5, 2) + 10 * x[3] + 5 * x[4] +
                                   random.normal(1, 1)(0),
                  6);
  });
  run_program(state, folder, "train table.csv --target c8 --out model.json --threads 1");
  const std::string summary = folder.read("out.txt");
  if (const std::size_t place = summary.find("RMSE"); place < summary.size()) {
    state.counters["RMSE"] = std::stod(summary.substr(place + 4));
  }
}

inline void predict_command(benchmark::State& state, int rows) {
  const support::ScratchFolder folder;
  write_table(folder / "table.csv", rows, 8,
              [](int, ravine::Random& random) { return digits(random.uniform(), 6); });
  auto parts = model_of<double>({8, 32, 1}, 5).parts();
  for (int j = 0; j < 8; ++j) {
    parts.inputs[j].name = 'c' + std::to_string(j);
  }
  save_model(ravine::Model<double>(parts), folder / "model.json");
  run_program(state, folder, "predict model.json table.csv --threads 1");
}

inline void export_command(benchmark::State& state, const Widths& widths) {
  const support::ScratchFolder folder;
  save_model(model_of<double>(widths, 5), folder / "model.json");
  run_program(state, folder, "export model.json --c model.h");
}

inline void add_program() {
  const auto add = [](const std::string& name, int times, auto... arguments) {
    benchmark::RegisterBenchmark(("the ravine program/" + name + "/ravine").c_str(), arguments...)
        ->Iterations(times)
        ->UseRealTime();
  };
  add("train, 1,000 rows", 1, train_command, 1000);
  add("train, 10,000 rows", 1, train_command, 10'000);
  add("predict, 1,000 rows", 10, predict_command, 1000);
  add("predict, 1,000,000 rows", 1, predict_command, 1'000'000);
  add("export, 1,605 weights", 10, export_command, Widths{8, 32, 1});
  add("export, 604,505 weights", 1, export_command, Widths{100, 300, 300, 1});
}

}  // namespace everyday
