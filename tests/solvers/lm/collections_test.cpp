#include <ravine/core/random.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/stats/covariance.hpp>

#include "tests/support/fits.hpp"
#include "tests/support/mgh.hpp"
#include "tests/support/nist.hpp"

namespace collections_test {

using namespace support;
using ravine::LevenbergMarquardt;

TEST_CASE("the Moré-Garbow-Hillstrom problems are solved, and far starts never converge falsely") {
  int solved = 0;
  for (const MghProblem& problem : mgh_problems()) {
    for (const double factor : {1, 10, 100}) {
      Eigen::VectorXd x = problem.scaled_start(factor);
      const auto result = LevenbergMarquardt{}.minimize<const AnyProblem&>(problem, x);
      CAPTURE(problem.name, factor, result);
      const bool at_minimum =
          problem.is_solved(result.cost) || (result.converged() && is_local_minimum(problem, x));
      CHECK((at_minimum || !result.converged()));
      CHECK((factor > 1 || (at_minimum && result.converged())));
      solved += at_minimum && result.converged();
    }
  }
  CHECK(solved >= 92);
}

// The cost falls towards 0.2260 as x0 goes to minus infinity, until rounding hides the slope.
TEST_CASE("Beale's endless valley is no minimum, wherever rounding ends the run") {
  const MghProblem beale = mgh_problem("Beale");
  ravine::Random random;
  for (int trial = 0; trial < 20; ++trial) {
    Eigen::VectorXd x = vector({random.uniform(70, 130), random.uniform(70, 130)});
    CHECK(LevenbergMarquardt{}.minimize<const AnyProblem&>(beale, x).status ==
          ravine::Status::unbounded);
  }
}

TEST_CASE("all 54 NIST runs reach the certified values and errors", "[data]") {
  const auto folder = data_dir();
  if (!folder) {
    return;
  }
  std::vector<double> digits;
  const auto check = [&](const NistData& data, const AnyProblem& problem) {
    for (const Eigen::VectorXd& start : data.starts) {
      Eigen::VectorXd x = start;
      const auto result = LevenbergMarquardt{}.minimize(problem, x);
      CAPTURE(data.name, result);
      CHECK(result.converged());
      CHECK(digits.emplace_back(matching_digits(x, data.certified)) >= 6);
      CHECK(matching_digits(ravine::covariance(problem, x).standard_errors, data.standard_errors) >=
            (data.name == "Lanczos1" ? 2 : 5));
      x = start;
      CHECK(LevenbergMarquardt{}.minimize(by_differences(problem), x).converged());
      CHECK(matching_digits(x, data.certified) >= 6);
    }
  };
  for_each_nist_model([&](const auto& names, auto shape, auto model) {
    for (const std::string& name : names) {
      const NistData data = read_nist(*folder, name);
      check(data, differentiated(data.values.size(), nist_residuals(data, shape, model)));
    }
  });
  REQUIRE(digits.size() == 54);
  CHECK(Eigen::VectorXd::Map(digits.data(), 54).mean() >= 9);
}

}  // namespace collections_test
