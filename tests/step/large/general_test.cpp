#include <ravine/solvers/levenberg_marquardt.hpp>

#include "tests/step/large/systems.hpp"

namespace general_test {

using namespace systems;
using ravine::LevenbergMarquardt;

/// r = A (z + bend sin z) - b, with z = x / units.
struct Model {
  Model(Index rows, Index columns, int seed)
      : a(ravine::Random(seed).normal(rows, columns)),
        b(ravine::Random(seed, 1).normal(rows, 1)),
        units(VectorXd::Ones(columns)) {}

  MatrixXd a;
  VectorXd b;
  VectorXd units;
  double bend = 0.5;

  [[nodiscard]] Index residual_count() const { return a.rows(); }

  void residuals(const VectorXd& x, VectorXd& r) const {
    const Eigen::ArrayXd z = x.cwiseQuotient(units);
    r = a * VectorXd(z + bend * z.sin()) - b;
  }

  [[nodiscard]] MatrixXd jacobian(const VectorXd& x) const {
    return a *
           VectorXd((1 + bend * x.cwiseQuotient(units).array().cos()) / units.array()).asDiagonal();
  }

  [[nodiscard]] Dense dense(const VectorXd& x) const {
    VectorXd r;
    residuals(x, r);
    return {jacobian(x), r};
  }
};

struct Products : Model {
  using Model::Model;
  void jacobian_times(const VectorXd& x, const VectorXd& v, VectorXd& out) const {
    out = jacobian(x) * v;
  }
  void jacobian_transpose_times(const VectorXd& x, const VectorXd& u, VectorXd& out) const {
    out = jacobian(x).transpose() * u;
  }
};

struct Both : Products {
  using Products::Products;
  void linearize(const VectorXd& x, VectorXd& r, MatrixXd& out) const {
    residuals(x, r);
    out = jacobian(x);
  }
};

constexpr double tiny_memory = 100;

ravine::Result<> minimize(const Both& problem, VectorXd& x, double memory = 4e9) {
  return LevenbergMarquardt({.memory_limit = memory}).minimize(problem, x);
}

TEST_CASE("dual and matrix-free steps equal the dense step, with any damping and held variables") {
  const int seed = GENERATE(range(0, 12));
  const bool dual = GENERATE(true, false);
  ravine::Random random(seed);
  const Index rows = 1 + random.below(seed < 2 ? 80 : 20);
  const Index columns = (dual ? rows + 1 : 1) + random.below(seed < 2 && dual ? 250 : 30);
  const Both problem(rows, columns, seed);
  const VectorXd x = random.normal(columns, 1);
  ravine::Workspace workspace;
  auto any = ravine::detail::choose_system(problem, x, {},
                                           {{workspace}, columns, true, true, dual ? 4e9 : 1});
  std::visit(
      [&](auto& system) {
        system.linearize(x);
        const VectorXd damping = random.normal(columns, 1).array().exp();
        for (const VectorXd& d : {damping, VectorXd(damping / 7), with_held(damping)}) {
          check_system(system, problem.dense(x), d, dual ? 1e-11 : 1e-8);
        }
        CHECK(system.method() == (dual ? "dual Cholesky" : "conjugate gradients"));
      },
      any);
}

TEST_CASE("the result names the system that the shape and the memory limit allow") {
  const auto method = [](Index rows, Index columns, double memory) {
    VectorXd x = VectorXd::Zero(columns);
    const auto result = minimize(Both(rows, columns, 1), x, memory);
    CHECK(result.converged());
    return result.method;
  };
  CHECK(method(30, 10, 4e9) == "Cholesky");
  CHECK(method(10, 30, 4e9) == "dual Cholesky");
  CHECK(method(30, 10, tiny_memory) == "conjugate gradients");
  CHECK(method(10, 30, tiny_memory) == "conjugate gradients");
}

TEST_CASE("the dual step reaches the least cost when residuals repeat and disagree") {
  Both problem(8, 20, GENERATE(1, 2, 3));
  problem.a.bottomRows(3) = problem.a.topRows(3);
  VectorXd x = VectorXd::Zero(20);
  const auto result = minimize(problem, x);
  CHECK(result.converged());
  CHECK(result.cost ==
        Approx((problem.b.head(3) - problem.b.tail(3)).squaredNorm() / 4).epsilon(1e-13));
}

TEST_CASE("the dual step solves rows that differ in the tenth digit") {
  Both problem(6, 20, GENERATE(1, 2, 3));
  problem.a.row(5) = problem.a.row(0) + 1e-10 * problem.a.row(5);
  problem.b = problem.a * VectorXd::Ones(20);
  problem.bend = 0;
  VectorXd x = VectorXd::Zero(20);
  const auto result = minimize(problem, x);
  CHECK(result.converged());
  CHECK(result.method == "dual QR");
  CHECK(result.cost < 1e-27);
}

TEST_CASE("the units of the variables do not change the answer") {
  const bool dual = GENERATE(true, false);
  Both problem(dual ? 7 : 40, 15, 4);
  VectorXd plain = VectorXd::Zero(15);
  VectorXd scaled = plain;
  REQUIRE(minimize(problem, plain, dual ? 4e9 : tiny_memory).converged());
  problem.units = (20 * ravine::Random().normal(15, 1)).array().exp();
  REQUIRE(minimize(problem, scaled, dual ? 4e9 : tiny_memory).converged());
  CHECK(support::relative_error(scaled.cwiseQuotient(problem.units), plain) < 1e-7);
}

TEST_CASE("a matrix-free solve of an ill-conditioned problem ends at the dense one's cost") {
  Both problem(60, 12, GENERATE(1, 2, 3));
  const VectorXd spectrum = VectorXd::LinSpaced(12, 0, -12).array().exp();
  problem.a = problem.a * spectrum.asDiagonal() * ravine::Random(7).normal(12, 12);
  problem.bend = 0;
  VectorXd dense = VectorXd::Zero(12);
  VectorXd free = dense;
  const auto result = LevenbergMarquardt().minimize(static_cast<const Products&>(problem), free);
  CHECK(result.converged());
  CHECK(result.cost == Approx(minimize(problem, dense).cost).epsilon(1e-9));
}

TEST_CASE("both systems meet the optimality conditions under bounds") {
  const double memory = GENERATE(4e9, tiny_memory);
  const Both problem(12, 16, GENERATE(1, 2, 3));
  const VectorXd limit = VectorXd::Constant(16, 0.1);
  VectorXd x = VectorXd::Zero(16);
  const auto result = LevenbergMarquardt({.memory_limit = memory})
                          .minimize(problem, x, ravine::Bounds{VectorXd(-limit), limit});
  CHECK(result.converged());
  CHECK(((x - problem.dense(x).gradient).cwiseMax(-limit).cwiseMin(limit) - x).norm() < 1e-6);
}

TEST_CASE("matrix-free steps solve equations in a few steps, with no evaluation twice") {
  struct Counted : Products {
    using Products::Products;
    mutable Index calls = 0;
    void residuals(const VectorXd& x, VectorXd& r) const {
      ++calls;
      Products::residuals(x, r);
    }
  };
  Counted problem(80, 40, GENERATE(1, 2, 3));
  problem.b = problem.a * VectorXd::Constant(40, 0.3);
  const auto near_zero = [](const ravine::Progress<>& now) {
    return now.cost < 1e-20 ? ravine::Action::stop : ravine::Action::proceed;
  };
  VectorXd x = VectorXd::Zero(40);
  const auto result = LevenbergMarquardt().minimize(problem, x, near_zero);
  CHECK(result.cost < 1e-20);
  CHECK(result.iterations <= 6);
  CHECK(problem.calls == result.evaluations);
}

TEST_CASE("a problem's own column norms and preconditioner are used") {
  struct Helpful : Products {
    using Products::Products;
    void squared_column_norms(const VectorXd& x, VectorXd& out) const {
      out = dense(x).gram.diagonal();
    }
    void precondition(const VectorXd& x, const VectorXd& d, const VectorXd& v,
                      VectorXd& out) const {
      out = dense(x).solve(d, v);
    }
  };
  const Helpful problem(40, 20, 1);
  const VectorXd x = VectorXd::Ones(20);
  ravine::Workspace workspace;
  auto system = ravine::detail::choose_system(problem, x, {}, {{workspace}, 20});
  system.linearize(x);
  VectorXd step;
  REQUIRE(system.solve(x, step));
  const Dense dense = problem.dense(x);
  CHECK(system.diagonal() == dense.gram.diagonal());
  CHECK(support::relative_error(step, dense.solve(x, -dense.gradient)) < 1e-12);
}

}  // namespace general_test
