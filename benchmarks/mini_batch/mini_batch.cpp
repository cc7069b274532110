// The speed of a Cnn and of a step, whose peers are in pytorch.py, and the loss of ImprovedLBFGS
// beside Adam's.

#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <ravine/solvers/first_order.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>

#include "benchmarks/mini_batch/steps.hpp"
#include "examples/images/networks.hpp"
#include "tests/support/batch_problems.hpp"

namespace {

using namespace ravine;
using batch_problems::Problem;
using Images = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void add_gradient(const std::string& name, const Cnn<float>& net, Index batch, int threads) {
  const auto body = [=](benchmark::State& state) {
    const Images inputs = Random().normal<float>(batch, net.input_count());
    const auto problem = classification(net, inputs, std::vector<int>(batch, 3));
    std::vector<Index> rows(batch);
    std::iota(rows.begin(), rows.end(), 0);
    const Eigen::VectorXf w = net.initial_weights();
    Eigen::VectorXf g;
    Workspace workspace;
    for (auto _ : state) {
      benchmark::DoNotOptimize(problem.batch(rows, w, g, {workspace, threads}));
    }
  };
  const std::string title = detail::join("cnn gradient/", name, ", batch ", batch, ", ", threads,
                                         threads == 1 ? " thread" : " threads", "/ravine");
  benchmark::RegisterBenchmark(title.c_str(), body)->UseRealTime()->MinTime(0.2);
}

void add_prediction(const std::string& name, const Cnn<float>& net, Index batch) {
  const auto body = [=](benchmark::State& state) {
    const Images inputs = Random().normal<float>(batch, net.input_count());
    const Eigen::VectorXf w = net.initial_weights();
    for (auto _ : state) {
      benchmark::DoNotOptimize(net.predict(w, inputs, 1));
    }
  };
  const std::string title = detail::join("cnn prediction/", name, ", batch ", batch, "/ravine");
  benchmark::RegisterBenchmark(title.c_str(), body)->UseRealTime()->MinTime(0.2);
}

/// Trains with this seed.
using Trainer = std::function<Result<>(std::uint64_t)>;

/// The means over three seeds.
Result<> mean_result(const Trainer& train) {
  Result<> mean{.cost = 0, .method = {}};
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Result<> result = train(seed);
    mean.cost += result.cost / 3;
    mean.evaluations = std::max(mean.evaluations, result.evaluations);
  }
  return mean;
}

Trainer improved(const Problem& problem, Index memory) {
  return [=](std::uint64_t seed) {
    Eigen::VectorXd x = problem.start;
    return ImprovedLBFGS({.memory = memory, .seed = seed, .threads = 1}).minimize(problem, x);
  };
}

/// Adam with linear decay, at least as many gradients as the default takes, and the best rate among
/// the powers of two. The search starts at `rate`, and goes on while either neighbour is better.
Trainer tuned_adam(const Problem& problem, double rate) {
  const Index per_epoch = detail::block_count(problem.samples, AdamOptions{}.batch_size);
  const Index budget = improved(problem, ImprovedLBFGSOptions::automatic)(1).evaluations;
  const auto adam = [=](double learning_rate) -> Trainer {
    return [=](std::uint64_t seed) {
      Eigen::VectorXd x = problem.start;
      return Adam({.epochs = detail::block_count(budget, per_epoch) - 1,
                   .learning_rate = learning_rate,
                   .seed = seed,
                   .threads = 1})
          .minimize(problem, x);
    };
  };
  double best = mean_result(adam(rate)).cost;
  for (const double factor : {2.0, 0.5}) {
    for (double cost = 0; (cost = mean_result(adam(rate * factor)).cost) < best; rate *= factor) {
      best = cost;
    }
  }
  return adam(rate);
}

void add_contest(const std::string& name, const Problem& problem, double first_rate) {
  const auto add = [&](const std::string& contestant, const std::function<Trainer()>& prepare) {
    const auto body = [=](benchmark::State& state) {
      const Trainer train = prepare();
      Result<> mean;
      for (auto _ : state) {
        mean = mean_result(train);
      }
      state.counters["loss"] = mean.cost;
      state.counters["gradients"] = static_cast<double>(mean.evaluations);
    };
    const std::string title = "mini-batch loss/" + name + "/Ravine, " + contestant;
    benchmark::RegisterBenchmark(title.c_str(), body)->Iterations(1)->UseRealTime();
  };
  add("default", [=] { return improved(problem, ImprovedLBFGSOptions::automatic); });
  add("default, no pairs", [=] { return improved(problem, 0); });
  add("Adam, best rate", [=] { return tuned_adam(problem, first_rate); });
}

void add_networks() {
  using namespace layers;
  const Cnn<float> wide({3, 32, 32}, {Convolution{32, 3, 1, 1}, Relu{}, MaxPool{2},
                                      Convolution{64, 3, 1, 1}, Relu{}, MaxPool{2}, Linear{10}});
  add_gradient("CIFAR-10", images::cifar_network(), 64, 1);
  add_gradient("CIFAR-10", images::cifar_network(), 64, 2);
  add_gradient("CIFAR-10", images::cifar_network(), 4, 1);
  add_gradient("MNIST", images::mnist_network(), 256, 1);
  add_gradient("32 and 64 channels", wide, 64, 1);
  add_prediction("CIFAR-10", images::cifar_network(), 1);
  add_prediction("CIFAR-10", images::cifar_network(), 256);
}

void add_contests() {
  using namespace batch_problems;
  add_contest("logistic, 100 features, condition 1e4", logistic(Random(31), 10'000, 100, 1e4), 1);
  add_contest("logistic, 25 features, condition 1e6", logistic(Random(32), 5000, 25, 1e6), 4);
  add_contest("logistic, 40 features, units 0.03 to 30", logistic(Random(33), 5000, 40, 30, 30),
              0.25);
  add_contest("logistic, 30 features, condition 2", logistic(Random(34), 3000, 30, 2), 1.0 / 32);
  add_contest("softmax, 30 features, 6 classes, condition 1e5",
              batch_problems::softmax(Random(35), 5000, 30, 6, 1e5), 2);
  add_contest("least squares, 30 features, condition 1e5", linear(Random(36), 3000, 30, 1e5, 1), 2);
  add_contest("8-50-1 tanh", network(Random(37), 5000, Mlp<double>({8, 50, 1}), 0.05), 1.0 / 16);
  add_contest("5-24-24-1 tanh", network(Random(38), 3000, Mlp<double>({5, 24, 24, 1}), 0.1),
              1.0 / 16);
  add_contest("8-64-1 ReLU",
              network(Random(39), 5000, Mlp<double>({8, 64, 1}, Activation::relu), 0.1), 1.0 / 8);
}

}  // namespace

int main(int argc, char** argv) {
  add_networks();
  steps::add_all();
  add_contests();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
