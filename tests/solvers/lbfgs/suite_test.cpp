#include <ravine/problem/gradient.hpp>
#include <ravine/search/backtracking_search.hpp>
#include <ravine/search/golden_section_search.hpp>
#include <ravine/solvers/bfgs.hpp>

#include "tests/solvers/lbfgs/cases.hpp"
#include "tests/support/smooth_suite.hpp"

namespace suite_test {

using namespace cases;
using namespace ravine;
namespace smooth = support::smooth;

/// The largest entry of the projected gradient, which is zero at a solution.
double optimality(const SmoothCase& problem, const VectorXd& x) {
  VectorXd g(x.size());
  problem.function(x, g);
  VectorXd moved = x - g;
  if (problem.bounds) {
    problem.bounds->project(moved);
  }
  return (moved - x).cwiseAbs().maxCoeff();
}

TEMPLATE_TEST_CASE("The More-Garbow-Hillstrom problems reach their published minima", "",
                   LBFGS<double>, BFGS<double>) {
  for (const support::MghProblem& problem : support::mgh_problems()) {
    const Outcome outcome = solve({problem.name, as_objective(problem), problem.start}, TestType{});
    CAPTURE(problem.name, outcome.result);
    CHECK(outcome.result.converged());
    // From this start, every gradient method finds the trigonometric problem's other minimum.
    CHECK((
        problem.is_solved(outcome.cost) ||
        (problem.name == "Trigonometric" && 2 * outcome.cost == Approx(2.79506e-5).epsilon(1e-5))));
  }
}

TEST_CASE("A start that is 1e33 above the minimum does not excuse a slope", "[large]") {
  const support::MghProblem brown = support::mgh_problem("Brown almost-linear");
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const VectorXd start = VectorXd::NullaryExpr(10, [&] { return random.uniform(35, 65); });
    const Outcome outcome = solve({"", as_objective(brown), start});
    CAPTURE(trial, outcome.result);
    CHECK(outcome.result.converged());
    CHECK((brown.is_solved(outcome.cost) || support::is_local_minimum(brown, outcome.x)));
  }
}

TEST_CASE("Differences that a steep slope has shortened grow again") {
  const support::MghProblem powell = support::mgh_problem("Powell badly scaled");
  VectorXd r(2);
  const auto cost = [&](const VectorXd& x) {
    powell.residuals(x, r);
    return r.squaredNorm() / 2;
  };
  for (int k = 0; k < 10; ++k) {
    VectorXd x = values({0, 9.5 + 0.1 * k});
    const auto result = LBFGS().minimize(finite_difference(cost), x);
    CAPTURE(k, result);
    CHECK((result.cost < 1e-13 || !result.converged()));
  }
}

TEST_CASE("Scalable problems are solved to the same cost in other units") {
  for (const auto& problems : {smooth::unbounded_problems(12), smooth::bounded_problems(12)}) {
    for (const SmoothCase& problem : problems) {
      const Outcome plain = solve(problem);
      const Outcome rescaled = solve(problem, Units(problem.start.size(), 1, 5));
      CAPTURE(problem.name, plain.result, rescaled.result);
      CHECK(plain.result.converged());
      CHECK(optimality(problem, plain.x) < 1e-5);
      CHECK(rescaled.result.converged());
      CHECK(optimality(problem, rescaled.x) < 1e-4);
      CHECK(rescaled.cost == Approx(plain.cost).epsilon(1e-10).margin(1e-12));
    }
  }
}

TEST_CASE("Every line search reaches the minimum, with and without bounds") {
  const std::vector<SmoothCase> problems{{"valley", valley<double>, values({-1, 2})},
                                         smooth::torsion(5),
                                         {"fit", smooth::linear_fit(8), VectorXd::Zero(8)}};
  for (const SmoothCase& problem : problems) {
    for (int seed = 0; seed < 3; ++seed) {
      const Units units(problem.start.size(), seed, 2);
      for (const Outcome& outcome :
           {solve(problem, units, LBFGS({}, WolfeSearch{.curvature = 0.1})),
            solve(problem, units, LBFGS({}, BacktrackingSearch{})),
            solve(problem, units, LBFGS({}, GoldenSectionSearch{}))}) {
        CAPTURE(problem.name, seed, outcome.result);
        CHECK(outcome.result.converged());
        CHECK(optimality(problem, outcome.x) < 1e-6);
      }
    }
  }
}

TEST_CASE("Each line search meets its own conditions at any scale") {
  const double least = GENERATE(1e-12, 1e-3, 0.7, 40.0, 1e15);
  const Line line = [&](double step) {
    const double t = step / least;
    return LinePoint{step, t * (t * t * t / 4 - 1), (t * t * t - 1) / least, -t};
  };
  const LinePoint start = line(0);
  const LineOutcome wolfe = WolfeSearch{}(line, start);
  CHECK((wolfe.met && wolfe.point.falls_by(1e-4) &&
         std::abs(wolfe.point.slope) <= -0.9 * start.slope));
  const LineOutcome armijo = BacktrackingSearch{}(line, start);
  CHECK((armijo.met && armijo.point.falls_by(1e-4) && armijo.point.step <= 1));
  CHECK(GoldenSectionSearch{}(line, start).point.step == Approx(least).epsilon(0.01));
}

TEST_CASE("Pairs in float cost no accuracy on an ill-conditioned problem") {
  // The identity plus three directions that are a billion times as stiff.
  const Index n = 300;
  const Eigen::MatrixXd stiff = Random(5).normal(n, 3) * std::sqrt(1e9 / n);
  const VectorXd answer = Random(6).normal(n, 1);
  const SmoothFunction quadratic = [&](const VectorXd& x, VectorXd& g) {
    g = x - answer + stiff * (stiff.transpose() * (x - answer));
    return g.dot(x - answer) / 2;
  };
  const bool single = GENERATE(true, false);
  const Outcome outcome =
      solve({"", quadratic, VectorXd::Zero(n)}, LBFGS({.single_history = single}));
  CAPTURE(single, outcome.result);
  CHECK(outcome.result.converged());
  CHECK((outcome.x - answer).norm() < 1e-6);  // The gradient's own rounding is 1e-7.
  CHECK(outcome.result.evaluations < 500);    // A learnt diagonal would break up the cluster at 1.
}

TEST_CASE("A learnt diagonal is put aside where the variables have the same unit", "[large]") {
  const SmoothCase problem{"", smooth::membrane(60, 5), VectorXd::Zero(3600)};
  const Index plain =
      solve(problem, LBFGS({.tolerance = 1e-10, .learn_scaling = false})).result.evaluations;
  CHECK(solve(problem, LBFGS({.tolerance = 1e-10})).result.evaluations < 1.25 * plain);
}

/// The slow and obvious lasso: each coordinate in turn to its own minimum.
VectorXd coordinate_descent(const Eigen::MatrixXd& a, const VectorXd& b, const VectorXd& l1,
                            const Bounds<double>& box) {
  const Eigen::MatrixXd gram = a.transpose() * a;
  const VectorXd pull = a.transpose() * b;
  VectorXd x = VectorXd::Zero(a.cols());
  for (Index turn = 0; turn < 500 * x.size(); ++turn) {
    const Index j = turn % x.size();
    const double free = pull[j] - gram.col(j).dot(x) + gram(j, j) * x[j];
    const double shrunk = std::copysign(std::max(std::abs(free) - l1[j], 0.0), free) / gram(j, j);
    x[j] = std::clamp(shrunk, box.lower[j], box.upper[j]);
  }
  return x;
}

TEMPLATE_TEST_CASE("An L1 term gives the lasso's solution with exact zeros", "", LBFGS<double>,
                   BFGS<double>) {
  const Index n = 21;
  const Eigen::MatrixXd a = smooth::correlated(n, 0.7);
  const int seed = GENERATE(range(0, 6));
  Random random(seed);
  const VectorXd b = random.normal(2 * n, 1);
  VectorXd l1 = 5 * random.normal(n, 1).cwiseAbs();
  l1[3] = 0;
  const double reach = seed % 2 == 0 ? 0.2 : infinity<double>;
  Bounds<double> box{VectorXd::Constant(n, -reach), VectorXd::Constant(n, reach)};
  box.lower[5] = seed % 2 == 0 ? 0.05 : -reach;
  const SmoothFunction fit = [&](const VectorXd& x, VectorXd& g) {
    g = a.transpose() * (a * x - b);
    return (a * x - b).squaredNorm() / 2;
  };
  VectorXd x = (seed / 2) * random.normal(n, 1);
  TestType solver({.l1 = l1});
  const auto result = seed % 2 == 0 ? solver.minimize(fit, x, box) : solver.minimize(fit, x);
  const VectorXd expected = coordinate_descent(a, b, l1, box);
  CAPTURE(seed, result);
  CHECK(result.converged());
  CHECK((x - expected).norm() < 1e-7);
  CHECK((expected.array() == 0).count() > 3);
  CHECK(((x.array() == 0) == (expected.array() == 0)).all());
  CHECK(result.cost == Approx((a * x - b).squaredNorm() / 2 + l1.dot(x.cwiseAbs())));

  x.setOnes();
  CHECK(TestType({.l1 = VectorXd::Constant(n, 1e3)}).minimize(fit, x).converged());
  CHECK(x == VectorXd::Zero(n));
}

}  // namespace suite_test
