#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include <ravine/core/random.hpp>

#include "benchmarks/support/measure.hpp"
#include "examples/tabular/column.hpp"
#include "tests/support/scratch_folder.hpp"

namespace everyday {

using CellWriter = std::function<std::string(int column, ravine::Random&)>;

inline std::string digits(double value, int count) {
  std::array<char, 32> room{};
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), value,
                                     std::chars_format::general, count)
                           .ptr};
}

inline std::string six_digits(int /*column*/, ravine::Random& random) {
  return digits(random.uniform(0, 100), 6);
}

/// With the header c0, c1, ...
inline void write_table(const std::string& path, int rows, int columns, const CellWriter& cell,
                        char separator = ',') {
  std::ofstream file(path);
  ravine::Random random;
  for (int row = -1; row < rows; ++row) {
    std::string line;
    for (int column = 0; column < columns; ++column) {
      line += row < 0 ? 'c' + std::to_string(column) : cell(column, random);
      line += column + 1 < columns ? separator : '\n';
    }
    file << line;
  }
}

/// From the file until every column is in memory as numbers or as labels; the fastest of four runs.
inline void read_table(benchmark::State& state, int rows, int columns, const CellWriter& cell,
                       char separator) {
  const support::ScratchFolder folder;
  write_table(folder / "table.csv", rows, columns, cell, separator);
  const auto seconds_to_read = [&] {
    const auto start = measure::Clock::now();
    {
      tabular::Table table = tabular::read_table(folder / "table.csv");
      std::vector<tabular::Column> all;
      for (std::size_t j = 0; j < table.columns(); ++j) {
        all.push_back(holds_numbers(table, j) ? take_numbers(table, j) : read_labels(table, j));
      }
    }
    return measure::seconds_since(start);
  };
  for ([[maybe_unused]] const auto once : state) {
    state.SetIterationTime(
        std::min({seconds_to_read(), seconds_to_read(), seconds_to_read(), seconds_to_read()}));
  }
}

inline void add_tables() {
  const auto add = [](const std::string& name, int rows, int columns, const CellWriter& cell,
                      char separator = ',') {
    benchmark::RegisterBenchmark(("reading a table/" + name + "/ravine").c_str(), read_table, rows,
                                 columns, cell, separator)
        ->Iterations(1)
        ->UseManualTime();
  };
  add("1,000 x 10", 1000, 10, six_digits);
  add("100,000 x 10", 100'000, 10, six_digits);
  add("1,000,000 x 10", 1'000'000, 10, six_digits);
  add("100,000 x 10, 17 digits", 100'000, 10,
      [](int, ravine::Random& random) { return digits(random.uniform(-1, 1), 17); });
  add("5,000 x 785, whole numbers", 5000, 785,
      [](int, ravine::Random& random) { return std::to_string(random.below(256)); });
  const auto mixed = [](int column, ravine::Random& random) -> std::string {
    if (column < 2) {
      return "\"site " + std::to_string(random.below(20)) + '"';
    }
    std::string number = six_digits(column, random);
    std::replace(number.begin(), number.end(), '.', ',');
    return random.below(20) == 0 ? "" : number;
  };
  add("100,000 x 10, labels, gaps, decimal commas", 100'000, 10, mixed, ';');
}

}  // namespace everyday
