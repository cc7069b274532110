#pragma once

#include <string_view>
#include <variant>

#include <ravine/core/random.hpp>
#include <ravine/step/choose_system.hpp>

#include <Eigen/Cholesky>

#include "tests/support/test.hpp"

/// Checks of any linear system against the dense computation.
namespace systems {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Index;

/// The normal equations of an explicit Jacobian.
struct Dense {
  MatrixXd gram;
  VectorXd gradient;

  Dense(const MatrixXd& jacobian, const VectorXd& r)
      : gram(jacobian.transpose() * jacobian), gradient(jacobian.transpose() * r) {}

  [[nodiscard]] VectorXd solve(const VectorXd& damping, VectorXd b) const {
    MatrixXd matrix = gram;
    for (Index j = 0; j < b.size(); ++j) {
      if (std::isinf(damping[j])) {
        matrix.row(j).setZero();
        matrix.col(j).setZero();
        b[j] = 0;
      }
      matrix(j, j) += std::isinf(damping[j]) ? 1 : damping[j];
    }
    return matrix.llt().solve(b);
  }
};

/// A direct system must give the dense step. A truncated one must gain most of what that gains.
template <ravine::LinearSystem<VectorXd> System>
void check_system(System& system, const Dense& dense, const VectorXd& damping, double tolerance) {
  const auto close = [&](const VectorXd& actual, const VectorXd& expected) {
    INFO((actual - expected).norm() / expected.norm());
    CHECK((actual - expected).norm() <= tolerance * expected.norm());
  };
  close(system.gradient(), dense.gradient);
  const VectorXd expected = dense.solve(damping, -dense.gradient);
  VectorXd out(damping.size());
  REQUIRE(system.solve(damping, out));
  const VectorXd b = ravine::Random(9).normal(damping.size(), 1);
  if (system.method() == "conjugate gradients") {
    CHECK(-dense.gradient.dot(out) >= -0.6 * dense.gradient.dot(expected));
    const VectorXd finite = damping.array().isInf().select(0, damping);
    VectorXd change;
    for (int round = 0; round < 8; ++round) {  // Each takes two digits off the residual.
      system.solve_again(-dense.gradient - dense.gram * out - finite.cwiseProduct(out), change);
      out += change;
    }
    close(out, expected);
    system.solve_again(b, out);
    CHECK(b.dot(out) == Approx(b.dot(dense.solve(damping, b))).epsilon(0.02));
  } else {
    close(out, expected);
    close(system.diagonal(), dense.gram.diagonal());
    system.solve_again(b, out);
    close(out, dense.solve(damping, b));
  }
  system.multiply(b, out);
  close(out, dense.gram * b);
}

/// Holds every third variable still.
inline VectorXd with_held(VectorXd damping) {
  for (Index j = 1; j < damping.size(); j += 3) {
    damping[j] = ravine::infinity<double>;
  }
  return damping;
}

}  // namespace systems
