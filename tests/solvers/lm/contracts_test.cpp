#include <ravine/core/random.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "tests/support/fits.hpp"

namespace contracts_test {

using namespace support;
using Eigen::VectorXd;
using ravine::DampingRule;
using ravine::LevenbergMarquardt;
using ravine::Status;

AnyProblem valley() {
  return differentiated(2,
                        [](const auto& p, auto& r) { r << 10 * (p[1] - p[0] * p[0]), 1 - p[0]; });
}

double cost_of(const AnyProblem& problem, const VectorXd& x) {
  VectorXd r(problem.rows);
  problem.residuals(x, r);
  return r.squaredNorm() / 2;
}

TEST_CASE("each limit has its status, and the cost belongs to x") {
  const auto stop = [](const ravine::LevenbergMarquardtOptions& options) {
    VectorXd x = vector({-1.2, 1});
    const auto result = LevenbergMarquardt(options).minimize(valley(), x);
    CHECK(result.cost == Approx(cost_of(valley(), x)).epsilon(1e-12));
    CHECK(result.iterations <= options.max_iterations);
    CHECK(result.evaluations <= options.max_evaluations);
    return result.status;
  };
  for (const Eigen::Index limit : {1, 2, 3, 4}) {
    CHECK(stop({.max_iterations = limit - 1}) == Status::iteration_limit);
    CHECK(stop({.max_evaluations = limit}) == Status::evaluation_limit);
  }
  CHECK(stop({.max_seconds = 0}) == Status::time_limit);

  VectorXd x = vector({1, 0.3});
  CHECK(LevenbergMarquardt({.min_progress = 0.999})
            .minimize(fit(decay, grid(0, 1), jitter()), x)
            .status == Status::progress_limit);
}

using Observer = std::function<ravine::Action(const ravine::Progress<>&)>;

TEST_CASE("a callback sees each accepted step, and can stop the run there") {
  VectorXd x = vector({-1.2, 1});
  VectorXd seen = x;
  Eigen::Index steps = 0;
  const auto result = LevenbergMarquardt{}.minimize(
      valley(), x, Observer([&](const auto& progress) {
        CHECK(progress.iteration == ++steps);
        CHECK(progress.cost < cost_of(valley(), seen));
        seen = progress.x;
        return steps == 3 ? ravine::Action::stop : ravine::Action::proceed;
      }));
  CHECK(result.status == Status::stopped_by_callback);
  CHECK(result.iterations == 3);
  CHECK(x == seen);
}

TEST_CASE("after an exception from the problem, x is the last accepted point") {
  LevenbergMarquardt solver;
  for (int budget = 0; budget < 8; ++budget) {
    AnyProblem fragile = valley();
    fragile.residuals = [left = budget](const VectorXd& p, VectorXd& r) mutable {
      ravine::detail::require(left-- > 0, "spent");
      valley().residuals(p, r);
    };
    VectorXd x = vector({-1.2, 1});
    VectorXd accepted = x;
    CHECK_REFUSED("spent", solver.minimize(fragile, x, Observer([&](const auto& progress) {
                                             accepted = progress.x;
                                             return ravine::Action::proceed;
                                           })));
    CHECK(x == accepted);
  }
}

TEST_CASE("a solver that is used again gives the bits of a new one") {
  LevenbergMarquardt used;
  VectorXd x = vector({-1.2, 1});
  used.minimize(valley(), x);
  x = vector({1, 0.3});
  VectorXd fresh = x;
  used.minimize(control(), x);
  LevenbergMarquardt{}.minimize(control(), fresh);
  CHECK(x == fresh);
}

TEST_CASE("every damping rule finds the minimum, with and without acceleration") {
  const DampingRule rule =
      GENERATE(DampingRule::gain_ratio, DampingRule::tenfold, DampingRule::none);
  LevenbergMarquardt solver({.damping_rule = rule, .geodesic_acceleration = GENERATE(true, false)});
  VectorXd x = vector({-1.2, 1});
  CHECK(solver.minimize(valley(), x).converged());
  CHECK(worst_error(x, vector({1, 1})) < 1e-12);
  x = vector({1, 0.3});
  CHECK(solver.minimize(control(), x).converged());
  CHECK(worst_error(x, control_answer()) < 1e-9);
}

TEST_CASE("zero damping takes Newton's steps") {
  const auto square = differentiated(1, [](const auto& p, auto& r) { r[0] = p[0] * p[0] - 2; });
  VectorXd x = vector({3});
  double heron = 3;
  const auto result = LevenbergMarquardt({.initial_damping = 0})
                          .minimize(square, x, Observer([&](const auto& progress) {
                                      heron = (heron + 2 / heron) / 2;
                                      CHECK(progress.x[0] == Approx(heron).epsilon(1e-13));
                                      return ravine::Action::proceed;
                                    }));
  CHECK(result.converged());
  CHECK(x[0] == Approx(std::sqrt(2.0)).epsilon(1e-15));
}

TEST_CASE("a tolerance trades digits for steps, within its promise") {
  VectorXd loose = vector({1, 0.3});
  VectorXd tight = loose;
  const auto early = LevenbergMarquardt({.tolerance = 1e-3}).minimize(control(), loose);
  const auto full = LevenbergMarquardt{}.minimize(control(), tight);
  CHECK(early.converged());
  CHECK(early.iterations < full.iterations);
  CHECK(early.cost <= full.cost * 1.002);
}

TEST_CASE("misuse of the solver is refused by name") {
  CHECK_REFUSED("max_iterations", LevenbergMarquardt({.max_iterations = -1}));
  CHECK_REFUSED("tolerance", LevenbergMarquardt({.tolerance = NAN}));
  CHECK_REFUSED("initial_damping", LevenbergMarquardt({.initial_damping = -1}));
  CHECK_REFUSED("threads", LevenbergMarquardt({.threads = -1}));
  VectorXd x = vector({1, 0.3});
  CHECK_REFUSED("memory_limit", LevenbergMarquardt({.memory_limit = 10}).minimize(control(), x));
  CHECK_REFUSED("at least one residual", LevenbergMarquardt{}.minimize(AnyProblem{}, x));
  AnyProblem careless = control();
  careless.linearize_within = [](const VectorXd&, VectorXd&, Eigen::MatrixXd& jacobian, auto) {
    jacobian.setOnes(3, 3);
  };
  CHECK_REFUSED("resized J", LevenbergMarquardt{}.minimize(careless, x));
  CHECK(x == vector({1, 0.3}));
}

TEST_CASE("differences give the exact answer for few more calls than forward ones take") {
  ravine::Random random;
  for (const Eigen::Index n : {3, 8, 21}) {
    const Eigen::MatrixXd a = random.normal(4 * n, n) / std::sqrt(n);
    const VectorXd y = a.rowwise().sum().array().exp() + 0.05 * random.normal(4 * n, 1).array();
    Eigen::Index calls = 0;
    AnyProblem problem{4 * n, {}, {}};
    problem.residuals = [&](const VectorXd& x, VectorXd& r) {
      ++calls;
      r = a.lazyProduct(x).array().exp() - y.array();
    };
    problem.linearize_within = [&](const VectorXd& x, VectorXd& r, Eigen::MatrixXd& jacobian,
                                   auto) {
      problem.residuals(x, r);
      jacobian = (r + y).asDiagonal() * a;
    };
    VectorXd exact = VectorXd::Constant(n, 0.7);
    VectorXd x = exact;
    LevenbergMarquardt{}.minimize(problem, exact);
    calls = 0;
    const auto result = LevenbergMarquardt{}.minimize(by_differences(problem), x);
    CHECK(result.converged());
    CHECK(worst_error(x, exact) < 1e-8);
    CHECK(calls <= result.evaluations + n * (result.iterations + 4));
  }
}

}  // namespace contracts_test
