// Fits a noisy damped sine with a 1-8-1 network, by Levenberg-Marquardt and by gradient descent
// from the same start. Prints a table, and draws the fits and the losses.
//
//     damped_sine [PICTURE.svg]

#include <chrono>
#include <cstdio>
#include <exception>
#include <print>
#include <string>
#include <vector>

#include <ravine/nn/regression.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "examples/support/damped_sine.hpp"
#include "examples/support/plot.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using support::DampedSine;

struct Run {
  const char* name;
  Eigen::VectorXd weights;
  std::vector<double> losses{};  ///< The mean loss after each step.
  Clock::duration time{};
};

Run levenberg_marquardt(const ravine::Regression<>& problem, const Eigen::VectorXd& start) {
  Run run{"Levenberg-Marquardt", start};
  const auto began = Clock::now();
  ravine::LevenbergMarquardtOptions options;
  options.max_iterations = 12;
  ravine::LevenbergMarquardt(options).minimize(problem, run.weights, [&](const auto& progress) {
    run.losses.push_back(progress.cost / DampedSine::training);
  });
  run.time = Clock::now() - began;
  return run;
}

Run gradient_descent(const ravine::Regression<>& problem, const Eigen::VectorXd& start) {
  constexpr int steps = 2000;
  constexpr double rate = 0.01;  // On the mean loss.
  Run run{"gradient descent", start};
  const auto began = Clock::now();
  ravine::Workspace workspace;
  Eigen::VectorXd gradient;
  problem(run.weights, gradient, {workspace});
  for (int step = 0; step < steps; ++step) {
    run.weights -= rate / DampedSine::training * gradient;
    run.losses.push_back(problem(run.weights, gradient, {workspace}) / DampedSine::training);
  }
  run.time = Clock::now() - began;
  return run;
}

void print_table(const DampedSine& data, const ravine::Mlp<>& net, const std::vector<Run>& runs) {
  std::println("y = sin(2x) exp(-0.2x) + noise of {}, fitted by a 1-8-1 network\n",
               DampedSine::noise);
  std::println("{:20} {:>6} {:>8} {:>14} {:>16} {:>14}", "method", "steps", "ms", "training RMSE",
               "validation RMSE", "validation R2");
  for (const Run& run : runs) {
    const Eigen::VectorXd fit = data.predict(net, run.weights, data.x);
    std::println(
        "{:20} {:6} {:8.2f} {:14.4f} {:16.4f} {:14.4f}", run.name, run.losses.size(),
        std::chrono::duration<double, std::milli>(run.time).count(),
        ravine::rmse(fit.head(DampedSine::training), data.y.head(DampedSine::training)),
        data.validation_rmse(net, run.weights),
        ravine::r_squared(fit.tail(DampedSine::validation), data.y.tail(DampedSine::validation)));
  }
}

support::Figure draw(const DampedSine& data, const ravine::Mlp<>& net,
                     const std::vector<Run>& runs) {
  support::Figure figure;
  support::Plot& fits = figure.add({.title = "The fit", .x_label = "x", .y_label = "y"});
  support::Plot& losses = figure.add({.title = "The training loss",
                                      .x_label = "step",
                                      .y_label = "mean loss",
                                      .log_x = true,
                                      .log_y = true});
  fits.points(data.x, data.y, {.label = "data", .colour = 7});
  const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(300, -3, 3);
  int colour = 0;
  for (const Run& run : runs) {
    const support::SeriesOptions style{.label = run.name, .colour = colour++};
    const auto steps = std::ssize(run.losses);
    fits.line(grid, data.predict(net, run.weights, grid), style);
    losses.line(Eigen::VectorXd::LinSpaced(steps, 1, static_cast<double>(steps)), run.losses,
                style);
  }
  return figure;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "damped_sine.svg";
  const DampedSine data(ravine::default_seed);
  const ravine::Mlp<> net({1, 8, 1});
  const auto problem = ravine::regression(net, data.inputs, data.targets);
  const Eigen::VectorXd start = net.initial_weights();
  const std::vector<Run> runs{levenberg_marquardt(problem, start),
                              gradient_descent(problem, start)};
  print_table(data, net, runs);
  draw(data, net, runs).save(path);
  std::println("\nThe picture is in {}", path);
} catch (const std::exception& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
