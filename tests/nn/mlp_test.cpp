#include <ravine/nn/mlp.hpp>

#include <cmath>
#include <vector>

#include "tests/nn/reference.hpp"
#include "tests/support/test.hpp"

namespace mlp_test {

using namespace reference;
using ravine::Mlp;
using ravine::Start;

TEMPLATE_TEST_CASE("activations are accurate to a few roundings at every size", "", float, double) {
  const auto activation = static_cast<Activation>(GENERATE(range(0, 5)));
  const support::RegisterWidth width(GENERATE(0, 1, 2));
  const Mlp<TestType> net({1, 1}, {activation});
  const ravine::Vector<TestType> identity = ravine::Vector<TestType, 2>(1, 0);
  ravine::Matrix<TestType> z(4000, 1);
  for (Index i = 0; i < z.size(); ++i) {
    const double size = std::pow(1.01, static_cast<double>(i - 3560));  // From 4e-16 to 79.
    z(i) = static_cast<TestType>(i % 2 == 0 ? size : -size);
  }
  const auto y = net.predict(identity, z);
  double worst = 0;
  for (Index i = 0; i < z.size(); ++i) {
    const double expected = activate(activation, z(i));
    worst = std::max(worst, std::abs(y(i) - expected) / (std::abs(expected) + 1e-300));
  }
  CHECK(worst < 4 * ravine::epsilon<TestType>);

  z.topRows(3) << TestType{1e30F}, TestType{-1e30F}, ravine::not_a_number<TestType>;
  const auto extreme = net.predict(identity, z);
  CHECK(extreme(0) == Approx(activate(activation, 1e30)));
  CHECK(extreme(1) == Approx(activate(activation, -1e30)).margin(1e-30));
  CHECK(std::isnan(extreme(2)));
}

void check_predictions(const Case& c) {
  const MatrixXd expected = predict(c.net, c.w, c.x);
  CHECK(close(c.net.predict(c.w, c.x), expected, 1e-12));
  const Eigen::Matrix<double, -1, -1, Eigen::RowMajor> by_rows = c.x;
  CHECK(c.net.predict(c.w, by_rows) == c.net.predict(c.w, c.x));
  MatrixXd one_by_one(c.y.rows(), c.y.cols());
  for (Index i = 0; i < c.x.rows(); ++i) {
    c.net.predict_one(c.w, c.x.row(i), one_by_one.row(i));
  }
  CHECK(close(one_by_one, expected, 1e-12));
}

TEST_CASE("predictions follow the documented weight order, for many rows and for one") {
  const int seed = GENERATE(range(0, 27));
  check_predictions(seed < 3 ? Case(seed, 6, 600) : Case(seed, 40, 20));
}

TEST_CASE("predictions are right for layers too wide for the stack", "[large]") {
  check_predictions(Case(GENERATE(range(27, 30)), 900, 3));
}

TEST_CASE("each start has its stated spread, and depends on the seed alone") {
  const Mlp<> net({100, 200, 1});
  const auto deviation = [](const VectorXd& w) { return w.head(20000).norm() / std::sqrt(20000); };
  CHECK(deviation(net.initial_weights(1, Start::glorot)) ==
        Approx(std::sqrt(2. / 300)).epsilon(.02));
  CHECK(deviation(net.initial_weights(1, Start::he)) == Approx(std::sqrt(.02)).epsilon(.02));
  CHECK(deviation(net.initial_weights(1, Start::gaussian)) == Approx(0.5).epsilon(.02));
  CHECK(net.initial_weights(1, Start::he).segment(20000, 200).isZero(0));

  const VectorXd spread = net.initial_weights(1, Start::nguyen_widrow);
  CHECK(spread(Eigen::seqN(7, 100, 200)).norm() ==
        Approx(0.7 * std::pow(200, 0.01) / std::sqrt(3)));
  CHECK(net.initial_weights(1) == spread);
  CHECK(net.initial_weights(2) != spread);

  const Mlp<> relu({100, 200, 1}, Activation::relu);
  CHECK(deviation(relu.initial_weights()) == Approx(std::sqrt(.02)).epsilon(.02));
  CHECK(deviation(relu.initial_weights(1, Start::gaussian)) == Approx(0.05).epsilon(.02));
}

TEST_CASE("a bad shape is refused with its cause") {
  CHECK_REFUSED("at least two widths", Mlp<>(std::vector<Index>{3}));
  CHECK_REFUSED("layer 1 (from 0) has width 0", Mlp<>({3, 0, 1}));
  CHECK_REFUSED("narrow its layers", Mlp<>({3, ravine::unlimited, 1}));
  CHECK_REFUSED("each of the 2 layers", Mlp<>({3, 2, 1}, std::vector{Activation::relu}));
  const Mlp<> net({3, 2, 1});
  VectorXd two = VectorXd::Zero(2);
  CHECK_REFUSED("has 11 weights", net.predict(two, MatrixXd(4, 3)));
  CHECK_REFUSED("samples are rows", net.predict(net.initial_weights(), MatrixXd(3, 4)));
  CHECK_REFUSED("has 3 inputs", net.predict_one(net.initial_weights(), two, two));
  CHECK_REFUSED("1 outputs", net.predict_one(net.initial_weights(), Eigen::Vector3d(1, 2, 3), two));
  CHECK(net.predict(net.initial_weights(), MatrixXd(0, 3)).rows() == 0);
}

}  // namespace mlp_test
