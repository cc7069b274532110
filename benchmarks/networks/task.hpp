#pragma once

#include <benchmark/benchmark.h>

#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <ravine/nn/regression.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "benchmarks/support/measure.hpp"

namespace networks {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using measure::Clock;
using measure::seconds_since;

struct Shape {
  std::vector<Index> widths;
  Index rows;
  ravine::Activation hidden = ravine::Activation::tanh;  ///< Or ReLU.

  template <ravine::Real Scalar = double>
  [[nodiscard]] std::string name() const {
    std::string text;
    for (const Index width : widths) {
      text.append(text.empty() ? 0 : 1, '-').append(std::to_string(width));
    }
    return ravine::detail::join(text, hidden == ravine::Activation::relu ? " ReLU" : "",
                                std::same_as<Scalar, float> ? " in float" : "", " on ", rows,
                                " rows");
  }
};

/// A network, its start, and data from another network with noise. Inputs and targets have
/// variance 1.
template <ravine::Real Scalar>
struct TaskIn {
  static constexpr double noise = 0.01;

  explicit TaskIn(const Shape& shape)
      : net(shape.widths, shape.hidden), start(net.initial_weights()) {
    ravine::Random random(2);
    MatrixXd inputs(shape.rows, net.input_count());
    for (double& value : inputs.reshaped()) {
      value = random.uniform(-std::sqrt(3), std::sqrt(3));
    }
    const ravine::Mlp<> teacher({net.input_count(), 24, 24, net.output_count()});
    MatrixXd targets = teacher.predict(teacher.initial_weights(5), inputs);
    targets *= std::sqrt(static_cast<double>(targets.size())) / targets.norm();
    x = inputs.cast<Scalar>();
    y = (targets + noise * random.normal(targets.rows(), targets.cols())).template cast<Scalar>();
  }

  [[nodiscard]] ravine::Regression<Scalar> problem() const { return ravine::regression(net, x, y); }

  ravine::Mlp<Scalar> net;
  ravine::Vector<Scalar> start;
  ravine::Matrix<Scalar> x;
  ravine::Matrix<Scalar> y;
};

using Task = TaskIn<double>;

/// Registers a benchmark that reports its own time. There are many, so each is kept short.
inline void add(const std::string& name, std::function<void(benchmark::State&)> body) {
  benchmark::RegisterBenchmark(name.c_str(), std::move(body))
      ->UseManualTime()
      ->MinTime(0.04)
      ->Unit(benchmark::kMillisecond);
}

/// Times `work()` as a whole.
inline void time_calls(benchmark::State& state, const std::function<void()>& work) {
  for ([[maybe_unused]] auto repeat : state) {
    const auto start = Clock::now();
    work();
    state.SetIterationTime(seconds_since(start));
  }
}

/// The damping of the timed steps, as a multiple of the mean diagonal entry of J'J. It is high
/// enough for the first step to be accepted.
inline constexpr double first_damping = 1;

inline ravine::LevenbergMarquardtOptions plain_steps(Index count, int threads) {
  return {.max_iterations = count,
          .initial_damping = first_damping,
          .geodesic_acceleration = false,
          .threads = threads};
}

/// Times the solver from its first accepted step to its third, and halves that.
template <ravine::Object Problem = ravine::Regression<>, ravine::Real Scalar = double>
void time_iteration(benchmark::State& state, const Shape& shape, int threads) {
  const TaskIn<Scalar> task(shape);
  const Problem problem(task.problem());
  ravine::LevenbergMarquardt<Scalar> solver(plain_steps(3, threads));
  for ([[maybe_unused]] auto repeat : state) {
    ravine::Vector<Scalar> w = task.start;
    Clock::time_point first;
    solver.minimize(problem, w, [&](const ravine::Progress<Scalar>& progress) {
      if (progress.iteration == 1) {
        first = Clock::now();
      } else if (progress.iteration == 3) {
        state.SetIterationTime(seconds_since(first) / 2);
      }
    });
  }
  state.counters["weights"] = static_cast<double>(task.start.size());
}

}  // namespace networks
