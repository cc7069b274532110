#include <ravine/core/minimizer.hpp>

#include <sstream>

#include <ravine/core/monitor.hpp>

#include "tests/support/test.hpp"

namespace minimizer_test {

using ravine::Status;

/// Adds one to x at each step, until something stops it.
struct Counter : ravine::detail::Minimizer<Counter, double> {
  ravine::detail::Limits limits{.max_iterations = 3};

  auto run(const auto& problem, auto& x, const auto& /*region*/, auto& callback) const {
    ravine::detail::Monitor<double, int, std::remove_reference_t<decltype(callback)>> monitor(
        limits, problem, callback);
    ravine::Result<> result;
    while (!monitor.limit(result)) {
      x.array() += 1;
      result.cost = static_cast<double>(++result.iterations);
      if (monitor.report(result, x)) {
        result.status = Status::stopped_by_callback;
        return result;
      }
    }
    result.status = *monitor.limit(result);
    return result;
  }
};

TEST_CASE("a view is updated in place, also when the callback throws") {
  Eigen::Vector4d all = Eigen::Vector4d::Zero();
  Counter{}.minimize(0, all.head(2));
  CHECK(all == Eigen::Vector4d(3, 3, 0, 0));
  CHECK_THROWS(Counter{}.minimize(0, all.tail<2>(), [](const auto&) { throw std::exception(); }));
  CHECK(all == Eigen::Vector4d(3, 3, 1, 1));
}

TEST_CASE("a start outside the bounds moves to the nearest point inside") {
  Counter counter;
  counter.limits.max_iterations = 0;
  Eigen::VectorXd x = Eigen::Vector3d(-5, 0.5, 5);
  counter.minimize(0, x, ravine::Bounds{Eigen::VectorXd::Zero(3), Eigen::Vector3d::Ones()});
  CHECK(x == Eigen::Vector3d(0, 0.5, 1));
}

TEST_CASE("bad bounds and an empty x are refused before x changes") {
  const auto refusal = [](const Eigen::VectorXd& lower, const Eigen::VectorXd& upper) {
    Eigen::Vector2d x(7, 7);
    std::string text =
        support::message_of([&] { Counter{}.minimize(0, x, ravine::Bounds{lower, upper}); });
    CHECK(x == Eigen::Vector2d(7, 7));
    return text;
  };
  const Eigen::Vector2d ones(1, 1);
  CHECK(refusal(Eigen::Vector2d(0, 2), ones).find("1 are crossed") != std::string::npos);
  CHECK(refusal(Eigen::Vector2d(NAN, 0), ones).find("0 is NaN") != std::string::npos);
  CHECK(refusal(Eigen::Vector3d::Zero(), ones).find("3 lower") != std::string::npos);
  Eigen::VectorXd empty;
  CHECK_REFUSED("x is empty", Counter{}.minimize(0, empty));
}

TEST_CASE("the ready callbacks record and print each step") {
  Eigen::Vector2d x(0, 0);
  ravine::History history;
  CHECK(Counter{}.minimize(0, x, history).status == Status::iteration_limit);
  REQUIRE(history.records.size() == 3);
  CHECK(history.records[2].cost == 3);

  std::ostringstream out;
  Counter{}.minimize(0, x, ravine::ProgressPrinter(out, 2));
  CHECK(out.str() == "iteration 1  cost 1  evaluations 0\niteration 3  cost 3  evaluations 0\n");
}

}  // namespace minimizer_test
