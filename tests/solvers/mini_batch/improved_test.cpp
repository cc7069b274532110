#include <ravine/solvers/first_order.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>

#include <Eigen/Cholesky>

#include "tests/support/batch_problems.hpp"
#include "tests/support/test.hpp"

namespace improved_test {

using namespace ravine;
using batch_problems::Problem;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Runs a rule on gradients of an indefinite quadratic that changes at every step, and checks each
/// stored pair and the H that they define.
template <Object Rule>
void check_pairs(std::uint64_t seed) {
  constexpr Index size = 6;
  constexpr Index steps = 60;
  Random random(seed);
  const double scale = std::pow(10, random.uniform(-3, 3));
  Rule rule({.memory = 5}, size);
  VectorXd x = random.normal(size, 1);
  VectorXd g(size);
  VectorXd next(size);
  for (Index number = 0; number < steps; ++number) {
    const MatrixXd half = scale * random.normal(size, size);
    const std::function gradient_at = [&](const VectorXd& point, VectorXd& gradient) {
      gradient = (half + half.transpose()) * point + half.col(0);
      return true;
    };
    gradient_at(x, g);
    rule.advance({x, g, 1, number, steps, steps, gradient_at, nullptr}, next);
    x = next;

    CurvatureHistory<>& pairs = rule.history().pairs();
    for (Index k = 0; k < pairs.size(); ++k) {
      REQUIRE(pairs.step(k).dot(pairs.change(k)) > 0);
    }
    pairs.multiply(g, 1, next);
    REQUIRE(g.dot(next) > 0);
  }
  CHECK(rule.history().pairs().size() == 5);
}

TEST_CASE("every stored pair has positive curvature, and gives a descent direction") {
  const auto seed = GENERATE(range<std::uint64_t>(0, 20));
  check_pairs<detail::PaperRule<double>>(seed);
  check_pairs<detail::AdaptiveRule<double>>(seed);
}

TEST_CASE("paper() takes the steps of its formulas, written out with dense matrices") {
  const Problem problem = batch_problems::network(Random(2), 20, Mlp<double>({2, 3, 1}), 0.1);
  const Index n = problem.start.size();
  const MatrixXd identity = MatrixXd::Identity(n, n);
  MatrixXd inverse = identity;
  VectorXd model = VectorXd::Ones(n);
  VectorXd x = problem.start;
  VectorXd g(n);
  VectorXd last_g;
  VectorXd s;
  Workspace workspace;
  int damped = 0;
  for (int k = 1; k <= 12; ++k) {
    problem(x, g, {workspace});
    if (k > 1) {
      const VectorXd y = g - last_g;
      const double q = s.dot(model.cwiseProduct(s));
      const double theta = s.dot(y) < 0.25 * q ? 0.75 * q / (q - s.dot(y)) : 1;
      damped += theta < 1 ? 1 : 0;
      const VectorXd mixed = theta * y + (1 - theta) * model.cwiseProduct(s);
      const MatrixXd v = identity - mixed * s.transpose() / s.dot(mixed);
      inverse = v.transpose() * inverse * v + s * s.transpose() / s.dot(mixed);
      model = y.cwiseQuotient(s).cwiseAbs().cwiseMax(1e-3).cwiseMin(1e3);
    }
    s = -(inverse * g).normalized() / std::sqrt(k);
    x += s;
    last_g = g;
  }
  REQUIRE(damped > 0);

  ImprovedLBFGSOptions options = ImprovedLBFGSOptions::paper();
  options.epochs = 12;
  VectorXd actual = problem.start;
  ImprovedLBFGS(options).minimize(problem, actual);
  CHECK(support::relative_error(actual, x) < 1e-8);
}

TEST_CASE("small batches reach the minimum, whatever the unit of the variables", "[large]") {
  const double unit = GENERATE(1.0, 1e-9, 1e9);
  const Problem problem = batch_problems::rescaled(batch_problems::cosine_logistic(), 1, unit);
  VectorXd x = problem.start.array() + GENERATE(0.0, 1e-20);
  const Result<> result = ImprovedLBFGS({.epochs = 20, .batch_size = 16}).minimize(problem, x);
  CHECK(result.cost == Approx(0.2162880275).margin(0.005));
  CHECK(!result.converged());
}

TEST_CASE("the scale of the loss does not change the result") {
  const Problem problem = GENERATE(
      batch_problems::cosine_logistic(),
      batch_problems::network(Random(3), 512, Mlp<double>({3, 8, 1}, Activation::relu), 0.1));
  const auto solve = [&](double factor) {
    VectorXd x = problem.start;
    ImprovedLBFGS({.epochs = 10}).minimize(batch_problems::rescaled(problem, factor), x);
    return x;
  };
  const VectorXd plain = solve(1);
  for (const double factor : {1e-6, 1e6, 1e-200, 1e200}) {
    CHECK(support::relative_error(solve(factor), plain) < 1e-12);
  }
}

TEST_CASE("on an ill-conditioned problem the pairs beat Adam at every rate") {
  const Problem problem = batch_problems::logistic(Random(4), 1024, 12, 1e5);
  const auto loss = [&](auto solver) {
    VectorXd x = problem.start;
    return solver.minimize(problem, x).cost;
  };
  const double ours = loss(ImprovedLBFGS{});
  CHECK(ours < loss(ImprovedLBFGS({.memory = 0})));
  for (const double rate : {0.1, 0.3, 1.0, 3.0, 10.0, 30.0}) {
    CHECK(ours < loss(Adam({.epochs = 26, .learning_rate = rate})));
  }
}

TEST_CASE("with coupled variables, the minimum within bounds is found and none is crossed") {
  // The unbounded minimum is at (-3, 2, 1, 5), so the first bound is active and the last is fixed.
  Random random(5);
  const MatrixXd a = random.normal(640, 4) + 2 * random.normal(640, 1).replicate(1, 4);
  const VectorXd b = a * Eigen::Vector4d(-3, 2, 1, 5);
  const Bounds box{VectorXd{{0, -9, -9, 4}}, VectorXd{{9, 9, infinity<double>, 4}}};
  VectorXd expected{{0, 0, 0, 4}};
  const MatrixXd free = a.middleCols(1, 2);
  expected.segment(1, 2) =
      (free.transpose() * free).llt().solve(free.transpose() * (b - a * expected));

  bool inside = true;
  const Problem problem{
      640, VectorXd::Ones(4), [&](Problem::Rows rows, const VectorXd& x, VectorXd& g, auto&) {
        inside &= (x.array() >= box.lower.array()).all() && (x.array() <= box.upper.array()).all();
        g.setZero();
        for (const Index row : rows) {
          g += (a.row(row).dot(x) - b[row]) / 64 * a.row(row).transpose();
        }
        return 0.0;
      }};
  VectorXd x = problem.start;
  ImprovedLBFGS({.epochs = 40}).minimize(problem, x, box);
  CHECK((x - expected).norm() < 0.05);
  ImprovedLBFGS(ImprovedLBFGSOptions::paper()).minimize(problem, x, box);
  CHECK(inside);
}

TEST_CASE("the shrinking of many variables does not move the minimum", "[large]") {
  constexpr Index size = 40'000;
  const Problem problem{64, VectorXd::Ones(size), [](auto, const VectorXd& x, VectorXd& g, auto&) {
                          g = x.array() - 7;
                          return g.squaredNorm() / 2;
                        }};
  VectorXd x = problem.start;
  ImprovedLBFGS({.epochs = 120, .memory = 0}).minimize(problem, x);
  CHECK((x.array() - 7).abs().maxCoeff() < 0.01);
}

TEST_CASE("a zero gradient leaves x where it is, and no curvature leads to a corner") {
  const double slope = GENERATE(0.0, 1.0);
  const Problem problem{640, VectorXd::Ones(2), [&](auto, const VectorXd& x, VectorXd& g, auto&) {
                          g << slope, -slope;
                          return g.dot(x);
                        }};
  VectorXd x = problem.start;
  const Bounds box{VectorXd{{0, 0}}, VectorXd{{50, 50}}};
  CHECK(ImprovedLBFGS{}.minimize(problem, x, box).status == Status::epochs_completed);
  CHECK(x == (slope == 0 ? VectorXd{{1, 1}} : VectorXd{{0, 50}}));
}

TEST_CASE("a problem in float on a vector of fixed size is solved too") {
  struct Centre {
    [[nodiscard]] Index sample_count() const { return 1001; }
    float batch(Problem::Rows rows, const Eigen::Vector2f& x, Eigen::Vector2f& g) const {
      float loss = 0;
      g.setZero();
      for (const Index row : rows) {
        const Eigen::Vector2f gap = x - Eigen::Vector2f(static_cast<float>(row), -3);
        g += gap / rows.size();
        loss += gap.squaredNorm() / 2;
      }
      return loss / static_cast<float>(rows.size());
    }
  };
  Eigen::Vector2f x(0, 0);
  ImprovedLBFGS<float>{}.minimize(Centre{}, x);
  CHECK(x[0] == Approx(500).margin(3));
  CHECK(x[1] == Approx(-3).margin(0.1));
}

}  // namespace improved_test
