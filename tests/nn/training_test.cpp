#include <algorithm>
#include <vector>

#include <ravine/nn/regression.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "examples/support/damped_sine.hpp"
#include "tests/support/heap.hpp"
#include "tests/support/test.hpp"

namespace training_test {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Index;
using ravine::LevenbergMarquardt;
using ravine::Mlp;

ravine::Regression<> sine_problem(Index rows) {
  const VectorXd x = VectorXd::LinSpaced(rows, -1, 1);
  return ravine::regression(Mlp<>({1, 16, 1}), VectorXd(x), (4 * x).array().sin());
}

TEST_CASE("twelve iterations fit the damped sine down to its noise", "[large]") {
  const Mlp<> net({1, 8, 1});
  std::vector<double> errors;
  for (int seed = 1; seed <= 21; ++seed) {
    const support::DampedSine data(seed);
    VectorXd w = net.initial_weights(seed);
    LevenbergMarquardt({.max_iterations = 12})
        .minimize(ravine::regression(net, data.inputs, data.targets), w);
    errors.push_back(data.validation_rmse(net, w));
  }
  std::sort(errors.begin(), errors.end());
  CHECK(errors[10] <= 0.060);
}

TEST_CASE("a noise-free fit reaches rounding level, with products in float or not") {
  const Mlp<> net({3, 5, 2});
  ravine::Random random(GENERATE(1, 2, 3));
  const VectorXd answer = random.normal(net.parameter_count(), 1);
  const MatrixXd x = random.normal(100, 3);
  const MatrixXd y = net.predict(answer, x);
  const VectorXd start = answer + 0.2 * random.normal(answer.size(), 1);
  for (const bool single : {true, false}) {
    VectorXd w = start;
    const auto result =
        LevenbergMarquardt({.single_products = single}).minimize(ravine::regression(net, x, y), w);
    CHECK(result.converged());
    CHECK(result.cost < 1e-29 * y.squaredNorm());
  }
}

TEST_CASE("a network in float trains") {
  const Mlp<float> net({1, 8, 1});
  const support::DampedSine data(1);
  Eigen::VectorXf w = net.initial_weights();
  LevenbergMarquardt<float>({.max_iterations = 30})
      .minimize(ravine::regression(net, data.inputs, data.targets), w);
  CHECK(data.validation_rmse(Mlp<>({1, 8, 1}), w.cast<double>()) < 0.07);
}

TEST_CASE("training gives identical bits on 1, 2 and 5 threads", "[large]") {
  const auto problem = sine_problem(5000);
  std::vector<VectorXd> weights(3, problem.net().initial_weights());
  for (std::size_t i = 0; const int threads : {1, 2, 5}) {
    const auto result = LevenbergMarquardt({.max_iterations = 50, .threads = threads})
                            .minimize(problem, weights[i]);
    CHECK(result.cost < 1e-4);
    CHECK(weights[i++] == weights[0]);
  }
}

#ifdef RAVINE_COUNTS_HEAP
TEST_CASE("100,000 rows need under 10 MB beyond the data, and no more than 10,000 do", "[large]") {
  const auto bytes_for = [](Index rows) {
    const auto problem = sine_problem(rows);
    VectorXd w = problem.net().initial_weights();
    const double before = support::heap_bytes();
    double most = 0;
    LevenbergMarquardt({.max_iterations = 1, .threads = 1}).minimize(problem, w, [&](const auto&) {
      most = support::heap_bytes() - before;
    });
    return most;
  };
  const double many = bytes_for(100'000);
  CHECK(many < 10e6);
  CHECK(many == Approx(bytes_for(10'000)).epsilon(0.1));
}
#endif

}  // namespace training_test
