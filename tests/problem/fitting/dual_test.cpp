#include <ravine/core/random.hpp>
#include <ravine/problem/check_jacobian.hpp>
#include <ravine/problem/dual.hpp>

#include "tests/support/fits.hpp"

namespace dual_test {

using ravine::Dual;
using ravine::Pack;

/// Every function that a model may call, at 0 < a, b < 1.
template <ravine::Object T>
std::vector<T> all_functions(const T& a, const T& b) {
  using std::max, std::min, std::abs;
  return {a + b,        a - b,           a * b,         a / b,           -a,
          2 - a,        2 / a,           a / 3.0,       abs(a - b),      fabs(a - b),
          sqrt(a),      cbrt(a),         exp(9 * a),    exp2(a),         expm1(a),
          log(a),       log2(a),         log10(a),      log1p(a),        pow(a, b),
          pow(a, 2),    pow(a - 2, 3),   pow(a, -1.5),  pow(a, 0.3),     pow(2.5, b),
          sin(40 * a),  cos(40 * a),     tan(a),        asin(a),         acos(a),
          atan(a),      atan2(a, b - 2), atan2(0.5, b), sinh(a),         cosh(a),
          tanh(a - b),  asinh(a),        acosh(a + 1),  atanh(a),        erf(a),
          erfc(a),      tgamma(a),       lgamma(a - 2), hypot(a, b),     fmod(7 * a, b),
          floor(9 * a), ceil(9 * a),     round(9 * a),  trunc(9 * a),    fmax(a, b),
          fmin(a, 0.5), max(a, b),       min(a, b),     copysign(a, -b), fma(a, b, a)};
}

TEST_CASE("duals have the standard library's values and the slopes of its differences") {
  using P = Pack<double>;
  using Lanes = Dual<P, 2, true>;
  ravine::Random random;
  for (int trial = 0; trial < 20; ++trial) {
    const double a = random.uniform(0.05, 0.95);
    const double b = random.uniform(0.05, 0.95);
    constexpr double h = 1e-7;
    const auto values = all_functions(a, b);
    const std::array ahead{all_functions(a + h, b), all_functions(a, b + h)};
    const std::array behind{all_functions(a - h, b), all_functions(a, b - h)};
    const auto duals =
        all_functions(Dual<double, 2>::variable(a, 0), Dual<double, 2>::variable(b, 1));
    const auto lanes = all_functions(Lanes::variable(a, 0), Lanes::variable(b, 1));
    for (std::size_t f = 0; f < values.size(); ++f) {
      CAPTURE(f, a, b);
      CHECK(duals[f].value() == Approx(values[f]).epsilon(1e-14));
      CHECK(lanes[f].value().lanes().back() == Approx(values[f]).epsilon(1e-14));
      for (const int k : {0, 1}) {
        CHECK(duals[f].partial(k) ==
              Approx((ahead[k][f] - behind[k][f]) / (2 * h)).epsilon(1e-6).margin(1e-6));
        CHECK(lanes[f].partial(k).lanes().back() ==
              Approx(duals[f].partial(k)).epsilon(1e-12).margin(1e-14));
      }
    }
  }
}

TEMPLATE_TEST_CASE("packs follow the standard library over the whole range", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  std::vector<TestType> inputs{
      0, 1, -1, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), 1e4, -1e4, 3e9};
  ravine::Random random;
  for (int i = 0; i < 300; ++i) {
    inputs.push_back(
        static_cast<TestType>(random.normal() * std::pow(10, random.uniform(-12, 1.3))));
  }
  const auto functions = [](auto x) {
    using std::exp, std::expm1, std::log, std::log1p, std::sqrt, std::sin, std::cos, std::tanh,
        std::pow;
    return std::array<decltype(x), 9>{exp(x), expm1(x), log(x),  log1p(x),         sqrt(x),
                                      sin(x), cos(x),   tanh(x), pow(x, x * 0 + 3)};
  };
  for (const TestType x : inputs) {
    const auto expected = functions(x);
    const auto packed = functions(Pack<TestType>(x));
    for (std::size_t f = 0; f < expected.size(); ++f) {
      const TestType found = packed[f].lanes()[0];
      CAPTURE(x, f, found, expected[f]);
      const TestType allowed =
          (f == 8 ? 200 : 6) * Limits::epsilon() * std::abs(expected[f]) + 8 * Limits::min();
      CHECK((std::isfinite(expected[f])
                 ? std::abs(found - expected[f]) <= allowed
                 : found == expected[f] || (std::isnan(found) && std::isnan(expected[f]))));
    }
  }
}

TEST_CASE("a derivative that is truly zero does not become NaN at the edge of a function") {
  using D = Dual<double, 2>;
  const D a = D::variable(2, 0);
  const D b = D::variable(0.5, 1);
  const double t = 0;
  for (const D& flat : {sqrt(a * t), pow(t, b), pow(t / a, b), exp(-a / t), b / (1 + exp(1e3 * a)),
                        hypot(a * t, b * t)}) {
    CHECK(flat.value() == 0);
    CHECK(flat.partial(0) == 0);
    CHECK(flat.partial(1) == 0);
  }
}

TEST_CASE("autodiff works through Eigen's matrices, in passes for many parameters") {
  ravine::Random random;
  const Eigen::Index n = GENERATE(1, 8, 37);
  const Eigen::MatrixXd a = random.normal(40, n);
  const Eigen::VectorXd x = random.normal(n, 1);
  const auto problem = support::differentiated(
      40, [&](const auto& p, auto& r) { r = (a * p).array().sin() * 2.0 + p.norm(); });
  Eigen::VectorXd r(40);
  Eigen::MatrixXd jacobian(40, n);
  problem.linearize(x, r, jacobian);
  const Eigen::MatrixXd expected =
      (2 * (a * x).array().cos().matrix().asDiagonal() * a).rowwise() + x.normalized().transpose();
  CHECK(support::relative_error(jacobian, expected) < 1e-14);
}

TEST_CASE("differences find a step for each parameter, whatever its value") {
  ravine::Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const double width = std::pow(10, random.uniform(-9, 9));
    const double centre = width * std::pow(10, random.uniform(-15, 7));
    const Eigen::VectorXd x = support::vector({std::pow(10, random.uniform(-9, 9)), centre, width});
    const auto exact = support::fit(support::peak, support::grid(centre - 2.1 * width, width / 4),
                                    x[0] * support::jitter());
    Eigen::VectorXd r(20);
    Eigen::MatrixXd expected(20, 3);
    Eigen::MatrixXd found(20, 3);
    exact.linearize(x, r, expected);
    support::by_differences(exact).linearize(x, r, found);
    CAPTURE(x.transpose());
    for (const int j : {0, 1, 2}) {
      CHECK(support::relative_error(found.col(j), expected.col(j)) < 2e-6);
    }
  }
}

TEST_CASE("check_jacobian names the worst entry") {
  const support::AnyProblem right = support::control();
  const Eigen::VectorXd x = support::vector({1, 0.3});
  CHECK(ravine::check_jacobian(right, x).passed());
  support::AnyProblem wrong = right;
  const double factor = GENERATE(1.01, NAN);
  wrong.linearize_within = [&](const Eigen::VectorXd& p, Eigen::VectorXd& r,
                               Eigen::MatrixXd& jacobian, auto) {
    right.linearize(p, r, jacobian);
    jacobian(13, 1) *= factor;
  };
  const ravine::JacobianCheck check = ravine::check_jacobian(wrong, x);
  CHECK_FALSE(check.passed());
  CHECK(ravine::detail::join(check).find("residual 13 by parameter 1") != std::string::npos);
}

}  // namespace dual_test
