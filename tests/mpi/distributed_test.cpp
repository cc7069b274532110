#include <optional>
#include <vector>

#include <ravine/mpi/distributed.hpp>
#include <ravine/nn/regression.hpp>
#include <ravine/problem/finite_difference.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>
#include <ravine/solvers/lbfgs.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "tests/support/any_problem.hpp"
#include "tests/support/test.hpp"

// Every rank runs every test, and compares with the whole problem solved by itself alone.

namespace {

using namespace ravine;
using Eigen::MatrixXd;
using Eigen::VectorXd;

mpi::Group& world() {
  static mpi::Group group;
  return group;
}

bool is_last() { return world().rank() == world().size() - 1; }

constexpr Index row_count = 300;

/// Uneven shards. The rank `idle` gets none; -1 for no such rank.
mpi::Rows uneven(int idle) {
  std::vector<Index> starts{0};
  for (int rank = 0; rank < world().size(); ++rank) {
    starts.push_back(starts.back() + (rank == idle ? 0 : 1 + 7 * rank));
  }
  const auto start = [&](int rank) { return row_count * starts[rank] / starts.back(); };
  return {start(world().rank()), start(world().rank() + 1) - start(world().rank())};
}

const Mlp<double> net({3, 5, 1});
const MatrixXd inputs = Random(1).normal(row_count, 3);
const MatrixXd targets = (inputs.col(0).array() * inputs.col(1).array()).sin();

std::optional<Regression<double>> network_shard(mpi::Rows rows) {
  if (rows.count == 0) {
    return std::nullopt;
  }
  return regression(net, inputs.middleRows(rows.first, rows.count),
                    targets.middleRows(rows.first, rows.count));
}

/// A polynomial fit, which is ill-conditioned when there are many coefficients.
support::AnyProblem polynomial(
    mpi::Rows rows, std::function<void(const VectorXd&)> watch = [](const VectorXd&) {}) {
  if (rows.count == 0) {
    return {};
  }
  const Eigen::ArrayXd t =
      Eigen::ArrayXd::LinSpaced(row_count, 0, 1).segment(rows.first, rows.count);
  return support::erase(finite_difference(rows.count, [=](const VectorXd& p, VectorXd& r) {
    watch(p);
    r = -(20 * t).sin();
    for (Index j = 0; j < p.size(); ++j) {
      r.array() += p[j] * t.pow(j);
    }
  }));
}

bool is_same_everywhere(const VectorXd& x) {
  VectorXd first = x;
  MPI_Bcast(first.data(), static_cast<int>(x.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return first == x;
}

template <Object Solver>
void check_same_steps(Solver solver, int idle, double rounding) {
  VectorXd alone = net.initial_weights(3);
  VectorXd together = alone;
  const auto expected = solver.minimize(regression(net, inputs, targets), alone);
  const auto result =
      solver.minimize(mpi::distributed(world(), network_shard(uneven(idle))), together);
  CAPTURE(idle, expected, result);
  CHECK(support::relative_error(together, alone) < rounding);
  CHECK(result.cost == Approx(expected.cost).epsilon(rounding));
  CHECK(result.cost < 0.9 * result.initial_cost);
  CHECK(result.evaluations == expected.evaluations);
  CHECK(is_same_everywhere(together));
}

TEST_CASE("All three solvers take the steps of one process, on uneven and empty shards") {
  const int idle = GENERATE(-1, 0, 1);
  check_same_steps(LevenbergMarquardt({.max_iterations = 3, .single_products = false}), idle,
                   1e-10);
  check_same_steps(LevenbergMarquardt({.max_iterations = 3}), idle, 1e-2);
  check_same_steps(LBFGS({.max_iterations = 10}), idle, 1e-12);
  check_same_steps(ImprovedLBFGS({.epochs = 3, .batch_size = 16}), idle, 1e-9);
}

TEST_CASE("An ill-conditioned fit takes QR across the ranks") {
  VectorXd alone = VectorXd::Zero(13);
  VectorXd together = alone;
  const auto expected = LevenbergMarquardt().minimize(polynomial({0, row_count}), alone);
  const auto problem = mpi::distributed(world(), polynomial(uneven(GENERATE(-1, 0))));
  const auto result = LevenbergMarquardt().minimize(problem, together);
  CAPTURE(expected, result);
  CHECK(result.method == "QR");
  CHECK(result.cost == Approx(expected.cost).epsilon(1e-4));
  CHECK(is_same_everywhere(together));
}

TEST_CASE("Differences on a shard stay within the bounds") {
  const Bounds box{VectorXd::Constant(3, -1), VectorXd::Constant(3, 1)};
  double farthest = 0;
  const auto watch = [&](const VectorXd& p) {
    farthest = std::max(farthest, p.cwiseAbs().maxCoeff());
  };
  const auto problem = mpi::distributed(world(), polynomial(uneven(-1), watch));
  VectorXd by_lm = VectorXd::Zero(3);
  VectorXd by_lbfgs = by_lm;
  CHECK(LevenbergMarquardt().minimize(problem, by_lm, box).converged());
  CHECK(LBFGS().minimize(problem, by_lbfgs, box).converged());
  CHECK(support::relative_error(by_lbfgs, by_lm) < 1e-6);
  CHECK(farthest == 1);
}

TEST_CASE("Plain objectives add up") {
  const auto pull = [target = world().rank()](const VectorXd& x, VectorXd& g) {
    g = x.array() - target;
    return g.squaredNorm() / 2;
  };
  VectorXd x = VectorXd::Constant(4, 9);
  CHECK(LBFGS().minimize(mpi::distributed(world(), pull), x).converged());
  CHECK(x.isConstant((world().size() - 1) / 2.0, 1e-12));
}

/// Calls `check(solver)` with each of the three solvers, all with this time limit.
template <Object Check>
void for_each_solver(Check check, double seconds = infinity<double>) {
  check(LevenbergMarquardt({.max_seconds = seconds}));
  check(LBFGS({.max_seconds = seconds}));
  check(ImprovedLBFGS({.max_seconds = seconds}));
}

using Watcher = std::function<Action(const Progress<double>&)>;

TEST_CASE("One rank's clock or callback stops them all") {
  const auto problem = mpi::distributed(world(), network_shard(uneven(-1)));
  const Watcher stopper = [](const Progress<double>&) {
    return is_last() ? Action::stop : Action::proceed;
  };
  VectorXd x = net.initial_weights(3);
  for_each_solver([&](auto solver) {
    CHECK(solver.minimize(problem, x, stopper).status == Status::stopped_by_callback);
  });
  for_each_solver(
      [&](auto solver) { CHECK(solver.minimize(problem, x).status == Status::time_limit); },
      is_last() ? 0 : infinity<double>);
  CHECK(is_same_everywhere(x));
}

/// Checks that the last rank throws "broken", and that the others are told so.
template <std::invocable Call>
void check_broken(Call call) {
  if (is_last()) {
    CHECK(support::message_of<std::domain_error>(call) == "broken");
  } else {
    CHECK(support::message_of<mpi::RankFailure>(call) ==
          detail::join("ravine: rank ", world().size() - 1,
                       " cannot go on, because it failed: broken"));
  }
}

TEST_CASE("An exception in one rank's problem reaches all, and x is still one point") {
  int calls_left = GENERATE(0, 9, 20);
  const auto problem = mpi::distributed(world(), polynomial(uneven(-1), [&](const VectorXd&) {
                                          if (is_last() && calls_left-- <= 0) {
                                            throw std::domain_error("broken");
                                          }
                                        }));
  VectorXd x = VectorXd::Zero(3);
  check_broken([&] { LevenbergMarquardt().minimize(problem, x); });
  check_broken([&] { LBFGS().minimize(problem, x); });
  CHECK(is_same_everywhere(x));
}

TEST_CASE("An exception in one rank's callback reaches all") {
  const auto problem = mpi::distributed(world(), network_shard(uneven(0)));
  const Watcher thrower = [](const Progress<double>&) {
    return is_last() ? throw std::domain_error("broken") : Action::proceed;
  };
  for_each_solver([&](auto solver) {
    VectorXd x = net.initial_weights(3);
    check_broken([&] { solver.minimize(problem, x, thrower); });
  });
}

TEST_CASE("Ranks that disagree are refused with the cause") {
  const auto problem = mpi::distributed(world(), polynomial(uneven(-1)));
  VectorXd x = VectorXd::Zero(is_last() ? 4 : 3);
  CHECK_REFUSED("parameter count, which runs from 3 to 4",
                LevenbergMarquardt().minimize(problem, x));
  CHECK_REFUSED("parameter count, which runs from 3 to 4", LBFGS().minimize(problem, x));
  x = VectorXd::Constant(3, is_last() ? 1 : 0);
  CHECK_REFUSED("starting point", LBFGS().minimize(problem, x));
  x.setZero();
  CHECK_REFUSED("out of step", is_last() ? LBFGS().minimize(problem, x)
                                         : LevenbergMarquardt().minimize(problem, x));
}

TEST_CASE("A rank that leaves early ends the others' wait") {
  world();
  mpi::Group group;
  if (!is_last()) {
    const std::string message =
        support::message_of<mpi::RankFailure>([&] { mpi::distributed(group, polynomial({0, 5})); });
    CHECK(message.ends_with("it left the group early"));
  }
}

TEST_CASE("Even shares cover the rows once") {
  const mpi::Rows rows = world().share(7);
  VectorXd covered = VectorXd::Zero(7);
  covered.segment(rows.first, rows.count).setOnes();
  MPI_Allreduce(MPI_IN_PLACE, covered.data(), 7, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(covered.isOnes(0));
  CHECK(rows.count <= 7 / world().size() + 1);
}

}  // namespace
