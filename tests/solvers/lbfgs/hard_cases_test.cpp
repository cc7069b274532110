#include <ravine/solvers/bfgs.hpp>

#include "tests/solvers/lbfgs/cases.hpp"

namespace hard_cases_test {

using namespace cases;
using namespace ravine;

constexpr double free = infinity<double>;
const VectorXd valley_start = values({-1, 2});

SmoothFunction valley_as(double factor, double constant, double unit = 1, double shift = 0) {
  return [=](const VectorXd& x, VectorXd& g) {
    const double cost = valley<double>((x.array() - shift) / unit, g);
    g *= factor / unit;
    return factor * cost + constant;
  };
}

/// The sum of one function over the variables; `term(x, i)` is generic in x.
SmoothFunction separable(Index n, support::smooth::Z (*term)(support::smooth::Z, Index)) {
  return support::smooth::sum(n, [=](support::Elements& add, Index i) {
    add([&](support::smooth::Z x) { return term(x, i); }, i);
  });
}

const SmoothFunction barrier =
    separable(3, [](auto x, Index i) { return x - std::pow(10.0, i - 2) * log(x); });

struct Solvable {
  SmoothCase problem;
  VectorXd answer;
  double tolerance;
};

std::vector<Solvable> solvable() {
  const VectorXd least = values({2, 4});
  const VectorXd weights = values({0.01, 0.1, 1});
  const SmoothFunction in_float = [](const VectorXd& x, VectorXd& g) {
    Eigen::VectorXf narrow(2);
    const float cost = valley<float>(x.cast<float>(), narrow) + 50;
    g = narrow.cast<double>();
    return double{cost};
  };
  const SmoothFunction linear = [](const VectorXd& x, VectorXd& g) {
    g << -1, 2, 1, 0;
    return g.dot(x);
  };
  // clang-format off
  return {
      {{"tiny objective", valley_as(1e-12, 0), valley_start}, least, 1e-4},
      {{"objective near underflow", valley_as(1e-200, 0), valley_start}, least, 1e-4},
      {{"objective near overflow", valley_as(1e200, 0), valley_start}, least, 1e-4},
      {{"constant added", valley_as(1, 1e9), valley_start}, least, 1e-4},
      {{"constant that hides the whole cost", valley_as(1, 1e20), valley_start}, least, 1e-4},
      {{"tiny variables", valley_as(1, 0, 1e-9), 1e-9 * valley_start}, 1e-9 * least, 1e-11},
      {{"far from the origin", valley_as(1, 0, 1, 1e9), valley_start.array() + 1e9}, least.array() + 1e9, 1e-3},
      {{"start near zero", valley_as(1, 0), values({1e-13, -1e-13})}, least, 1e-4},
      {{"start at the answer", valley_as(1, 3), least}, least, 1e-6},
      {{"NaN in the line search", barrier, values({0.6, 0.7, 0.4})}, weights, 1e-5},
      {{"infinite on its bound", barrier, values({0.6, 0.7, 0.4}),
        {{values({0, 0, 0}), values({free, free, free})}}}, weights, 1e-5},
      {{"infinite slope on its bound", separable(2, [](auto x, Index i) { return i == 0 ? sqrt(x) : (x - 3) * (x - 3); }),
        values({0.5, 0.5}), {{values({0, 0}), values({9, 9})}}}, values({0, 3}), 1e-4},
      {{"no curvature", linear, values({1, 0.5, 3, 0.25}),
        {{values({0, 0, 3, 0}), values({1, 1, 3, 1})}}}, values({1, 0, 3, 0.25}), 1e-9},
      {{"narrow box", valley_as(1, 0), valley_start,
        {{values({1, -free}), values({1 + 1e-9, free})}}}, values({1 + 1e-9, 1 + 2e-9}), 1e-6},
      {{"long flat approach", separable(2, [](auto x, Index i) {
          x -= i == 0 ? 3000 : -500;
          return sqrt(1 + x * x); }), values({0, 0})}, values({3000, -500}), 1e-3},
      {{"objective in float", in_float, valley_start}, least, 0.02},
      {{"huge first gradient", separable(2, [](auto x, Index i) { return cosh(x - i); }),
        values({100, -3})}, values({0, 1}), 1e-2},
      {{"start at a maximum", separable(1, [](auto x, Index) { return x * x * (x * x - 2); }),
        values({0}), {{values({0}), values({free})}}}, values({1}), 1e-4},
      {{"descent to a saddle", separable(2, [](auto x, Index i) { return x * x * (x * x + 2 - 4 * i); }),
        values({1, 0}), {{values({-free, 0}), values({free, free})}}}, values({0, 1}), 1e-4},
      {{"degenerate minimum at zero", separable(3, [](auto x, Index) { return x * x * x * x; }),
        values({1, -2, 3})}, values({0, 0, 0}), 1e-2},
      {{"slope that fades before a bound", separable(1, [](auto x, Index) { return 1 + exp(-x); }),
        values({0}), {{values({0}), values({90})}}}, values({60}), 31},
  };
  // clang-format on
}

TEMPLATE_TEST_CASE("Hard cases are solved, in any units", "", LBFGS<double>, BFGS<double>) {
  for (const auto& [problem, answer, tolerance] : solvable()) {
    for (int seed = 0; seed < 8; ++seed) {
      const bool extreme =
          problem.name.find("flow") != std::string::npos || problem.name == "huge first gradient";
      const Outcome outcome =
          solve(problem, Units(answer.size(), seed, 6, 100, extreme ? 0 : 100), TestType{});
      CAPTURE(problem.name, seed, outcome.result, outcome.x.transpose());
      CHECK(outcome.result.converged());
      CHECK((outcome.x - answer).cwiseAbs().maxCoeff() <= tolerance);
    }
  }
}

TEST_CASE("A wrong gradient is never called converged, and costs nothing of the start") {
  const auto spoilt = [](auto spoil) -> SmoothFunction {
    return [=](const VectorXd& x, VectorXd& g) {
      const double cost = valley<double>(x, g);
      spoil(x, g);
      return cost;
    };
  };
  const auto negated = spoilt([](const VectorXd&, VectorXd& g) { g = -g; });
  const std::vector<SmoothCase> problems{
      {"negated", negated, valley_start},
      {"negated, at a vertex", negated, values({0, -1}), {{values({0, -1}), values({9, 9})}}},
      {"one sign", spoilt([](const VectorXd&, VectorXd& g) { g[1] = -g[1]; }), valley_start},
      {"one entry missing", spoilt([](const VectorXd&, VectorXd& g) { g[0] = 0; }), valley_start},
      {"never filled", spoilt([](const VectorXd&, VectorXd& g) { g.setZero(); }), valley_start},
      {"zero in the wrong place",
       spoilt([](const VectorXd& x, VectorXd& g) { g = x - values({1, 1}); }), valley_start},
      {"biased", spoilt([](const VectorXd&, VectorXd& g) { g[0] += 0.1; }), valley_start}};
  for (const SmoothCase& problem : problems) {
    for (int seed = 0; seed < 8; ++seed) {
      const Outcome outcome = solve(problem, Units(2, seed, 6, 100, 100));
      CAPTURE(problem.name, seed, outcome.result, outcome.x.transpose());
      CHECK(outcome.result.status == Status::stalled);
      CHECK(outcome.result.cost <= outcome.result.initial_cost);
    }
  }
}

TEST_CASE("An objective without a minimum is called unbounded") {
  const std::vector<SmoothCase> problems{
      {"linear", separable(2, [](auto x, Index i) { return (i + 1) * x; }), values({0, 1})},
      {"concave", separable(2, [](auto x, Index) { return -x * x; }), values({0.5, 1})},
      {"in one variable", separable(2, [](auto x, Index i) { return i == 0 ? x * x : x; }),
       values({1, 1})},
      {"logarithmic", separable(1, [](auto x, Index) { return -log(x); }), values({1})},
      {"exponential", separable(1, [](auto x, Index) { return -exp(x); }), values({1})},
      {"asymptote at zero", separable(1, [](auto x, Index) { return exp(-x); }), values({1})},
      {"asymptote in one variable",
       separable(2, [](auto x, Index i) { return i == 0 ? 1 + x * x : exp(-x); }), values({1, 1})}};
  for (const SmoothCase& problem : problems) {
    for (int seed = 0; seed < 8; ++seed) {
      const Outcome outcome = solve(problem, Units(problem.start.size(), seed, 3));
      CAPTURE(problem.name, seed, outcome.result, outcome.x.transpose());
      CHECK(outcome.result.status == Status::unbounded);
      CHECK(outcome.x.allFinite());
    }
  }
}

TEST_CASE("A cost that is not finite on its bounds does not slow a large problem") {
  const Index n = 300;
  const Eigen::ArrayXd price = 4 * Random(1).normal(n, 1);
  const SmoothFunction entropy = [&](const VectorXd& x, VectorXd& g) {
    g = x.array().log() + price + 1;
    return x.dot(g) - x.sum();
  };
  const Outcome outcome =
      solve({"", entropy, VectorXd::Ones(n), {{VectorXd::Zero(n), VectorXd::Constant(n, free)}}});
  CHECK(outcome.result.converged());
  CHECK(outcome.result.evaluations < 1000);
  CHECK(outcome.cost == Approx(-(-1 - price).exp().sum()).epsilon(1e-12));
}

TEST_CASE("Many variables that are computed in float converge") {
  for (const SmoothCase& exact : support::smooth::unbounded_problems(12)) {
    const SmoothFunction in_float = [&](const VectorXd& x, VectorXd& g) {
      const auto cost = static_cast<float>(exact.function(x.cast<float>().cast<double>(), g));
      g = g.cast<float>().cast<double>();
      return double{cost};
    };
    const Outcome outcome = solve({"", in_float, exact.start});
    CAPTURE(exact.name, outcome.result);
    CHECK(outcome.result.converged());
    CHECK(outcome.cost == Approx(solve(exact).cost).epsilon(1e-5).margin(1e-6));
  }
}

TEST_CASE("A kink or a wall that blocks the way is not called a minimum") {
  const auto bowl = [](const VectorXd& x, VectorXd& g) {
    g = 2 * (x - values({3, 4}));
    return g.squaredNorm() / 4;
  };
  const SmoothFunction kinked = [&](const VectorXd& x, VectorXd& g) {
    const double cost = bowl(x, g) + 10 * std::abs(x[0] - x[1]);
    g += std::copysign(10, x[0] - x[1]) * values({1, -1});
    return cost;
  };
  const Outcome outcome = solve({"", kinked, values({0.5, 0.5})});
  CHECK((!outcome.result.converged() || outcome.cost == Approx(0.5).epsilon(1e-9)));
  for (const double beyond : {not_a_number<double>, 1e10}) {
    const SmoothFunction walled = [&](const VectorXd& x, VectorXd& g) {
      const double cost = bowl(x, g);
      return x[0] > 2 ? beyond : cost;
    };
    CHECK(solve({"", walled, values({0.5, 0.5})}).result.status == Status::stalled);
  }
}

TEST_CASE("A start that is not finite is reported, and x stays") {
  const int broken = GENERATE(0, 1, 2);
  const SmoothFunction function = [&](const VectorXd& x, VectorXd& g) {
    const double cost = valley<double>(x, g);
    g[1] = broken == 1 ? free : g[1];
    return broken == 0 ? not_a_number<double> : broken == 2 ? free : cost;
  };
  const Outcome outcome = solve({"", function, valley_start});
  CHECK(outcome.result.status == Status::non_finite_start);
  CHECK(outcome.x == valley_start);
}

TEST_CASE("A start where everything is flat is not called a minimum") {
  const SmoothFunction constant = [](const VectorXd&, VectorXd& g) {
    g.setZero();
    return 3.0;
  };
  CHECK(solve({"", constant, valley_start}).result.status == Status::zero_jacobian);
}

TEST_CASE("A variable whose effect has faded is brought back") {
  const SmoothFunction far_well = separable(
      2, [](auto x, Index i) { return i == 0 ? (x - 1) * (x - 1) : 2 - exp(-(x - 3) * (x - 3)); });
  const double start = GENERATE(11.0, 30.0, 900.0);  // The slope there is 1e-27, or zero.
  for (int seed = 0; seed < 8; ++seed) {
    const Outcome outcome = solve({"", far_well, values({5, start})}, Units(2, seed, 6));
    CAPTURE(start, seed, outcome.result);
    CHECK(outcome.result.converged());
    CHECK((outcome.x - values({1, 3})).norm() < 1e-6);
  }
}

TEST_CASE("A descent into a flat region has converged") {
  const SmoothFunction hinge =
      separable(3, [](auto x, Index) { return x.value() > 1 ? (x - 1) * (x - 1) : 0 * x; });
  const Outcome outcome = solve({"", hinge, values({3, 7, 4})});
  CHECK(outcome.result.converged());
  CHECK(outcome.cost < 1e-25);
  CHECK(solve({"", hinge, values({0, 0.5, -2})}).result.converged());
}

TEST_CASE("The slopes lead on where noise hides the cost's differences") {
  const SmoothFunction noisy = [](const VectorXd& x, VectorXd& g) {
    const double cost = valley<double>(x, g);
    return 1 + cost + 1e-6 * std::sin(1e12 * (x[0] + 2 * x[1]));
  };
  // The cost alone would place x to about 1e-2. Now and then a run ends not far below that.
  int precise = 0;
  for (int k = 0; k < 15; ++k) {
    const Outcome outcome = solve({"", noisy, valley_start * (1 + 0.01 * k)});
    CAPTURE(k, outcome.result);
    CHECK(outcome.result.converged());
    CHECK((outcome.x - values({2, 4})).norm() < 1e-2);
    precise += (outcome.x - values({2, 4})).norm() < 1e-5;
  }
  CHECK(precise >= 8);
}

}  // namespace hard_cases_test
