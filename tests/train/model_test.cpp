#include <ravine/train/model.hpp>

#include "tests/support/test.hpp"
#include "tests/train/random_model.hpp"

namespace model_test {

using Eigen::MatrixXd;
using Eigen::Vector2d;
using Eigen::VectorXd;

TEST_CASE("a model set layer by layer computes what its source did") {
  ravine::Random random(1);
  const MatrixXd w1 = random.normal(3, 2);
  const VectorXd b1 = random.normal(3, 1);
  const MatrixXd w2 = random.normal(1, 3);
  ravine::Model<double> model(ravine::Mlp<double>({2, 3, 1}));
  model.set_layer(0, w1, b1.transpose());
  model.set_layer(1, w2, VectorXd::Constant(1, 0.5));
  model.set_input_scaling({Vector2d(1, 2), Vector2d(4, -5)});
  model.set_output_scaling({VectorXd::Constant(1, 100), VectorXd::Constant(1, 7)});
  const VectorXd hidden = (w1 * Vector2d((3.0 - 1) / 4, (9.0 - 2) / -5) + b1).array().tanh();
  CHECK(model.predict(Eigen::RowVector2d(3, 9))(0) ==
        Approx(100 + 7 * ((w2 * hidden)(0) + 0.5)).epsilon(1e-14));
  CHECK(std::isnan(model.predict(Eigen::RowVector2d(3, NAN))(0)));
  CHECK(model.predict(MatrixXd(0, 2)).rows() == 0);

  CHECK_REFUSED("needs outputs x inputs, 3 x 2", model.set_layer(0, w1.transpose(), b1));
  CHECK_REFUSED("no layer 2", model.set_layer(2, w1, b1));
  CHECK_REFUSED("biases has 3 entries", model.set_layer(1, w2, b1));
  CHECK_REFUSED("scale of 0", model.set_input_scaling({Vector2d(1, 2), Vector2d(0, 1)}));
  CHECK_REFUSED("X has 1 columns", model.predict(Vector2d(3, 9)));
  CHECK_REFUSED("only a classifier", model.probabilities(w1));
}

TEST_CASE("a model gives the mean and the spread of its networks, for few rows and for many") {
  const auto model = support::random_model(ravine::ModelTask::regression, 1);
  const ravine::ModelParts<double>& parts = model.parts();
  const MatrixXd x = ravine::Random(2).normal(GENERATE(1, 4, 5, 300), 3);
  const auto alone = [&](int member) {
    return parts.output_scaling.invert(
        parts.net.predict(parts.members[member], parts.input_scaling.apply(x)));
  };
  const MatrixXd noise = parts.noise.transpose().replicate(x.rows(), 1);
  const MatrixXd variances = ((alone(0) - alone(1)) / 2).cwiseAbs2() + noise.cwiseAbs2();
  const auto [values, deviations] = model.predict_with_errors(x);
  CHECK(support::relative_error(values, (alone(0) + alone(1)) / 2) < 1e-13);
  CHECK(support::relative_error(deviations, variances.cwiseSqrt()) < 1e-13);
  CHECK(model.predict(x, 3) == values);
}

}  // namespace model_test
