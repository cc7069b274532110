#include <ravine/core/random.hpp>
#include <ravine/problem/robust.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/stats/bands.hpp>
#include <ravine/stats/covariance.hpp>
#include <ravine/stats/fit_report.hpp>

#include "tests/support/fits.hpp"

namespace covariance_test {

using namespace support;
using Eigen::Vector2d;
using Eigen::VectorXd;
using ravine::covariance;
using ravine::Standing;

constexpr double inf = ravine::infinity<double>;

TEST_CASE("the factors of Student's t are those of the tables") {
  CHECK(ravine::student_t_factor(0.95, 1) == Approx(12.7062047).epsilon(1e-7));
  CHECK(ravine::student_t_factor(0.95, 2) == Approx(4.30265273).epsilon(1e-7));
  CHECK(ravine::student_t_factor(0.99, 5) == Approx(4.03214298).epsilon(1e-7));
  CHECK(ravine::student_t_factor(0.95, 30) == Approx(2.04227246).epsilon(1e-7));
  CHECK(ravine::student_t_factor(0.95, 2001) ==
        Approx(ravine::student_t_factor(0.95, 2000)).epsilon(1e-6));
  CHECK(ravine::student_t_factor(0.95, ravine::unlimited) == Approx(1.95996398).epsilon(1e-7));
  CHECK_REFUSED("confidence level is 95", ravine::student_t_factor(95, 3));
}

TEST_CASE("a line's errors are the closed form, in any units and when its slope is zero") {
  const Eigen::ArrayXd t = grid(1, 1) * GENERATE(1.0, 1e17, 1e-17);
  const double spread = (t - t.mean()).square().sum();
  const Eigen::ArrayXd flat =
      jitter() - (t - t.mean()) * ((t - t.mean()) * jitter()).sum() / spread;
  const double deviation = std::sqrt((flat - flat.mean()).square().sum() / 18);
  const VectorXd unit_errors =
      vector({std::sqrt(t.square().mean() / spread), std::sqrt(1 / spread)});
  const VectorXd x = vector({flat.mean(), GENERATE(0.0, 1e-40)});
  for (const AnyProblem& problem : {fit(line, t, flat), by_differences(fit(line, t, flat))}) {
    const auto found = covariance(problem, x);
    CHECK(found.rank == 2);
    CHECK(worst_error(found.standard_errors, deviation * unit_errors) < 1e-7);
    CHECK(found.correlations()(0, 1) == Approx(-t.mean() / std::sqrt(t.square().mean())));
    CHECK(worst_error(covariance(problem, x, ravine::Sigma::absolute).standard_errors,
                      unit_errors) < 1e-7);
  }
}

TEST_CASE("rows without weight count as no data") {
  const Eigen::ArrayXd t = grid(0, 1);
  const VectorXd x = vector({0, 0});
  CHECK(worst_error(covariance(ravine::weighted(fit(line, t, jitter()), (t < 12).cast<double>()), x)
                        .standard_errors,
                    covariance(fit(line, t.head(12), jitter().head(12)), x).standard_errors) <
        1e-12);
}

TEST_CASE("redundant parameters are undetermined, and the rest keep their errors") {
  const Eigen::ArrayXd t = grid(0, 0.25);
  const Eigen::ArrayXd y = 6 * t + 1 + 0.05 * jitter();
  const AnyProblem exact =
      fit([](const auto& p, double at) { return p[0] * p[1] * at + p[2]; }, t, y);
  const VectorXd x = vector({1.7, 6.002763 / 1.7, 0.9925});
  const auto found = GENERATE(true, false)
                         ? covariance(exact, x)
                         : covariance(ravine::finite_difference(20, exact.residuals), x);
  const VectorXd of_line = covariance(fit(line, t, y), vector({0.9925, 6.002763})).standard_errors;
  CHECK(found.rank == 2);
  CHECK(found.standings ==
        std::vector{Standing::undetermined, Standing::undetermined, Standing::determined});
  CHECK(found.standard_errors[0] == inf);
  CHECK(found.standard_errors[2] == Approx(of_line[0]));
  CHECK(found.standard_error_of(vector({x[1], x[0], 0})) == Approx(of_line[1]));
  CHECK(ravine::fit_report({}, found, {"a", "b", "c"}).find("undetermined by the data") !=
        std::string::npos);
}

TEST_CASE("the matrix is the known inverse at any size and condition, beside a pair of twins") {
  ravine::Random random;
  for (int trial = 0; trial < 24; ++trial) {
    // J = Q S H U with Q orthonormal, H a reflection, and S and U diagonal. Twins go in two further
    // columns, which are orthogonal to the rest.
    const Eigen::Index n = 1 + random.below(40);
    const Eigen::Index twins = trial % 2 * 2;
    const auto reflection = [&](Eigen::Index size) -> Eigen::MatrixXd {
      const VectorXd v = random.normal(size, 1).normalized();
      return Eigen::MatrixXd::Identity(size, size) - 2 * v * v.transpose();
    };
    const auto decades = [&](double span) -> VectorXd {
      return VectorXd::NullaryExpr(n, [&] { return std::pow(10, random.uniform(-span, 0)); });
    };
    const Eigen::MatrixXd q = reflection(n + 9);
    const Eigen::MatrixXd h = reflection(n);
    const VectorXd strengths = decades(trial % 3 * 3.5);
    const VectorXd units = decades(20);
    Eigen::MatrixXd jacobian(q.rows(), n + twins);
    jacobian << (q.leftCols(n) * strengths.asDiagonal()).lazyProduct(h) * units.asDiagonal(),
        q.col(n).replicate(1, twins);
    const AnyProblem problem{
        q.rows(), {}, [&](const VectorXd&, VectorXd& r, Eigen::MatrixXd& out, auto) {
          r.setOnes();
          out = jacobian;
        }};
    const auto found = covariance(problem, VectorXd::Zero(n + twins), ravine::Sigma::absolute);
    const Eigen::MatrixXd root = h * strengths.cwiseInverse().asDiagonal();
    CAPTURE(trial, n);
    CHECK(found.rank == n + twins / 2);
    CHECK(relative_error(units.asDiagonal() * found.matrix.topLeftCorner(n, n) * units.asDiagonal(),
                         root.lazyProduct(root.transpose())) < 1e-6);
    CHECK(found.standard_errors.array().isInf().count() == twins);
  }
  CHECK_REFUSED("at most 10000 parameters", covariance(control(), VectorXd::Zero(10001)));
}

TEST_CASE("a fit without spare data has no estimated errors") {
  const auto found = covariance(fit(line, vector({0, 1}), vector({1, 3})), vector({1, 2}));
  CHECK(found.standard_errors == vector({inf, inf}));
}

TEST_CASE("bounds are reported, and only a fixed parameter has no error") {
  const VectorXd x = control_answer();
  const auto touching =
      covariance(control(), x, ravine::Bounds{vector({x[0], 0}), vector({inf, inf})});
  CHECK(touching.standings == std::vector{Standing::on_bound, Standing::determined});
  CHECK(worst_error(touching.standard_errors, vector({0.00459844, 0.00167915})) < 1e-5);
  const std::string report =
      ravine::fit_report({.status = ravine::Status::converged, .method = {}}, touching);
  CHECK(report.find("0.0046  on a bound") != std::string::npos);
  CHECK(report.find("0.695054 to 0.702109") != std::string::npos);

  const auto fixed =
      covariance(control(), x, ravine::Bounds{vector({x[0], 0}), vector({x[0], inf})});
  CHECK(fixed.standings[0] == Standing::fixed);
  CHECK(fixed.standard_errors[0] == 0);
  CHECK(fixed.degrees_of_freedom == 19);
  CHECK_REFUSED("outside its bounds",
                covariance(control(), x, ravine::Bounds{vector({5, 0}), vector({6, 1})}));
}

TEST_CASE("95% intervals and bands cover the truth in 95% of simulated fits", "[large]") {
  const Eigen::ArrayXd t = grid(0, 0.25);
  const Eigen::ArrayXd sigmas = 0.02 + 0.01 * t;
  const Vector2d truth(3, 0.7);
  const double at_two = decay(truth, 2.0);
  ravine::Random random;
  Eigen::ArrayXd covered = Eigen::ArrayXd::Zero(5);
  for (int trial = 0; trial < 2000; ++trial) {
    Eigen::ArrayXd y = sample(decay, truth, t) + sigmas * random.normal(20, 1).array();
    const auto problem = ravine::curve(decay, t, y, sigmas);
    Vector2d p(1, 0.3);
    ravine::LevenbergMarquardt{}.minimize(problem, p);
    const auto spread = covariance(problem, p);
    covered.head(2) +=
        ((p - truth).array().abs() < spread.coverage_factor() * spread.standard_errors.array())
            .cast<double>();
    const auto band = ravine::bands(problem, spread, std::array{2.0}, 0.95, std::array{0.04});
    covered[2] += std::abs(band.fit[0] - at_two) < band.confidence[0];
    covered[3] += std::abs(band.fit[0] - at_two - 0.04 * random.normal()) < band.prediction[0];

    y[random.below(20)] += random.normal();
    const auto robust = ravine::robust(ravine::curve(decay, t, y, sigmas), ravine::Cauchy{2.385});
    ravine::LevenbergMarquardt{}.minimize(robust, p);
    const auto robust_spread = covariance(robust, p);
    covered[4] += std::abs(p[1] - truth[1]) <
                  robust_spread.coverage_factor() * robust_spread.standard_errors[1];
  }
  CAPTURE(covered.transpose() / 2000);
  CHECK((covered / 2000 - 0.95).abs().maxCoeff() <= 0.015);
}

}  // namespace covariance_test
