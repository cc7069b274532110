#include <ravine/nn/regression.hpp>

#include <numeric>
#include <vector>

#include <ravine/problem/objective.hpp>

#include "tests/nn/reference.hpp"
#include "tests/support/test.hpp"

namespace regression_test {

using namespace reference;
using ravine::Products;
using Problem = ravine::Regression<>;

static_assert(ravine::DenseProblem<Problem, VectorXd> &&
              ravine::RowBlockProblem<Problem, VectorXd>);
static_assert(ravine::NormalEquationProblem<Problem, VectorXd>);
static_assert(ravine::Objective<Problem, VectorXd> && ravine::MiniBatchProblem<Problem, VectorXd>);

ravine::NormalEquations<> normal_equations(const Problem& problem, const VectorXd& w,
                                           Products products, int threads = 1) {
  static ravine::Workspace workspace;  // Shared by all shapes, as in a solver that is reused.
  ravine::NormalEquations<> out;
  problem.normal_equations(w, products, {workspace, threads}, out);
  out.matrix = MatrixXd(out.matrix.selfadjointView<Eigen::Lower>());
  return out;
}

TEST_CASE("the residuals are weighted errors sample by sample, then the decayed weights") {
  const Case c(GENERATE(range(0, 20)), 9);
  const MatrixXd errors = c.weights.cwiseSqrt().asDiagonal() * (predict(c.net, c.w, c.x) - c.y);
  VectorXd r;
  c.problem().residuals(c.w, r);
  CHECK(close(r.head(errors.size()), errors.transpose().reshaped(), 1e-14));
  REQUIRE(r.size() == errors.size() + (c.decay > 0 ? c.w.size() : 0));
  CHECK(c.problem().cost(c.w) ==
        Approx((errors.squaredNorm() + c.decay * c.w.squaredNorm()) / 2).epsilon(1e-13));
}

TEST_CASE("the Jacobian matches central differences") {
  const Case c(GENERATE(range(0, 30)), 4, 10);
  const Linearization at(c.problem(), c.w);
  MatrixXd differences(at.r.size(), c.w.size());
  for (Index j = 0; j < c.w.size(); ++j) {
    VectorXd above;
    VectorXd below;
    c.problem().residuals(c.w + 1e-6 * VectorXd::Unit(c.w.size(), j), above);
    c.problem().residuals(c.w - 1e-6 * VectorXd::Unit(c.w.size(), j), below);
    differences.col(j) = (above - below) / 2e-6;
  }
  CHECK(close(at.jacobian, differences, 1e-7));
}

TEST_CASE("any range of rows equals that part of the whole") {
  Case c(GENERATE(range(0, 20)), 5);
  const Linearization whole(c.problem(), c.w);
  for (int trial = 0; trial < 6; ++trial) {
    const Index first = whole.r.size() - 1 - c.random.below(whole.r.size()) / (1 + trial * trial);
    VectorXd r(1 + c.random.below(whole.r.size() - first));
    MatrixXd jacobian;
    c.problem().linearize_rows(c.w, first, r, jacobian);
    CHECK(close(r, whole.r.segment(first, r.size()), 1e-13));
    CHECK(close(jacobian, whole.jacobian.middleRows(first, r.size()), 1e-13));
  }
}

void check_normal_equations(const Case& c) {
  const Linearization at(c.problem(), c.w);
  const MatrixXd gram = at.jacobian.transpose() * at.jacobian;
  const auto full = normal_equations(c.problem(), c.w, Products::full);
  CHECK(close(full.matrix, gram, 1e-13));
  CHECK(close(full.gradient, at.jacobian.transpose() * at.r, 1e-13));
  CHECK(full.cost == c.problem().cost(c.w));

  const auto single = normal_equations(c.problem(), c.w, Products::single);
  CHECK(close(single.matrix, gram, 2e-6));
  CHECK(single.gradient == full.gradient);
  CHECK(single.cost == full.cost);
}

TEST_CASE("the structured normal equations equal those of the explicit Jacobian") {
  check_normal_equations(Case(GENERATE(range(0, 30)), 6));
}

TEST_CASE("the structured normal equations are right at larger widths", "[large]") {
  const int seed = GENERATE(range(30, 70));
  check_normal_equations(seed < 64 ? Case(seed, 9, 600) : Case(seed, 30, 40));
}

TEST_CASE("the normal equations are right where pairs are split or cut, or J is in many slabs",
          "[large]") {
  const ravine::Mlp<> net(GENERATE(std::vector<Index>{1, 70, 1}, std::vector<Index>{60, 2, 3},
                                   std::vector<Index>{1, 210, 2}, std::vector<Index>{21, 21, 1},
                                   std::vector<Index>{6, 8, 8, 8, 8, 8, 1}));
  ravine::Random random;
  const auto problem = ravine::regression(net, random.normal(20, net.input_count()),
                                          random.normal(20, net.output_count()));
  const Linearization at(problem, net.initial_weights());
  const MatrixXd gram = at.jacobian.transpose() * at.jacobian;
  CHECK(
      close(normal_equations(problem, net.initial_weights(), Products::full).matrix, gram, 1e-13));
  CHECK(
      close(normal_equations(problem, net.initial_weights(), Products::single).matrix, gram, 2e-6));
}

TEST_CASE("the cross gradient is one point's J' times another's residuals") {
  Case c(GENERATE(range(0, 6)), 9);
  const VectorXd trial = c.w + 0.1 * c.random.normal(c.w.size(), 1);
  ravine::Workspace workspace;
  VectorXd cross;
  c.problem().cross_gradient(c.w, trial, {workspace}, cross);
  CHECK(close(
      cross,
      Linearization(c.problem(), c.w).jacobian.transpose() * Linearization(c.problem(), trial).r,
      1e-13));
}

TEST_CASE("single products give way to full ones outside the range of float") {
  const Case c(3, 5, 50);
  const auto problem = ravine::regression(c.net, c.x, c.y)
                           .with_weights(VectorXd::Constant(c.x.rows(), GENERATE(1e-60, 1e60)));
  CHECK(normal_equations(problem, c.w, Products::single).matrix ==
        normal_equations(problem, c.w, Products::full).matrix);
}

TEST_CASE("the gradient is J'r, and batches average to it") {
  Case c(GENERATE(range(0, 20)), 12);
  const Linearization at(c.problem(), c.w);
  VectorXd gradient;
  const double cost = c.problem()(c.w, gradient);
  CHECK(cost == c.problem().cost(c.w));
  CHECK(close(gradient, at.jacobian.transpose() * at.r, 1e-13));

  std::vector<Index> rows(c.x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  c.random.shuffle(rows);
  double cost_sum = 0;
  VectorXd gradient_sum = VectorXd::Zero(c.w.size());
  for (std::size_t i = 0; i < rows.size(); i += 37) {
    const auto batch = std::span(rows).subspan(i, std::min<std::size_t>(37, rows.size() - i));
    VectorXd part;
    cost_sum += static_cast<double>(batch.size()) * c.problem().batch(batch, c.w, part);
    gradient_sum += static_cast<double>(batch.size()) * part;
  }
  CHECK(cost_sum == Approx(cost).epsilon(1e-13));
  CHECK(close(gradient_sum, gradient, 1e-13));
}

TEST_CASE("sums over long runs of rows are right, with the same bits on any thread count") {
  ravine::Random random;
  const ravine::Mlp<> net({3, 7, 4, 2});
  const auto problem = ravine::regression(net, random.normal(9001, 3), random.normal(9001, 2));
  const VectorXd w = net.initial_weights();
  const Linearization at(problem, w);
  const auto one = normal_equations(problem, w, Products::single, 1);
  CHECK(close(one.matrix, at.jacobian.transpose() * at.jacobian, 1e-6));
  CHECK(close(one.gradient, at.jacobian.transpose() * at.r, 1e-13));
  for (const int threads : {2, 5}) {
    const auto many = normal_equations(problem, w, Products::single, threads);
    CHECK((many.matrix == one.matrix && many.gradient == one.gradient && many.cost == one.cost));
  }
}

TEST_CASE("a regression refers to named data, and owns temporaries and expressions") {
  Case c(1, 5, 50);
  const double cost = ravine::regression(c.net, c.x, c.y).cost(c.w);
  const Eigen::Matrix<double, -1, -1, Eigen::RowMajor> by_rows = c.x;
  const Index n = c.x.rows();
  const std::vector<Problem> problems{
      ravine::regression(ravine::Mlp<>(c.net), MatrixXd(c.x), MatrixXd(c.y).topRows(n)),
      ravine::regression(c.net, 0.5 * (c.x + c.x), c.y.array()).with_weights(VectorXd::Ones(n)),
      ravine::regression(c.net, by_rows, c.y.eval() * 1.0)};
  const Problem referring = ravine::regression(c.net, c.x, c.y);
  c.y.array() += 1;
  for (const Problem& problem : problems) {
    CHECK(problem.cost(c.w) == cost);
  }
  CHECK(referring.cost(c.w) != cost);
}

TEST_CASE("bad regression input is refused with its cause") {
  const ravine::Mlp<> net({2, 3, 1});
  MatrixXd x = MatrixXd::Ones(4, 2);
  const VectorXd y = VectorXd::Ones(4);
  const Problem problem = ravine::regression(net, x, y);
  VectorXd w = net.initial_weights();
  VectorXd r(3);
  CHECK_REFUSED("no rows", ravine::regression(net, MatrixXd(0, 2), VectorXd()));
  CHECK_REFUSED("X has 4 columns", ravine::regression(net, MatrixXd(x.transpose()), y));
  CHECK_REFUSED("but Y has 3", ravine::regression(net, x, r));
  CHECK_REFUSED("Y has 2 columns", ravine::regression(net, x, x));
  CHECK_REFUSED("each of the 4 rows", problem.with_weights(r));
  CHECK_REFUSED("row 2 (from 0) is negative", problem.with_weights(Eigen::Vector4d(1, 0, -1, 1)));
  CHECK_REFUSED("at row 1", problem.with_weights(Eigen::Vector4d(1, NAN, 1, 1)));
  CHECK_REFUSED("every sample weight is 0", problem.with_weights(Eigen::Vector4d(0, 0, 0, 0)));
  CHECK_REFUSED("decay is -1", problem.with_decay(-1));
  CHECK_REFUSED("has 13 weights", problem.cost(y));
  CHECK_REFUSED("only 4", problem.residual_rows(w, 2, r));
  CHECK_REFUSED("lists row 4", problem.batch(std::vector<Index>{0, 4}, w, r));
  x(3, 1) = NAN;
  CHECK_REFUSED("X holds nan at row 3, column 1", ravine::regression(net, x, y));
}

}  // namespace regression_test
