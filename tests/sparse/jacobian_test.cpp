#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <ravine/problem/robust.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/sparse/sparse_jacobian.hpp>

#include "tests/sparse/patterns.hpp"
#include "tests/support/test.hpp"

namespace jacobian_test {

using Eigen::VectorXd;
using ravine::Index;
using Jacobian = Eigen::SparseMatrix<double>;

/// Any problem, behind one type.
struct Erased {
  Index rows;
  std::function<void(const VectorXd&, VectorXd&)> values;
  std::function<void(const VectorXd&, Jacobian&)> slopes;

  [[nodiscard]] Index residual_count() const { return rows; }
  void residuals(const VectorXd& x, VectorXd& r) const { values(x, r); }
  void linearize(const VectorXd& x, VectorXd& r, Jacobian& jacobian) const {
    values(x, r);
    slopes(x, jacobian);
  }
};

/// r = x^3 - 8 in three variables, and whatever `change` does to J after the first point.
Erased cubes(const std::function<void(Jacobian&)>& change) {
  return {3, [](const VectorXd& x, VectorXd& r) { r = x.array().cube() - 8; },
          [change](const VectorXd& x, Jacobian& jacobian) {
            for (Index j = 0; j < 3; ++j) {
              jacobian.coeffRef(j, j) += 3 * x[j] * x[j];
            }
            if (x[0] != 1) {
              change(jacobian);
            }
          }};
}

TEST_CASE("A chain of 5,000 equations is solved on default options") {
  constexpr Index n = 5000;
  // x_i^3 + 2 x_i - x_(i-1) - x_(i+1) is given, with zeros beyond the ends.
  const auto left_side = [](const VectorXd& x) {
    VectorXd sum = x.array().cube() + 2 * x.array();
    sum.head(n - 1) -= x.tail(n - 1);
    sum.tail(n - 1) -= x.head(n - 1);
    return sum;
  };
  const VectorXd answer = 2 + VectorXd::LinSpaced(n, 0, 300).array().sin();
  const VectorXd right_side = left_side(answer);
  const Erased chain{n, [&](const VectorXd& x, VectorXd& r) { r = left_side(x) - right_side; },
                     [](const VectorXd& x, Jacobian& jacobian) {
                       std::vector<Eigen::Triplet<double>> entries;
                       for (int i = 0; i < n; ++i) {
                         entries.emplace_back(i, i, 3 * x[i] * x[i] + 2);
                         if (i > 0) {
                           entries.emplace_back(i, i - 1, -1);
                           entries.emplace_back(i - 1, i, -1);
                         }
                       }
                       jacobian.setFromTriplets(entries.begin(), entries.end());
                     }};
  VectorXd x = VectorXd::Constant(n, 2);
  const auto result = ravine::LevenbergMarquardt{}.minimize(ravine::sparse(chain), x);
  CHECK(result.converged());
  CHECK(result.method == "sparse Cholesky");
  CHECK(support::relative_error(x, answer) < 1e-13);
}

/// r = A x - b.
Erased linear(const Jacobian& a, const VectorXd& b) {
  return {a.rows(), [=](const VectorXd& x, VectorXd& r) { r = a * x - b; },
          [=](const VectorXd& /*x*/, Jacobian& jacobian) { jacobian = a; }};
}

TEST_CASE("Poisson's equation on 30,000 points is solved, though J'J is singular to rounding",
          "[large]") {
  constexpr int n = 30'000;
  Jacobian a(n, n);
  a.reserve(Eigen::VectorXi::Constant(n, 3));
  for (int j = 0; j < n; ++j) {
    for (int i = std::max(0, j - 1); i < std::min(n, j + 2); ++i) {
      a.insert(i, j) = i == j ? 2.2 : -1.1;
    }
  }
  const VectorXd answer = VectorXd::LinSpaced(n, 0, 3.14).array().sin();
  const Erased problem = linear(a, a * answer);
  VectorXd x = VectorXd::Zero(n);
  CHECK(ravine::LevenbergMarquardt({.max_iterations = 30})
            .minimize(ravine::sparse(problem), x)
            .converged());
  CHECK(support::relative_error(x, answer) < 1e-7);
}

TEST_CASE("A quartic in calendar years reaches the cost of one in centred years") {
  Eigen::MatrixXd raw(30, 5);
  Eigen::MatrixXd centred(30, 5);
  for (int k = 0; k < 5; ++k) {
    raw.col(k) = Eigen::ArrayXd::LinSpaced(30, 1990, 2019).pow(k);
    centred.col(k) = Eigen::ArrayXd::LinSpaced(30, -1, 1).pow(k);
  }
  const VectorXd values = ravine::Random(GENERATE(1U, 2U, 3U)).normal(30, 1);
  const auto solve = [&](const Eigen::MatrixXd& powers) {
    const Erased problem = linear(powers.sparseView(), values);
    VectorXd x = VectorXd::Zero(5);
    const auto result = ravine::LevenbergMarquardt{}.minimize(ravine::sparse(problem), x);
    CHECK(result.status == ravine::Status::converged);
    return result.cost;
  };
  CHECK(solve(raw) == Approx(solve(centred)).epsilon(2e-6));
}

TEST_CASE("With a loss and bounds, the sparse and the dense solver find the same point") {
  ravine::Random random(GENERATE(1U, 2U, 3U));
  const auto problem = sparse_support::bundle(random, 4, 3, 20, 2);
  const Index n = problem.a.cols();
  ravine::Bounds<> bounds{VectorXd::Constant(n, -0.2), VectorXd::Constant(n, 0.3)};
  bounds.lower[3] = bounds.upper[3] = bounds.lower[n - 1] = bounds.upper[n - 1] = 0.1;
  const ravine::SoftL1 loss{0.7};
  ravine::LevenbergMarquardt lm;
  VectorXd x = VectorXd::Zero(n);
  VectorXd expected = x;

  const auto result = lm.minimize(ravine::robust(ravine::sparse(problem), loss), x, bounds);
  const auto dense =
      lm.minimize(ravine::robust(sparse_support::Densely{problem}, loss), expected, bounds);
  CHECK(result.converged());
  CHECK(result.cost == Approx(dense.cost).epsilon(1e-12));
  CHECK(support::relative_error(x, expected) < 1e-6);
  CHECK((x.array() == bounds.lower.array() || x.array() == bounds.upper.array()).count() > 5);
}

TEST_CASE("With a loss that most residuals exceed, the run still ends soon, and at a minimum") {
  ravine::Random random(5);
  ravine::LevenbergMarquardt lm({.max_iterations = 200});
  const auto check = [&](auto loss) {
    for (int trial = 0; trial < 8; ++trial) {
      const auto problem = sparse_support::bundle(random, 4, 2, 16, 2);
      VectorXd x = VectorXd::Zero(problem.a.cols());
      const auto result = lm.minimize(ravine::robust(ravine::sparse(problem), loss), x);
      CAPTURE(trial, result);
      CHECK(result.converged());
      VectorXd r;
      Eigen::MatrixXd jacobian;
      sparse_support::Densely{problem}.linearize(x, r, jacobian);
      const VectorXd pull =
          r.unaryExpr([&](double e) { return e * loss.slope(std::pow(e / loss.scale, 2)); });
      CHECK((jacobian.transpose() * pull).norm() < 1e-6);
    }
  };
  check(ravine::Huber{0.05});
  check(ravine::SoftL1{0.05});
  check(ravine::Cauchy{0.2});
  check(ravine::Tukey{1.5});
}

TEST_CASE("A changed pattern is refused by its entry, and x keeps the last accepted point") {
  ravine::LevenbergMarquardt lm;
  VectorXd x = VectorXd::Ones(3);
  const auto solve = [&](const std::function<void(Jacobian&)>& change) {
    const Erased problem = cubes(change);
    return lm.minimize(ravine::sparse(problem), x);
  };
  const auto drop = [](Jacobian& j) { j.prune([](Index i, Index, double) { return i != 1; }); };
  CHECK_REFUSED("pattern changed: J has a new entry at row 2, column 0",
                solve([](Jacobian& j) { j.insert(2, 0) = 0; }));
  CHECK_REFUSED("pattern changed: J has a new entry at row 0, column 2",
                solve([](Jacobian& j) { j.insert(0, 2) = 1; }));
  CHECK_REFUSED("pattern changed: J has lost its entry at row 1, column 1", solve(drop));
  CHECK_REFUSED("pattern changed: J has lost its entry at row 1, column 1", solve([&](Jacobian& j) {
                  drop(j);
                  j.insert(1, 2) = 1;
                }));
  CHECK_REFUSED("resized J to 3 x 4", solve([](Jacobian& j) { j.resize(3, 4); }));
  CHECK(x == VectorXd::Ones(3));

  CHECK(solve([](Jacobian& j) { j.makeCompressed(); }).converged());
  CHECK(support::relative_error(x, VectorXd::Constant(3, 2)) < 1e-14);
}

TEST_CASE("A sparse problem gets an honest status") {
  ravine::LevenbergMarquardt lm;
  Erased wrong = cubes([](Jacobian& /*jacobian*/) {});
  VectorXd x = VectorXd::Ones(3);
  const auto status = [&] { return lm.minimize(ravine::sparse(std::as_const(wrong)), x).status; };

  wrong.slopes = [](const VectorXd& /*x*/, Jacobian& jacobian) {
    for (Index j = 0; j < 3; ++j) {
      jacobian.insert(j, j) = -3;
    }
  };
  CHECK(status() == ravine::Status::stalled);
  wrong.slopes = [](const VectorXd& /*x*/, Jacobian& j) { j.insert(1, 1) = std::nan(""); };
  CHECK(status() == ravine::Status::non_finite_start);
  wrong.values = [](const VectorXd& /*x*/, VectorXd& r) { r.setOnes(); };
  wrong.slopes = [](const VectorXd& /*x*/, Jacobian& /*jacobian*/) {};
  CHECK(status() == ravine::Status::zero_jacobian);
}

TEST_CASE("A factor beyond the memory limit is refused before it is allocated") {
  ravine::Random random(4);
  sparse_support::Builder builder(random);
  const bool dense_row = GENERATE(true, false);
  constexpr Index n = 3000;
  if (dense_row) {
    builder.add(1, {{0, n}});
  } else {  // J'J is small, and only its factor is not.
    for (Index i = 0; i < 3 * n; ++i) {
      builder.add(1, {{random.below(n), 1}, {random.below(n), 1}});
    }
  }
  const auto problem = builder.finish(n);
  VectorXd x = VectorXd::Zero(n);
  ravine::LevenbergMarquardt lm({.memory_limit = 1e6});
  CHECK_REFUSED("memory_limit", lm.minimize(ravine::sparse(problem), x));
}

}  // namespace jacobian_test
