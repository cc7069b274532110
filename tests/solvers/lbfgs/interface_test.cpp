#include <bit>

#include <ravine/problem/curve.hpp>
#include <ravine/problem/gradient.hpp>
#include <ravine/problem/robust.hpp>
#include <ravine/solvers/bfgs.hpp>

#include "tests/solvers/lbfgs/cases.hpp"

namespace interface_test {

using namespace cases;
using namespace ravine;
namespace smooth = support::smooth;

const SmoothFunction curved = valley<double>;
const VectorXd least = values({2, 4});

constexpr auto valley_value = [](const auto& x) {
  return (x[0] - 2) * (x[0] - 2) + 10 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]);
};

TEST_CASE("LBFGS takes functions, mutable functors, fixed sizes and views") {
  LBFGS lbfgs;
  Eigen::Vector2d fixed(-1, 2);
  CHECK(lbfgs.minimize(valley<double>, fixed).converged());
  CHECK(fixed.isApprox(least, 1e-7));

  struct Counting {
    Index calls = 0;
    double operator()(const Eigen::Vector2d& x, Eigen::Vector2d& g) {
      ++calls;
      g = 2 * (x - least);
      return (x - least).squaredNorm();
    }
  } counting;
  double entries[] = {5, 5};
  const auto result = lbfgs.minimize(counting, Eigen::Vector2d::Map(entries));
  CHECK(result.evaluations == counting.calls);
  CHECK(entries[1] == Approx(4));
}

TEST_CASE("LBFGS works in float") {
  for (const float factor : {1.0F, 1e-15F, 1e15F}) {
    Eigen::VectorXf x = values({-1, 2}).cast<float>();
    const auto result = LBFGS<float>().minimize(
        [&](const Eigen::VectorXf& at, Eigen::VectorXf& g) {
          const float cost = valley<float>(at, g);
          g *= factor;
          return factor * (cost + 1);
        },
        x);
    CAPTURE(factor, result);
    CHECK(result.converged());
    CHECK(support::relative_error(x, least) < 1e-3);
  }
}

TEST_CASE("LBFGS takes least-squares problems as they are") {
  const VectorXd times = VectorXd::LinSpaced(600, 0, 5);
  const VectorXd data = 3 * (-0.7 * times).array().exp();
  const auto decay = [](const auto& p, const auto& t) {
    using std::exp;
    return p[0] * exp(-p[1] * t);
  };
  VectorXd p = values({1, 0.3});
  CHECK(LBFGS().minimize(curve(decay, times, data), p).converged());
  CHECK(p.isApprox(values({3, 0.7}), 1e-9));

  const auto differenced = finite_difference(600, [&](const VectorXd& at, VectorXd& r) {
    r = at[0] * (-at[1] * times).array().exp() - data.array();
  });
  p = values({1, 0.3});
  CHECK(LBFGS().minimize(differenced, p).converged());
  CHECK(p.isApprox(values({3, 0.7}), 1e-7));
}

TEST_CASE("Gradients come from dual numbers or from differences") {
  VectorXd x = values({-1, 2});
  CHECK(LBFGS().minimize(autodiff(valley_value), x).converged());
  CHECK(x.isApprox(least, 1e-10));

  for (int seed = 0; seed < 12; ++seed) {
    const Units units(2, seed, 4, 100, seed % 3);
    const auto differenced = finite_difference([&](const VectorXd& z) {
      return units.factor * (valley_value(units.from(z)) + units.constant);
    });
    x = units.to(values({-1, 2}));
    for (const char* run : {"first", "restart"}) {
      const auto result = LBFGS().minimize(differenced, x);
      CAPTURE(seed, run, result);
      CHECK(result.converged());
      CHECK(units.from(x).isApprox(least, 1e-5));
    }
  }
}

TEST_CASE("Dual numbers give the whole gradient, in any number of passes") {
  const VectorXd x = Random().normal(GENERATE(1, 8, 21), 1);
  const auto weighted = [](const auto& p) {
    auto sum = p[0] * p[0];
    for (Index i = 1; i < p.size(); ++i) {
      sum += static_cast<double>(i + 1) * p[i] * p[i];
    }
    return sum;
  };
  VectorXd g;
  CHECK(autodiff(weighted)(x, g) == Approx(weighted(x)));
  CHECK(g.isApprox(2 * x.cwiseProduct(VectorXd::LinSpaced(x.size(), 1, smooth::real(x.size())))));
}

TEST_CASE("Differences take n calls far from the minimum, and noise in them excuses no gain") {
  const SmoothFunction fit = smooth::linear_fit(12);
  VectorXd g(12);
  Index calls = 0;
  double noise = 0;
  const auto differenced = finite_difference([&](const VectorXd& x) {
    ++calls;
    return fit(x, g) * (1 + noise * Random(std::bit_cast<std::uint64_t>(x.sum())).normal());
  });
  VectorXd x = VectorXd::Ones(12);
  const Index gradients = LBFGS({.max_iterations = 20}).minimize(differenced, x).evaluations;
  CHECK(calls < 18 * gradients);

  const double lowest = solve({"", fit, x}).cost;
  noise = 1e-10;
  for (int seed = 0; seed < 3; ++seed) {
    x = Random(seed).normal(12, 1);
    const auto result = LBFGS({.max_evaluations = 400}).minimize(differenced, x);
    CAPTURE(seed, result);
    CHECK((!result.converged() || result.cost < lowest * (1 + 1e-5)));
  }
}

TEST_CASE("Differences step over the noise of a cost with few digits") {
  const int digits = GENERATE(6, 10);
  const bool jitters = GENERATE(false, true);
  const double share = std::pow(10, 1 - digits);
  int converged = 0;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Index n = 1 + random.below(12);
    const Eigen::MatrixXd mixing = Eigen::MatrixXd::Identity(n, n) + 0.1 * random.normal(n, n);
    const VectorXd centre = 2 * random.normal(n, 1);
    const auto exact = [&](const VectorXd& x) {
      return (1 + (mixing * (x - centre)).array().square()).sqrt().mean();
    };
    const auto coarse = [&](const VectorXd& x) {
      const double jitter = Random(std::bit_cast<std::uint64_t>(x.sum())).uniform(-0.5, 0.5);
      return share * (jitters ? exact(x) / share + jitter : std::round(exact(x) / share));
    };
    VectorXd x = VectorXd::Constant(n, seed % 2);
    const auto result = LBFGS().minimize(finite_difference(coarse), x);
    CAPTURE(digits, jitters, seed, result);
    CHECK(exact(x) < 1 + 30 * share);
    converged += result.converged();
  }
  CHECK(converged >= 18);
}

TEST_CASE("A wrapper counts as differenced only if its problem is") {
  const auto f = [](const auto& x, auto& r) { r[0] = x[0]; };
  using Exact = decltype(as_objective(robust(autodiff(1, f), Huber{1})));
  using Differenced = decltype(as_objective(robust(finite_difference(1, f), Huber{1})));
  STATIC_REQUIRE(!MayBeDifferenced<Exact, VectorXd>);
  STATIC_REQUIRE(MayBeDifferenced<Differenced, VectorXd>);
}

TEST_CASE("Differenced residuals that are computed in float lead to the fit") {
  const Eigen::ArrayXf times = Eigen::ArrayXf::LinSpaced(20, 0, 4.75);
  for (int seed = 0; seed < 10; ++seed) {
    const Eigen::ArrayXd measured =
        3 * (-0.7 * times.cast<double>()).exp() + 0.1 * Random(seed).normal(20, 1).array();
    const auto in = [&]<Real Working>(Working /*tag*/) {
      return finite_difference(20, [&](const VectorXd& p, VectorXd& r) {
        const auto model = Working(p[0]) * (Working(-p[1]) * times.cast<Working>()).exp();
        r = model.template cast<double>() - measured;
      });
    };
    VectorXd expected = values({1, 0.3});
    VectorXd p = expected;
    LBFGS().minimize(in(1.0), expected);
    CHECK(LBFGS().minimize(in(1.0F), p).converged());
    CHECK(p.isApprox(expected, 1e-3));
  }
}

TEST_CASE("Differences stay within the bounds") {
  const Bounds box{values({-2, 0}), values({1, 9})};
  const auto guarded = [&](const VectorXd& x) {
    REQUIRE((x.array() >= box.lower.array() && x.array() <= box.upper.array()).all());
    return valley_value(x);
  };
  VectorXd x = values({-5, 0});
  CHECK(LBFGS().minimize(finite_difference(guarded), x, box).converged());
  CHECK(x.isApprox(values({1, 1}), 1e-7));
}

TEST_CASE("check_gradient passes a right gradient anywhere, and names a wrong entry") {
  for (const VectorXd& x : {values({-1, 2}), values({0, 0}), least, values({2 + 1e-9, 4})}) {
    CAPTURE(x, check_gradient(curved, x));
    CHECK(check_gradient(curved, x).passed());
  }
  const SmoothFunction slipped = [](const VectorXd& x, VectorXd& g) {
    const double cost = valley<double>(x, g);
    g[1] *= 1.001;
    return cost;
  };
  const GradientCheck check = check_gradient(slipped, values({-1, 2}));
  CHECK_FALSE(check.passed());
  CHECK(check.variable == 1);
  CHECK(check.differenced == Approx(20));
}

TEST_CASE("Limits and the callback stop the descent at its best point") {
  const SmoothCase problem{"", curved, values({-1, 2})};
  const auto few = solve(problem, LBFGS({.max_iterations = 3})).result;
  CHECK((few.status == Status::iteration_limit && few.iterations == 3));
  for (Index limit = 1; limit < 12; ++limit) {
    const auto cut = solve(problem, LBFGS({.max_evaluations = limit})).result;
    CHECK((cut.status == Status::evaluation_limit && cut.evaluations == limit));
  }
  CHECK(solve(problem, LBFGS({.max_seconds = 0})).result.status == Status::time_limit);

  VectorXd x = problem.start;
  const double* const buffer = x.data();
  double last = infinity<double>;
  const auto result = LBFGS().minimize(curved, x, [&](const Progress<double>& progress) {
    CHECK(progress.cost < std::exchange(last, progress.cost));
    CHECK(progress.x == x);
    return progress.iteration == 5 ? Action::stop : Action::proceed;
  });
  CHECK((result.status == Status::stopped_by_callback && result.cost == last));
  CHECK(x.data() == buffer);
}

TEST_CASE("Tolerances end the descent early") {
  const SmoothCase problem{"", smooth::linear_fit(30), VectorXd::Zero(30)};
  const Outcome full = solve(problem);
  for (const LBFGSOptions& options :
       {LBFGSOptions{.tolerance = 1e-6}, LBFGSOptions{.gradient_tolerance = 1e-2}}) {
    const Outcome loose = solve(problem, LBFGS(options));
    CHECK(loose.result.converged());
    CHECK(loose.result.evaluations < 0.8 * full.result.evaluations);
    CHECK(loose.cost == Approx(full.cost).epsilon(1e-4));
  }
}

TEST_CASE("An exception leaves the best accepted point in x") {
  const Index failing = GENERATE(range(2, 9));
  Index calls = 0;
  const SmoothFunction throwing = [&](const VectorXd& x, VectorXd& g) {
    return ++calls < failing ? curved(x, g) : throw std::runtime_error("lost");
  };
  VectorXd x = values({-1, 2});
  CHECK_THROWS_AS(LBFGS().minimize(throwing, x), std::runtime_error);
  CHECK(x == solve({"", curved, values({-1, 2})}, LBFGS({.max_evaluations = failing - 1})).x);
}

TEST_CASE("A resumed run goes on as if it had not stopped, and a new one forgets") {
  const SmoothFunction fit = smooth::linear_fit(20);
  VectorXd whole = VectorXd::Zero(20);
  VectorXd pieces = whole;
  VectorXd again = whole;
  LBFGS({.max_iterations = 30}).minimize(fit, whole);
  LBFGS lbfgs({.max_iterations = 15});
  lbfgs.minimize(fit, pieces);
  const VectorXd halfway = pieces;
  lbfgs.resume(fit, pieces);
  CHECK(pieces == whole);
  lbfgs.minimize(fit, again);
  CHECK(again == halfway);
  CHECK_REFUSED("the run to resume had 20", lbfgs.resume(curved, VectorXd(least)));
}

TEST_CASE("An exact preconditioner solves a diagonal problem in one step") {
  const VectorXd stiffness = VectorXd::LinSpaced(50, -9, 9).array().exp();
  const SmoothFunction bowl = [&](const VectorXd& x, VectorXd& g) {
    g = stiffness.array() * (x.array() - 1);
    return g.dot((x.array() - 1).matrix()) / 2;
  };
  const LBFGSOptions options{
      .max_iterations = 1, .preconditioner = stiffness.cwiseInverse(), .learn_scaling = false};
  CHECK(solve({"", bowl, VectorXd::Zero(50)}, LBFGS(options)).x.isOnes(1e-14));
}

TEST_CASE("The thread count changes no bit", "[large]") {
  SmoothCase problem = smooth::torsion(170);
  if (GENERATE(false, true)) {
    problem.bounds.reset();
  }
  CHECK(solve(problem, LBFGS({.max_iterations = 12, .threads = 1})).x ==
        solve(problem, LBFGS({.max_iterations = 12, .threads = 3})).x);
}

TEST_CASE("Eigen allocates nothing inside the loop") {
  SmoothCase problem = smooth::torsion(GENERATE(2, 5, 20));
  if (GENERATE(false, true)) {
    problem.bounds.reset();
  }
  const SmoothFunction energy = problem.function;
  problem.function = [&](const VectorXd& x, VectorXd& g) {
    Eigen::internal::set_is_malloc_allowed(false);  // From now on, one fails an assertion.
    return energy(x, g);
  };
  LBFGS lbfgs;
  VectorXd x = problem.start;
  // The first run sizes the buffers; the callback ends it before it can need pairs in double.
  lbfgs.minimize(energy, x, [](const Progress<double>&) { return Action::stop; });
  x = problem.start;
  const auto result = problem.bounds ? lbfgs.minimize(problem.function, x, *problem.bounds)
                                     : lbfgs.minimize(problem.function, x);
  Eigen::internal::set_is_malloc_allowed(true);
  CHECK(result.converged());
}

TEST_CASE("Misuse is refused with its cause") {
  VectorXd x = values({-1, 2});
  CHECK_REFUSED("memory is 0", LBFGS({.memory = 0}));
  CHECK_REFUSED("L1 weight of variable 1 is -2", LBFGS({.l1 = values({0, -2})}));
  CHECK_REFUSED("l1 has 3 entries", LBFGS({.l1 = values({0, 1, 2})}).minimize(curved, x));
  CHECK_REFUSED("preconditioner of variable 0", LBFGS({.preconditioner = values({0, 1})}));
  CHECK_REFUSED("decrease < curvature", LBFGS({}, WolfeSearch{.curvature = 1}));
  CHECK_REFUSED("crossed", LBFGS().minimize(curved, x, Bounds{values({0, 3}), values({1, 2})}));
  CHECK_REFUSED("use LBFGS", BFGS().minimize(curved, VectorXd(VectorXd::Zero(10'001))));
  const SmoothFunction resizing = [](const VectorXd&, VectorXd& g) { return g.setZero(5).sum(); };
  CHECK_REFUSED("resized its gradient from 2 to 5", LBFGS().minimize(resizing, x));
}

}  // namespace interface_test
