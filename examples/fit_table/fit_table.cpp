// Trains a network on a table of numbers, step by step: split, standardise, minimise, score.
//
//     fit_table TABLE [TARGET [HIDDEN]]
//
// TARGET is a column's name or its number from 1, by default the last. HIDDEN is 50 by default.

#include <charconv>
#include <chrono>
#include <exception>
#include <iostream>
#include <print>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <ravine/nn/regression.hpp>
#include <ravine/nn/scaling.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/stats/metrics.hpp>

#include "examples/tabular/column.hpp"

namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// The complete rows in a random order, with the target as the last column.
MatrixXd shuffled_numbers(tabular::Table& table, std::size_t target) {
  MatrixXd all(table.rows(), table.columns());
  for (std::size_t j = 0; j < table.columns(); ++j) {
    const std::size_t place = j == target ? table.columns() - 1 : j < target ? j : j - 1;
    const std::vector<double> values = tabular::take_numbers(table, j).values;
    all.col(static_cast<Index>(place)) = Eigen::VectorXd::Map(values.data(), all.rows());
  }
  auto rows = std::views::iota(Index{0}, all.rows()) | std::ranges::to<std::vector>();
  if (const auto count = std::erase_if(rows, [&](Index i) { return all.row(i).hasNaN(); })) {
    std::println("Left out {} rows with missing cells.", count);
  }
  if (rows.size() < 10 || all.cols() < 2) {
    throw std::runtime_error("the table needs at least 10 complete rows, and 2 columns");
  }
  ravine::Random().shuffle(rows);
  MatrixXd chosen(rows.size(), all.cols());
  for (Index i = 0; i < chosen.rows(); ++i) {
    chosen.row(i) = all.row(rows[i]);
  }
  return chosen;
}

Index parse_width(std::string_view text) {
  Index width = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, width).ptr != end) {
    throw std::runtime_error("HIDDEN must be a whole number, not " + std::string(text));
  }
  return width;
}

void fit(const MatrixXd& data, Index hidden) {
  const MatrixXd training = data.topRows(data.rows() - data.rows() / 10);
  const MatrixXd held_out = data.bottomRows(data.rows() / 10);
  const Index inputs = data.cols() - 1;
  const auto x_scaling = ravine::Standardizer<>::fit(training.leftCols(inputs));
  const auto y_scaling = ravine::Standardizer<>::fit(training.rightCols(1));

  const ravine::Mlp<> net({inputs, hidden, 1});
  Eigen::VectorXd weights = net.initial_weights();
  const auto problem = ravine::regression(net, x_scaling.apply(training.leftCols(inputs)),
                                          y_scaling.apply(training.rightCols(1)))
                           .with_decay(0.01);
  ravine::LevenbergMarquardtOptions options;
  options.max_iterations = 100;

  std::println("Training {}-{}-1 on {} rows", inputs, hidden, training.rows());
  const auto began = std::chrono::steady_clock::now();
  const auto result = ravine::LevenbergMarquardt(options).minimize(
      problem, weights, ravine::ProgressPrinter(std::cout, 20));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - began;
  std::cout << result << " in " << time.count() << " s\n";

  const auto score = [&](std::string_view name, const MatrixXd& rows) {
    const MatrixXd predicted =
        y_scaling.invert(net.predict(weights, x_scaling.apply(rows.leftCols(inputs))));
    std::println("{}: RMSE {:.6g}, R2 {:.6f}", name, ravine::rmse(predicted, rows.rightCols(1)),
                 ravine::r_squared(predicted, rows.rightCols(1)));
  };
  score("training", training);
  score("held out", held_out);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 4 || std::string_view(argv[1]) == "--help") {
    std::cerr << "usage: fit_table TABLE [TARGET [HIDDEN]]\n";
    return 2;
  }
  tabular::Table table = tabular::read_table(argv[1]);
  const std::size_t target = argc > 2 ? table.find(argv[2]) : table.columns() - 1;
  fit(shuffled_numbers(table, target), argc > 3 ? parse_width(argv[3]) : 50);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
