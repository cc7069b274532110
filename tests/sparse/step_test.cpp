#include <cmath>
#include <string>
#include <vector>

#include <ravine/sparse/sparse_jacobian.hpp>

#include "tests/nn/register_width.hpp"
#include "tests/sparse/patterns.hpp"
#include "tests/support/test.hpp"

#include <Eigen/Cholesky>

namespace step_test {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Index;
using sparse_support::Wavy;

/// Checks every operation of the system against dense algebra, and returns its method.
template <ravine::Real Scalar = double, ravine::CountsResiduals Problem>
std::string check_steps(const Problem& problem, const Wavy<>& reference, ravine::Random& random) {
  using Vector = ravine::Vector<Scalar>;
  const auto near = [](const Vector& actual, const VectorXd& expected) {
    const double error = (actual.template cast<double>() - expected).norm();
    return error <= 2e4 * ravine::epsilon<Scalar> * (1 + expected.norm());
  };
  const Index n = reference.a.cols();
  ravine::Workspace workspace;
  auto system = problem.linear_system(Vector(n), {{workspace, 1}, n, true, false, 1e9});

  for (int point = 0; point < 2; ++point) {
    const VectorXd x = random.normal(n, 1);
    const VectorXd v = random.normal(n, 1);
    VectorXd r;
    MatrixXd jacobian;
    sparse_support::Densely{reference}.linearize(x, r, jacobian);
    const MatrixXd gram = jacobian.transpose() * jacobian;
    const VectorXd gradient = jacobian.transpose() * r;
    Vector out(n);

    CHECK(system.linearize(x.cast<Scalar>()) == Approx(r.squaredNorm() / 2));
    CHECK(near(system.gradient(), gradient));
    CHECK(near(system.diagonal(), gram.diagonal()));
    system.multiply(v.cast<Scalar>(), out);
    CHECK(near(out, gram * v));
    reference.residuals(v, r);
    CHECK(system.cost(v.cast<Scalar>()) == Approx(r.squaredNorm() / 2));
    system.cross_gradient(v.cast<Scalar>(), out);
    CHECK(near(out, jacobian.transpose() * r));

    for (const double held_share : {0.0, 0.3}) {
      VectorXd damping(n);
      MatrixXd damped = gram;
      VectorXd free = VectorXd::Ones(n);
      for (Index j = 0; j < n; ++j) {
        damped(j, j) += damping[j] = random.uniform(0.01, 1);
        if (random.uniform() < held_share) {
          damping[j] = ravine::infinity<double>;
          free[j] = 0;
          damped.row(j).setZero();
          damped.col(j) = VectorXd::Unit(n, j);
        }
      }
      const Eigen::LLT<MatrixXd> dense(damped);
      REQUIRE(system.solve(damping.cast<Scalar>(), out));
      CHECK(near(out, -dense.solve(gradient.cwiseProduct(free))));
      CHECK((out.array() == 0 || free.array() == 1).all());
      system.solve_again(v.cast<Scalar>(), out);
      CHECK(near(out, dense.solve(v.cwiseProduct(free))));
    }
  }
  return std::string(system.method());
}

std::string check_steps(const Wavy<>& problem, ravine::Random& random) {
  return check_steps(ravine::sparse(problem), problem, random);
}

TEST_CASE("The sparse step equals the dense one on random patterns") {
  ravine::Random random(1);
  for (const Index longest : {1, 3, 12}) {
    for (int trial = 0; trial < 15; ++trial) {
      CAPTURE(longest, trial);
      check_steps(sparse_support::scattered(random, longest), random);
    }
  }
}

TEST_CASE("The sparse step equals the dense one for blocks of every size") {
  ravine::Random random(2);
  for (const Index size : {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16, 17, 35}) {
    CAPTURE(size);
    const support::RegisterWidth width(static_cast<int>(size + size / 3));
    check_steps(sparse_support::ring(random, 4, size, 4), random);
    check_steps(sparse_support::bundle(random, 4, size, 14, 1 + size % 5), random);
  }
}

TEST_CASE("The pattern decides the factorisation, and each gives the dense step") {
  ravine::Random random(3);
  CHECK(check_steps(sparse_support::ring(random, 101, 1, 2), random) == "sparse Cholesky");
  CHECK(check_steps(sparse_support::ring(random, 3, 4, 5), random) == "sparse Cholesky");
  CHECK(check_steps(sparse_support::separate(random, 9, 3), random) == "block-diagonal Cholesky");
  CHECK(check_steps(sparse_support::bundle(random, 4, 9, 40, 3), random) == "Schur complement");
  CHECK(check_steps(sparse_support::bundle(random, 60, 1, 120, 1), random) == "Schur complement");
}

TEST_CASE("A row-major Jacobian in float gives the dense step") {
  ravine::Random random(4);
  for (const Index size : {1, 2, 3, 6, 9, 20}) {
    CAPTURE(size);
    const support::RegisterWidth width(static_cast<int>(size / 3));
    for (const Wavy<>& problem : {sparse_support::bundle(random, 4, size, 14, 2),
                                  sparse_support::ring(random, 101 / size, size, 3)}) {
      const Wavy<float, Eigen::RowMajor> single{problem.a.cast<float>(), problem.b.cast<float>()};
      check_steps<float>(ravine::sparse(single), problem, random);
    }
  }
}

}  // namespace step_test
