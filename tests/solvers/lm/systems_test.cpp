// Linear problems have solutions that Eigen's QR, or trying every face of the box, can certify.

#include <ravine/core/random.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include <Eigen/QR>

#include "tests/support/fits.hpp"

namespace systems_test {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::LevenbergMarquardt;
using support::relative_error;

struct Linear {
  MatrixXd a;
  VectorXd b;

  [[nodiscard]] Index residual_count() const { return b.size(); }
  [[nodiscard]] VectorXd solution() const { return a.householderQr().solve(b); }

  [[nodiscard]] support::AnyProblem dense() const {
    return {b.size(), [this](const VectorXd& x, VectorXd& r) { r = a * x - b; },
            [this](const VectorXd& x, VectorXd& r, MatrixXd& jacobian, auto) {
              r = a * x - b;
              jacobian = a;
            }};
  }
};

struct ByRows : Linear {
  static constexpr bool thread_safe = true;

  void residual_rows(const VectorXd& x, Index first, VectorXd& r) const {
    r = a.middleRows(first, r.size()) * x - b.segment(first, r.size());
  }
  void linearize_rows(const VectorXd& x, Index first, VectorXd& r, MatrixXd& jacobian) const {
    residual_rows(x, first, r);
    jacobian = a.middleRows(first, r.size());
  }
};

struct ByNormalEquations : Linear {
  [[nodiscard]] double cost(const VectorXd& x, const ravine::Context& /*context*/) const {
    return (a * x - b).squaredNorm() / 2;
  }
  void normal_equations(const VectorXd& x, ravine::Products /*products*/,
                        const ravine::Context& context, ravine::NormalEquations<>& out) const {
    out = {a.transpose() * a, a.transpose() * (a * x - b), cost(x, context)};
  }
};

template <ravine::CountsResiduals Problem>
VectorXd solve(const Problem& problem, Index size, int threads = 0) {
  VectorXd x = VectorXd::Zero(size);
  CHECK(LevenbergMarquardt({.threads = threads}).minimize(problem, x).converged());
  return x;
}

TEST_CASE("dense, row-block and normal-equation problems reach the least-squares solution") {
  ravine::Random random;
  for (int trial = 0; trial < 12; ++trial) {
    const Index n = 1 + random.below(90);
    const Index m = 2 * n + random.below(700);
    const Linear linear{random.normal(m, n), random.normal(m, 1)};
    CHECK(relative_error(solve(linear.dense(), n), linear.solution()) < 1e-7);
    CHECK(relative_error(solve(ByRows{linear}, n), linear.solution()) < 1e-7);
    CHECK(relative_error(solve(ByNormalEquations{linear}, n), linear.solution()) < 1e-7);
  }
}

TEST_CASE("products in float cost no accuracy, in any units and at any conditioning") {
  ravine::Random random;
  const VectorXd units = (30 * random.normal(70, 1)).array().exp();
  Linear linear{random.normal(300, 70), random.normal(300, 1)};
  linear.a.colwise() += VectorXd(GENERATE(0.0, 1e4) * random.normal(300, 1));
  const Linear scaled{linear.a * units.asDiagonal(), linear.b};
  CHECK(relative_error(solve(scaled.dense(), 70).cwiseProduct(units), linear.solution()) < 1e-6);
}

TEST_CASE("the thread count changes no bit") {
  ravine::Random random;
  const Linear linear{random.normal(3001, 30), random.normal(3001, 1)};
  const int threads = GENERATE(2, 5);
  CHECK(solve(linear.dense(), 30, threads) == solve(linear.dense(), 30, 1));
  CHECK(solve(ByRows{linear}, 30, threads) == solve(ByRows{linear}, 30, 1));
}

TEST_CASE("a condition number whose square is beyond double is met with QR") {
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(300, 0, 1);
  Linear powers{MatrixXd(300, 15), {}};
  for (Index j = 0; j < 15; ++j) {
    powers.a.col(j) = t.pow(j);
  }
  const VectorXd truth = VectorXd::LinSpaced(15, 1, -2);
  powers.b = powers.a * truth;
  VectorXd x = VectorXd::Zero(15);
  CHECK(LevenbergMarquardt{}.minimize(powers.dense(), x).method == "QR");
  CHECK(relative_error(x, truth) < 1e-4);
  CHECK(relative_error(solve(ByRows{powers}, 15), truth) < 1e-4);
}

TEST_CASE("a quartic in calendar years converges to the cost of one in centred years") {
  Linear raw{MatrixXd(20, 5), support::jitter()};
  Linear centred = raw;
  for (Index j = 0; j < 5; ++j) {
    raw.a.col(j) = support::grid(1990, 1).pow(j);
    centred.a.col(j) = support::grid(-1, 0.1).pow(j);
  }
  const VectorXd x = solve(raw.dense(), 5);
  const double least = (centred.a * centred.solution() - centred.b).norm();
  const double rounding = ravine::epsilon<double> * (raw.a * x.cwiseAbs()).norm();
  CHECK(rounding < 1e-4 * least);
  CHECK(std::abs((raw.a * x - raw.b).norm() - least) < rounding);
}

/// The least cost over all ways to hold each variable at -1, at 1, or not at all.
double least_cost_in_unit_box(const Linear& linear) {
  const Index n = linear.a.cols();
  double least = ravine::infinity<double>;
  for (int face = 0; face < std::pow(3, n); ++face) {
    MatrixXd a = MatrixXd::Zero(linear.b.size() + n, n);
    VectorXd b = VectorXd::Zero(a.rows());
    b.head(linear.b.size()) = linear.b;
    for (int j = 0, rest = face; j < n; ++j, rest /= 3) {
      if (const int side = rest % 3 - 1; side == 0) {
        a.col(j).head(linear.b.size()) = linear.a.col(j);
      } else {
        b.head(linear.b.size()) -= side * linear.a.col(j);
        a(linear.b.size() + j, j) = 1;
        b[linear.b.size() + j] = side;
      }
    }
    const VectorXd x = Linear{a, b}.solution().cwiseMax(-1).cwiseMin(1);
    least = std::min(least, (linear.a * x - linear.b).squaredNorm() / 2);
  }
  return least;
}

TEST_CASE("a bounded fit finds the best face of the box") {
  ravine::Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const Index n = 1 + random.below(4);
    Linear linear{random.normal(8, n), 5 * random.normal(8, 1)};
    linear.a.colwise() +=
        VectorXd(random.uniform(0, 30) * random.normal(8, 1));  // Correlates them.
    VectorXd x = 2 * random.normal(n, 1);
    const auto result = LevenbergMarquardt{}.minimize(
        linear.dense(), x, ravine::Bounds{-VectorXd::Ones(n), VectorXd::Ones(n)});
    CAPTURE(trial, result);
    CHECK(result.converged());
    CHECK(x.cwiseAbs().maxCoeff() <= 1);
    CHECK(result.cost == Approx(least_cost_in_unit_box(linear)).epsilon(1e-10));
  }
}

}  // namespace systems_test
