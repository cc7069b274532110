// Training and prediction with networks of up to a few thousand weights.

#include <algorithm>

#include "benchmarks/networks/passes.hpp"
#include "benchmarks/networks/power_plant.hpp"
#include "benchmarks/networks/task.hpp"
#include "examples/support/damped_sine.hpp"

#ifdef RAVINE_HAS_OPENBLAS
#include "benchmarks/networks/textbook.hpp"
#endif

namespace networks {
namespace {

using benchmark::State;

constexpr ravine::Activation relu = ravine::Activation::relu;

template <ravine::Real Scalar>
void add_iterations(const std::string& topic, const std::vector<Shape>& shapes) {
  for (const Shape& shape : shapes) {
    const std::string name = topic + "/" + shape.name<Scalar>();
    add(name + "/ravine",
        [=](State& s) { time_iteration<ravine::Regression<Scalar>, Scalar>(s, shape, 1); });
#ifdef RAVINE_HAS_OPENBLAS
    add(name + "/openblas", [=](State& s) { time_textbook<Scalar>(s, shape); });
#endif
  }
}

void add_iterations() {
  const std::vector<Shape> shapes{{{1, 8, 1}, 160},         {{5, 13, 1}, 1003},
                                  {{8, 50, 1}, 5000},       {{8, 50, 1}, 10240},
                                  {{20, 50, 1}, 5000},      {{13, 37, 1}, 7001},
                                  {{100, 5, 1}, 5000},      {{4, 84, 1}, 5000},
                                  {{2, 125, 1}, 5000},      {{1, 170, 1}, 5000},
                                  {{8, 20, 20, 1}, 5000},   {{11, 29, 17, 1}, 5003},
                                  {{8, 40, 4}, 5000},       {{16, 40, 4}, 5000},
                                  {{9, 19, 15, 5}, 5000},   {{10, 24, 10}, 5000},
                                  {{32, 30, 10}, 5000},     {{6, 8, 8, 8, 8, 8, 1}, 3000},
                                  {{7, 33, 1}, 3000, relu}, {{12, 16, 16, 16, 2}, 3000, relu}};
  add_iterations<double>("network iteration", shapes);
  add_iterations<float>("network iteration in float", {{{5, 13, 1}, 1003},
                                                       {{8, 50, 1}, 5000},
                                                       {{6, 8, 8, 8, 8, 8, 1}, 3000},
                                                       {{12, 16, 16, 16, 2}, 3000, relu}});
}

void add_threads() {
  for (const Shape& shape :
       {Shape{{8, 50, 1}, 10000}, Shape{{4, 50, 1}, 10000}, Shape{{16, 40, 4}, 10000},
        Shape{{1, 16, 1}, 10000}, Shape{{1, 16, 1}, 100000}}) {
    add("network threads/" + shape.name() + "/ravine on 2 threads",
        [=](State& s) { time_iteration(s, shape, 2); });
    add("network threads/" + shape.name() + "/ravine on 1 thread",
        [=](State& s) { time_iteration(s, shape, 1); });
  }
}

void add_race() {
  add("network race/power-plant/ravine", [](State& s) { race(s, train_with_ravine); });
#ifdef RAVINE_HAS_CERES
  for (const bool uniform : {false, true}) {
    add(std::string("network race/power-plant/ceres") + (uniform ? " with equal damping" : ""),
        [=](State& s) {
          race(s, [=](const PowerPlant& plant, VectorXd& w) {
            return train_with_ceres(plant, w, uniform);
          });
        });
  }
#endif
}

template <ravine::Real Scalar>
void add_passes(const std::vector<Shape>& shapes) {
  const auto race = [](const std::string& name, void (*time)(State&, const Shape&, bool),
                       const Shape& shape) {
    for (const bool ours : {true, false}) {
      add(name + "/" + shape.name<Scalar>() + (ours ? "/ravine" : "/eigen"),
          [=](State& s) { time(s, shape, ours); });
    }
  };
  for (const Shape& shape : shapes) {
    race("network prediction", time_prediction<Scalar>, shape);
    race("network prediction of one row", time_single_predictions<Scalar>, shape);
    race("network gradient", time_gradient<Scalar, Loss::squares, false>, shape);
    race("network mini-batch gradient", time_gradient<Scalar, Loss::squares, true>, shape);
    if (shape.widths.back() > 1) {
      race("classifier gradient", time_gradient<Scalar, Loss::cross_entropy, false>, shape);
    }
  }
}

/// The median validation error over 21 seeds, and the mean time.
void damped_sine(State& state, Index max_iterations) {
  const ravine::Mlp<> net({1, 8, 1});
  for ([[maybe_unused]] auto repeat : state) {
    std::vector<double> errors;
    const auto start = Clock::now();
    for (int seed = 1; seed <= 21; ++seed) {
      const support::DampedSine data(seed);
      VectorXd w = net.initial_weights(seed);
      ravine::LevenbergMarquardt({.max_iterations = max_iterations})
          .minimize(ravine::regression(net, data.inputs, data.targets), w);
      errors.push_back(data.validation_rmse(net, w));
    }
    state.SetIterationTime(seconds_since(start) / 21);
    std::sort(errors.begin(), errors.end());
    state.counters["validation RMSE"] = errors[10];
  }
}

}  // namespace
}  // namespace networks

int main(int argc, char** argv) {
  using namespace networks;
  add("network sine/12 iterations/ravine", [](State& s) { damped_sine(s, 12); });
  add("network sine/default options/ravine",
      [](State& s) { damped_sine(s, ravine::LevenbergMarquardtOptions{}.max_iterations); });
  add_iterations();
  add_race();
  add_threads();
  add_passes<double>({{{1, 8, 1}, 1000},
                      {{8, 50, 1}, 1000},
                      {{8, 50, 1}, 10000},
                      {{11, 29, 17, 3}, 1000},
                      {{15, 128, 128, 1}, 1000},
                      {{6, 8, 8, 8, 8, 8, 1}, 1000},
                      {{12, 16, 16, 16, 2}, 1000, relu}});
  add_passes<float>({{{8, 50, 1}, 1000},
                     {{6, 8, 8, 8, 8, 8, 1}, 1000},
                     {{20, 64, 64, 5}, 1000, relu},
                     {{784, 100, 10}, 1000, relu}});
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
