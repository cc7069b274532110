#include <vector>

#include <ravine/core/random.hpp>
#include <ravine/search/curvature_history.hpp>
#include <ravine/search/dense_curvature.hpp>

#include "tests/nn/register_width.hpp"
#include "tests/support/test.hpp"

namespace history_test {

using namespace ravine;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Pair {
  VectorXd s;
  VectorXd y;
};

/// Pushes random pairs of positive curvature, and returns those that the history should still hold.
template <Real Scalar>
std::vector<Pair> fill(CurvatureHistory<Scalar>& history, Index count, double unit = 1) {
  Random random(count);
  std::vector<Pair> pairs;
  for (Index k = 0; k < count; ++k) {
    const VectorXd s = random.normal(history.variables(), 1);
    const VectorXd y = s.array() * (0.5 * random.normal(s.size(), 1)).array().exp();
    pairs.push_back({unit * s, y / unit});
    REQUIRE(history.push(Vector<Scalar>(pairs.back().s.template cast<Scalar>()),
                         Vector<Scalar>(pairs.back().y.template cast<Scalar>())));
  }
  pairs.erase(pairs.begin(), pairs.end() - std::min(count, history.memory()));
  return pairs;
}

VectorXd two_loop(const std::vector<Pair>& pairs, const VectorXd& diagonal, VectorXd q) {
  std::vector<double> alpha(pairs.size());
  for (Index k = std::ssize(pairs) - 1; k >= 0; --k) {
    alpha[k] = pairs[k].s.dot(q) / pairs[k].s.dot(pairs[k].y);
    q -= alpha[k] * pairs[k].y;
  }
  q.array() *= diagonal.array();
  for (Index k = 0; k < std::ssize(pairs); ++k) {
    q += (alpha[k] - pairs[k].y.dot(q) / pairs[k].s.dot(pairs[k].y)) * pairs[k].s;
  }
  return q;
}

TEMPLATE_TEST_CASE("The history's product is the two-loop recursion", "", float, double) {
  const Index n = GENERATE(1, 2, 3, 7, 11, 15, 30, 37, 150, 8300);
  const auto [memory, count] = GENERATE(table<Index, Index>({{1, 3}, {4, 0}, {4, 3}, {13, 15}}));
  const bool single = GENERATE(false, true);
  if ((single && std::same_as<TestType, float>) || (n > 1000 && count != 3)) {
    return;
  }
  const support::RegisterWidth width(static_cast<int>(n + memory));
  CAPTURE(n, memory, count, single);
  CurvatureHistory<TestType> history(n, memory, 1, single);
  const std::vector<Pair> pairs = fill(history, count);
  Random random(7);
  const Vector<TestType> v = random.normal<TestType>(n, 1);
  const Vector<TestType> diagonal = random.normal<TestType>(n, 1).cwiseAbs();
  const double rounding = 100 * (single ? epsilon<float> : epsilon<TestType>);

  Vector<TestType> out(n);
  history.multiply(v, 2, diagonal, out);
  CHECK(support::relative_error(out, two_loop(pairs, 2 * diagonal.template cast<double>(),
                                              v.template cast<double>())) < rounding);
  out = v;
  history.multiply(out, 3, out);
  CHECK(support::relative_error(
            out, two_loop(pairs, VectorXd::Constant(n, 3), v.template cast<double>())) < rounding);
}

TEST_CASE("The history and the dense model both give the BFGS formula, with a fitted scale") {
  const Index n = GENERATE(2, 3, 12);
  CurvatureHistory<double> history(n, 6);
  detail::DenseCurvature<double> dense;
  dense.reset(n);
  const std::vector<Pair> pairs = fill(history, 9);
  const VectorXd diagonal = VectorXd::LinSpaced(n, 1, 3);
  const double scale =
      pairs.back().s.dot(pairs.back().y) / pairs.back().y.cwiseAbs2().dot(diagonal);
  MatrixXd inverse = (scale * diagonal).asDiagonal();
  for (const auto& [s, y] : pairs) {
    const MatrixXd left = MatrixXd::Identity(n, n) - s * y.transpose() / s.dot(y);
    inverse = left * inverse * left.transpose() + s * s.transpose() / s.dot(y);
    dense.push(VectorXd::Zero(n), VectorXd::Zero(n), s, y);
  }
  const VectorXd v = Random(3).normal(n, 1);
  VectorXd out(n);
  CHECK(history.multiply_fitted(v, diagonal, out) == Approx(scale));
  CHECK(support::relative_error(out, inverse * v) < 1e-14);
  CHECK(dense.multiply_fitted(v, diagonal, out) == Approx(scale));
  CHECK(support::relative_error(out, inverse * v) < 1e-14);
}

TEST_CASE("A history in float holds pairs beyond float's range, and of any mixture of sizes") {
  CurvatureHistory<double> history(300, 5, 1, true);
  std::vector<Pair> pairs = fill(history, 5, 1e60);
  history.clear();
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    const double size = k % 2 == 0 ? 1e-50 : 1e50;
    REQUIRE(history.push(pairs[k].s *= size, pairs[k].y *= size));
  }
  for (const double size : {1.0, 1e-70, 1e70}) {
    const VectorXd v = size * Random(3).normal(300, 1);
    VectorXd out = v;
    history.multiply(out, 1e120, out);
    CHECK(support::relative_error(
              out / size / 1e120,
              two_loop(pairs, VectorXd::Constant(300, 1e120), v) / size / 1e120) < 1e-6);
  }
}

TEST_CASE("A history rebuilt from its pairs gives the same bits, on any number of threads") {
  const Index n = 17000;
  const bool single = GENERATE(false, true);
  CurvatureHistory<double> history(n, 4, 1, single);
  fill(history, 6);
  CurvatureHistory<double> rebuilt(n, 4, 3, single);
  for (Index k = 0; k < history.size(); ++k) {
    rebuilt.push(history.step(k), history.change(k));
  }
  VectorXd first = Random(3).normal(n, 1);
  VectorXd second = first;
  history.multiply(first, 1, first);
  rebuilt.multiply(second, 1, second);
  CHECK(first == second);
}

TEST_CASE("The history leaves out a pair without positive curvature") {
  CurvatureHistory<double> history(2, 3);
  const Eigen::Vector2d s(1, 2);
  CHECK_FALSE(history.push(s, -s));
  CHECK_FALSE(history.push(s, s * not_a_number<double>));
  CHECK(history.size() == 0);
  CHECK_REFUSED("memory is 0", CurvatureHistory<double>(2, 0));
}

}  // namespace history_test
