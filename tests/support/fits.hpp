#pragma once

#include <cmath>
#include <functional>

#include <ravine/problem/finite_difference.hpp>

#include "tests/support/any_problem.hpp"
#include "tests/support/test.hpp"

// Small curve fits, all of one type.

namespace support {

/// first + step i, for i from 0 to 19.
inline Eigen::ArrayXd grid(double first, double step) {
  return first + step * Eigen::ArrayXd::LinSpaced(20, 0, 19);
}

/// Twenty fixed values in [-1, 1] that stand for noise.
inline Eigen::ArrayXd jitter() {
  return Eigen::ArrayXd::NullaryExpr(
      20, [](Eigen::Index i) { return static_cast<double>(7 * i % 17 - 8) / 8; });
}

inline constexpr auto decay = [](const auto& p, auto t) {
  using std::exp;
  return p[0] * exp(-p[1] * t);
};
inline constexpr auto line = [](const auto& p, auto t) { return p[0] + p[1] * t; };
inline constexpr auto peak = [](const auto& p, auto t) {
  using std::exp, std::pow;
  return p[0] * exp(-pow((t - p[1]) / p[2], 2));
};

template <ravine::Object Model>
Eigen::ArrayXd sample(Model model, const Eigen::VectorXd& p, const Eigen::ArrayXd& times) {
  return times.unaryExpr([&](double t) { return model(p, t); });
}

/// The fit of `model(p, t)` to the values, with exact derivatives.
template <ravine::Object Model>
AnyProblem fit(Model model, const Eigen::ArrayXd& times, const Eigen::ArrayXd& values) {
  return differentiated(times.size(), [=](const auto& p, auto& r) {
    for (Eigen::Index i = 0; i < times.size(); ++i) {
      r[i] = model(p, times[i]) - values[i];
    }
  });
}

inline AnyProblem by_differences(const AnyProblem& problem) {
  return erase(ravine::finite_difference(problem.rows, problem.residuals));
}

/// A decay with noise, and its least-squares solution.
inline AnyProblem control() {
  return fit(decay, grid(0, 0.25), 3 * (-0.7 * grid(0, 0.25)).exp() + 0.01 * jitter());
}
inline Eigen::VectorXd control_answer() { return vector({2.99510731967, 0.698581587277}); }

/// The largest relative error of an entry.
inline double worst_error(const Eigen::VectorXd& found, const Eigen::VectorXd& expected) {
  return found.allFinite() ? ((found - expected).array() / expected.array()).abs().maxCoeff() : 1;
}

}  // namespace support
