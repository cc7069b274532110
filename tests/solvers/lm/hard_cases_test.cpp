// Kinds of input on which established solvers return wrong answers, mostly while claiming success.

#include <ravine/core/random.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>

#include "tests/support/fits.hpp"

namespace hard_cases_test {

using namespace support;
using Eigen::VectorXd;
using ravine::Bounds;
using ravine::LevenbergMarquardt;
using ravine::Status;

constexpr double inf = ravine::infinity<double>;

/// Checks that default options find the answer, with exact derivatives and with differences.
template <ravine::Region Where = ravine::NoBounds>
VectorXd check_solves(const AnyProblem& problem, const VectorXd& start, const VectorXd& answer,
                      const Where& bounds = {}, double tolerance = 1e-6) {
  VectorXd x;
  for (const bool exact : {false, true}) {
    x = start;
    const auto result =
        LevenbergMarquardt{}.minimize(exact ? problem : by_differences(problem), x, bounds);
    CAPTURE(exact, result, start.transpose(), x.transpose(), answer.transpose());
    CHECK(result.converged());
    CHECK(((x - answer).array().abs() <= tolerance * answer.array().abs()).all());
  }
  return x;
}

template <ravine::Object Model>
void check_recovers(Model model, const Eigen::ArrayXd& times, const VectorXd& start,
                    const VectorXd& truth) {
  check_solves(fit(model, times, sample(model, truth, times)), start, truth);
}

TEST_CASE("a restart at the answer converges and stays") {
  const VectorXd answer = check_solves(control(), vector({1, 0.3}), control_answer());
  VectorXd x = answer;
  const auto result = LevenbergMarquardt{}.minimize(control(), x);
  CHECK(result.converged());
  CHECK(result.iterations == 0);
  CHECK(x == answer);
}

TEST_CASE("data and parameters of any size are fitted") {
  for (const double size : {3e-12, 6.6e-34, 1e-100, 1e40}) {
    check_recovers(decay, grid(0, 0.25), vector({size / 3, 0.3}), vector({size, 0.7}));
  }
  check_recovers(decay, grid(0, 0.25), vector({1, 0.3}), vector({6.6e-34, 0.7}));
  const auto lifetime = [](const auto& p, double t) {
    return decay(std::array{p[0], 1 / p[1]}, t);
  };
  const Eigen::ArrayXd t = grid(0, 1e-9);
  check_solves(fit(lifetime, t, 2 * (-t / 4.7e-9).exp() + 0.01 * jitter()), vector({1, 2e-9}),
               vector({1.99446678991, 4.71563131989e-9}));
  const Eigen::ArrayXd far = grid(1e17, 1e17);
  check_solves(fit(line, far, 2 + 3e-18 * far + 0.05 * jitter()), vector({1, 1e-18}),
               vector({1.99180921053, 3.00690789474e-18}));
}

TEST_CASE("a start near zero says nothing about the scale") {
  for (const double start : {0.0, 1e-13, -1e-7, 1e-40}) {
    check_recovers(line, grid(0, 1), vector({start, start}), vector({40, 2.5}));
    check_recovers(line, grid(0, 1), vector({start, start}), vector({4e20, 2.5e19}));
  }
}

TEST_CASE("a large offset in one parameter costs no accuracy in any") {
  for (const double offset : {1e4, 1.7e9, 1.7e12}) {
    const Eigen::ArrayXd t = grid(offset, 0.5);
    const VectorXd truth = vector({5, offset + 4.25, 2});
    const VectorXd x = check_solves(fit(peak, t, sample(peak, truth, t)),
                                    vector({4, offset + 3.5, 2.5}), truth, {}, 1e-4);
    CHECK(std::abs(x[1] - truth[1]) <= 1e-4);
  }
}

TEST_CASE("columns that are dead at the start come to life") {
  check_recovers(decay, grid(0, 0.25), vector({0, 0}), vector({3, 0.7}));
  const auto rise = [](const auto& p, double t) { return p[0] - decay(p, t); };
  check_recovers(rise, grid(0, 0.25), vector({0, 0}), vector({6, 0.8}));
  check_recovers(rise, grid(0, 0.25), vector({1, 5000}), vector({6, 0.8}));
}

TEST_CASE("a Jacobian that is zero everywhere has a status of its own") {
  VectorXd x = vector({1, 2});
  const auto flat = [](const auto& p, double) { return 0 * p[0]; };
  CHECK(LevenbergMarquardt{}.minimize(fit(flat, grid(0, 1), jitter()), x).status ==
        Status::zero_jacobian);
  CHECK(x == vector({1, 2}));
}

TEST_CASE("a parameter that the model never reads does not hinder the others") {
  check_solves(control(), vector({1, 0.3, 7}), vector({2.99510731967, 0.698581587277, 7}));
}

TEST_CASE("a poor guess ends at the answer or is not called converged") {
  const Eigen::ArrayXd t = grid(0, 0.5);
  const auto raised = [](const auto& p, double at) { return peak(p, at) + p[3]; };
  const AnyProblem problem = fit(raised, t, sample(raised, vector({5, 4.25, 2, 1}), t));
  for (const double centre : {-300.0, -20.0, 30.0, 60.0, 1e3, 1e6}) {
    for (const bool exact : {true, false}) {
      VectorXd x = vector({4, centre, 1, 0});
      const auto result =
          LevenbergMarquardt{}.minimize(exact ? problem : by_differences(problem), x);
      CAPTURE(centre, exact, result, x.transpose());
      CHECK(result.converged() == (result.cost < 1e-20));
    }
  }
}

TEST_CASE("a minimum at which a column vanishes is a minimum") {
  VectorXd x = vector({GENERATE(0.0, 0.7), 5});
  const auto bowl =
      differentiated(2, [](const auto& p, auto& r) { r << p[0] * p[0] + 1, p[1] - 1; });
  CHECK(LevenbergMarquardt{}.minimize(bowl, x).status == Status::converged);
  CHECK(std::abs(x[0]) < 1e-6);
}

constexpr auto root = [](const auto& p, double t) {
  using std::sqrt;
  return sqrt(p[0] * t) + p[1];
};

TEST_CASE("NaN in a trial is a rejected step, and NaN in the data a status") {
  check_recovers(root, grid(1, 1), vector({9, 0}), vector({0.04, 1}));
  Eigen::ArrayXd values = jitter();
  values[7] = NAN;
  VectorXd x = vector({1, 0.3});
  CHECK(LevenbergMarquardt{}.minimize(fit(decay, grid(0, 0.25), values), x).status ==
        Status::non_finite_start);
  CHECK(x == vector({1, 0.3}));
}

TEST_CASE("bounds give the constrained minimum, not the clipped one") {
  const AnyProblem problem = fit(line, grid(10, 0.25), 2 * grid(10, 0.25) - 5);
  const Bounds positive{vector({0, 0}), vector({inf, inf})};
  for (const VectorXd& start : {vector({1, 1}), vector({0, 0}), vector({50, 0})}) {
    check_solves(problem, start, vector({0, 1.60136903564}), positive);
  }
  check_solves(control(), vector({0, 0}), control_answer(), positive);
  check_solves(control(), vector({1e-30, 1e-30}), control_answer(), positive);

  const auto parabola = [](const auto& p, double t) { return line(p, t) + p[2] * t * t; };
  const VectorXd truth = vector({1, 2, 0.5});
  check_solves(fit(parabola, grid(0, 0.25), sample(parabola, truth, grid(0, 0.25))),
               vector({0.5, 1, 0.5}), truth,
               Bounds{vector({-inf, -inf, 0.5}), vector({inf, inf, 0.5})});
}

TEST_CASE("a model undefined outside its bounds is never taken there") {
  const Bounds bounds{vector({0, -inf}), vector({10, inf})};
  const auto guarded = [&](const Eigen::ArrayXd& values) {
    return fit(
        [](const auto& p, double t) {
          ravine::detail::require(p[0] >= 0 && p[0] <= 10, "outside the bounds");
          return root(p, t);
        },
        grid(1, 1), values);
  };
  for (const double start : {0.0, 10.0}) {
    check_solves(guarded(sample(root, vector({0.04, 1}), grid(1, 1))), vector({start, 0}),
                 vector({0.04, 1}), bounds);
    for (const bool exact :
         {true, false}) {  // Falling data put the answer where the slope is infinite.
      const AnyProblem falling = guarded(grid(30, -1));
      VectorXd x = vector({start, 0});
      const auto result =
          LevenbergMarquardt{}.minimize(exact ? falling : by_differences(falling), x, bounds);
      CAPTURE(start, exact, result);
      CHECK(result.converged());
      CHECK(x[0] < 1e-20);
      CHECK(x[1] == Approx(20.5).epsilon(1e-8));
    }
  }
}

TEST_CASE("redundant parameters and too few residuals still converge") {
  const auto product = [](const auto& p, double t) { return p[0] * p[1] * t + p[2]; };
  const AnyProblem problem = fit(product, grid(0, 0.25), 6 * grid(0, 0.25) + 1 + 0.05 * jitter());
  VectorXd x = vector({1, 2, 0});
  CHECK(LevenbergMarquardt{}
            .minimize(GENERATE(true, false) ? problem : by_differences(problem), x)
            .converged());
  CHECK(worst_error(vector({x[0] * x[1], x[2]}), vector({6.002763, 0.9925})) < 1e-6);

  const auto offset_decay = [](const auto& p, double t) { return decay(p, t) + p[2]; };
  x = vector({1, 1, 1});
  const auto result =
      LevenbergMarquardt{}.minimize(fit(offset_decay, vector({1, 2}), vector({3, 2})), x);
  CHECK(result.converged());
  CHECK(result.cost < 1e-25);
}

TEST_CASE("a huge residual that no parameter can change hides nothing") {
  for (const double huge : {1e4, 1e8, 1e15, 1e100}) {
    Eigen::ArrayXd values = sample(decay, vector({3, 0.7}), grid(0, 0.25));
    values[0] = huge;
    const auto all_but_first = [](const auto& p, double t) {
      return decay(p, t) * (t > 0 ? 1 : 0);
    };
    CAPTURE(huge);
    check_solves(fit(all_but_first, grid(0, 0.25), values), vector({1, 0.3}), vector({3, 0.7}), {},
                 1e-5);
  }
}

TEST_CASE("a row of enormous weight does not drown the others in its rounding") {
  const double start = GENERATE(3.0, 5.0);
  for (const double weight : {1e8, 1e10, 1e14, 1e17, 1e30}) {
    const auto problem = differentiated(3, [=](const auto& p, auto& r) {
      r << 100 * (p[1] - p[0] * p[0]), 1 - p[0], weight * (p[2] - 3);
    });
    VectorXd x = vector({-1.2, 1, start});
    const auto result = LevenbergMarquardt{}.minimize(problem, x);
    CAPTURE(weight, result);
    CHECK(result.converged());
    CHECK(worst_error(x, vector({1, 1, 3})) < 1e-7);
  }
}

TEST_CASE("a model computed in float is fitted as far as float allows") {
  const Eigen::ArrayXd t = grid(0, 0.25);
  const Eigen::ArrayXd values = sample(decay, vector({3, 0.7}), t) + GENERATE(0.0, 0.01) * jitter();
  VectorXd exact = vector({1, 0.3});
  VectorXd x = exact;
  LevenbergMarquardt{}.minimize(fit(decay, t, values), exact);
  const AnyProblem rough{
      20,
      [&](const VectorXd& p, VectorXd& r) {
        r = (static_cast<float>(p[0]) * (static_cast<float>(-p[1]) * t.cast<float>()).exp())
                .cast<double>() -
            values;
      },
      {}};
  const auto result = LevenbergMarquardt{}.minimize(by_differences(rough), x);
  CAPTURE(result);
  CHECK(result.converged());
  CHECK(worst_error(x, exact) < 1e-4);
}

TEST_CASE("a wrong Jacobian ends at the answer or with the hint to check it") {
  const AnyProblem right = control();
  for (const double factor : {-1.0, -1e-3, -1e3, 1e3, 0.0}) {
    for (const Eigen::Index column : {0, 1}) {
      AnyProblem wrong = right;
      wrong.linearize_within = [&](const VectorXd& p, VectorXd& r, Eigen::MatrixXd& jacobian,
                                   auto) {
        right.linearize(p, r, jacobian);
        jacobian.col(column) *= factor;
      };
      VectorXd x = vector({1, 0.3});
      const auto result = LevenbergMarquardt{}.minimize(wrong, x);
      CAPTURE(factor, column, result, x.transpose());
      CHECK(result.cost <= result.initial_cost);
      CHECK((!result.converged() || worst_error(x, control_answer()) < 1e-4));
      CHECK((factor != -1 || result.status == Status::stalled));
    }
  }
}

TEST_CASE("a column copied from its neighbour does not pass for a redundant parameter") {
  AnyProblem wrong = fit(line, grid(0, 1), 3 + 2 * grid(0, 1) + jitter());
  wrong.linearize_within = [residuals = wrong.residuals](const VectorXd& p, VectorXd& r,
                                                         Eigen::MatrixXd& jacobian, auto) {
    residuals(p, r);
    jacobian << grid(0, 1), grid(0, 1);
  };
  VectorXd x = vector({0, 0});
  CHECK(LevenbergMarquardt{}.minimize(wrong, x).status == Status::stalled);
}

TEST_CASE("a fit that improves only toward infinity is not called converged") {
  const auto saturation = [](const auto& p, double t) { return p[0] * t / (p[1] + t); };
  VectorXd x = vector({1, 1});
  const auto result =
      LevenbergMarquardt{}.minimize(fit(saturation, grid(0, 1), grid(0, 1).pow(1.1)), x,
                                    Bounds{vector({0, 0.1}), vector({inf, inf})});
  CAPTURE(result, x.transpose());
  CHECK_FALSE(result.converged());
}

TEST_CASE("random units for the residuals and the variables change no answer") {
  ravine::Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const auto unit = [&] { return std::pow(10, random.uniform(-30, 30)); };
    const VectorXd units = vector({unit(), unit()});
    const VectorXd shifts = vector({random.uniform(-1e3, 1e3), random.uniform(-1e3, 1e3)});
    const double scale = unit();
    const auto model = [=](const auto& p, double t) {
      return scale * decay(std::array{p[0] / units[0] - shifts[0], p[1] / units[1] - shifts[1]}, t);
    };
    const Eigen::ArrayXd t = grid(0, 0.25);
    check_solves(fit(model, t, scale * (3 * (-0.7 * t).exp() + 0.01 * jitter())),
                 (vector({1, 0.3}) + shifts).cwiseProduct(units),
                 (control_answer() + shifts).cwiseProduct(units), {}, 1e-8);
  }
}

}  // namespace hard_cases_test
