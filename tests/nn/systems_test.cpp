#include <ravine/nn/regression.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "tests/nn/reference.hpp"
#include "tests/step/large/systems.hpp"

namespace systems_test {

using namespace reference;
using ravine::LevenbergMarquardt;
using ravine::Mlp;

void check_steps(const ravine::Regression<>& problem, const VectorXd& w, double memory,
                 std::string_view method) {
  const bool dual = method == "dual Cholesky";
  const Linearization at(problem, w);
  const systems::Dense dense(at.jacobian, at.r);
  ravine::Workspace workspace;
  auto any = problem.linear_system(w, {{workspace}, w.size(), !dual, true, memory});
  std::visit(
      [&](auto& system) {
        REQUIRE(system.method() == method);
        CHECK(system.linearize(w) == Approx(at.r.squaredNorm() / 2).epsilon(1e-13));
        const VectorXd damping = VectorXd::Constant(w.size(), dense.gram.diagonal().mean() + 1e-9);
        systems::check_system(system, dense, damping, dual ? 1e-11 : 1e-8);
        systems::check_system(system, dense,
                              dual ? VectorXd(damping / 30) : systems::with_held(damping),
                              dual ? 1e-10 : 1e-8);
      },
      any);
}

TEST_CASE("a network's dual step equals the dense step") {
  Case c(GENERATE(range(0, 25)), 7, 30);
  const Index rows = std::min(c.x.rows(), (c.w.size() - 1) / c.y.cols());
  c.x.conservativeResize(rows, Eigen::NoChange);
  c.y.conservativeResize(rows, Eigen::NoChange);
  c.weights.conservativeResize(rows);
  check_steps(c.problem(), c.w, 4e9, "dual Cholesky");
}

TEST_CASE("a network's dual step is right across blocks of samples", "[large]") {
  const Mlp<> net({5, 20, 19, 2});
  ravine::Random random;
  check_steps(ravine::regression(net, random.normal(275, 5), random.normal(275, 2)).with_decay(0.1),
              net.initial_weights(), 4e9, "dual Cholesky");
}

TEST_CASE("a network's matrix-free step equals the dense step") {
  const Case c(GENERATE(range(0, 12)), 6);
  // The first leaves room for whole Kronecker factors, and the second for their diagonals only.
  check_steps(c.problem(), c.w, GENERATE(30.0, 1e-3) * static_cast<double>(c.w.size() * c.w.size()),
              "conjugate gradients");
}

TEST_CASE("all three systems train to the same minimum, each with the same bits on any threads",
          "[large]") {
  const Mlp<> net({6, 40, 1});
  ravine::Random random;
  const MatrixXd x = random.normal(300, 6);
  const auto problem =
      ravine::regression(net, x, (x.col(0) + x.col(1)).array().tanh()).with_decay(3);
  const VectorXd far = VectorXd::Constant(net.parameter_count(), 100);
  VectorXd start = net.initial_weights();
  const auto dual = LevenbergMarquardt().minimize(problem, start);
  CHECK(dual.method == "dual Cholesky");
  CHECK(dual.converged());
  start += 0.01 * random.normal(start.size(), 1);

  VectorXd w = start;
  const auto gram = LevenbergMarquardt().minimize(problem, w, ravine::Bounds{VectorXd(-far), far});
  CHECK(gram.method == "Cholesky");
  CHECK(gram.cost == Approx(dual.cost).epsilon(1e-10));
  w = start;
  const auto free = LevenbergMarquardt({.memory_limit = 1e6}).minimize(problem, w);
  CHECK(free.method == "conjugate gradients");
  CHECK(free.converged());
  CHECK(free.cost == Approx(dual.cost).epsilon(1e-10));

  for (const double memory : {4e9, 1e6}) {
    VectorXd one = start;
    VectorXd three = start;
    LevenbergMarquardt({.max_iterations = 2, .memory_limit = memory, .threads = 1})
        .minimize(problem, one);
    LevenbergMarquardt({.max_iterations = 2, .memory_limit = memory, .threads = 3})
        .minimize(problem, three);
    CHECK(one == three);
  }
}

}  // namespace systems_test
