#include <ravine/train/train.hpp>

#include <ravine/stats/metrics.hpp>
#include <thread>

#include "tests/support/test.hpp"
#include "tests/support/uci.hpp"

namespace train_test {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Action;
using ravine::Index;
using ravine::ModelTask;
using ravine::rmse;
using ravine::train;
using ravine::TrainMethod;
using ravine::TrainOptions;
using ravine::TrainProgress;

/// A smooth function of two inputs, with noise of deviation 0.1.
struct Wave {
  MatrixXd x;
  MatrixXd y;

  Wave(Index rows, std::uint64_t seed) {
    ravine::Random random(seed);
    x = random.normal(rows, 2);
    y = x.col(0).array().sin() + x.col(1).array().tanh() + 0.1 * random.normal(rows, 1).array();
  }
};

TEST_CASE("train copes with raw units", "[large]") {
  const VectorXd i = VectorXd::LinSpaced(100, 0, 99);
  const VectorXd x = 1000 + 10 * i.array();
  const VectorXd y = 1e-4 * (i.array() / 16).sin();
  const double deviation = rmse(y, VectorXd::Constant(100, y.mean()));
  CHECK(rmse(train(x, y).predict(x), y) < 0.005 * deviation);
}

TEST_CASE("each method comes close to the noise, with error bars that cover 95%") {
  const TrainMethod method =
      GENERATE(TrainMethod::levenberg_marquardt, TrainMethod::lbfgs, TrainMethod::mini_batch);
  CAPTURE(describe(method));
  const Wave data(400, 1);
  const Wave test(2000, 2);
  const auto model = train(data.x, data.y, {.hidden = {8}, .method = method, .restarts = 3});
  const auto [values, deviations] = model.predict_with_errors(test.x);
  const auto covered = ((values - test.y).array().abs() < 1.96 * deviations.array()).count();
  CHECK(model.report().method == method);
  CHECK(rmse(values, test.y) < 0.125);
  CHECK(covered / 2000.0 == Approx(0.95).margin(0.03));
  CHECK(model.predict_with_errors(Eigen::RowVector2d(12, -12)).deviations(0) > deviations.mean());
}

TEST_CASE("error bars cover 95% however few the rows", "[large]") {
  const Index rows = GENERATE(3, 6, 10, 16, 28);
  constexpr int trials = 40;
  const Wave test(200, 0);
  double coverage = 0;
  for (int trial = 1; trial <= trials; ++trial) {
    const Wave data(rows, trial);
    const auto [values, deviations] =
        train(data.x, data.y, {.hidden = {4}}).predict_with_errors(test.x);
    coverage += ((values - test.y).array().abs() < 1.96 * deviations.array()).cast<double>().mean();
  }
  CAPTURE(rows);
  CHECK(coverage / trials > 0.91);
  CHECK(coverage / trials < (rows < 10 ? 1 : 0.99));
}

TEST_CASE("patience is cut short only once the training loss has levelled off too") {
  const auto iterations = [](double training_factor) {
    ravine::detail::EarlyStopping<double> stopping({.patience = 20, .level_patience = 8});
    for (double loss = 1; !stopping.exhausted(); loss *= training_factor) {
      stopping.record(VectorXd::Zero(1), loss, 0.5);
    }
    return stopping.iterations();
  };
  CHECK(iterations(0.999) == 1 + 8);
  CHECK(iterations(0.99) == 1 + 20);
}

TEST_CASE("the last weights within the slack of the lowest validation loss are the best") {
  ravine::detail::EarlyStopping<double> stopping({.slack = 0.01});
  for (const double loss : {2.0, 1.0, 1.5, 1.008, 1.016}) {
    stopping.record(VectorXd::Constant(1, loss), 0, loss);
  }
  CHECK(stopping.best_weights[0] == 1.008);
}

TEST_CASE("train works in float") {
  const Wave data(300, 1);
  const ravine::Model<float> model =
      train(data.x.cast<float>(), data.y, {.hidden = {8}, .restarts = 1});
  CHECK(rmse(model.predict(data.x), data.y) < 0.12);
}

TEST_CASE("a target of pure noise is predicted by little more than its mean") {
  ravine::Random random(GENERATE(1, 2));
  const MatrixXd y = random.normal(150, 1);
  const MatrixXd y_new = random.normal(1000, 1);
  const auto model = train(random.normal(150, 6), y, {.hidden = {12}});
  CHECK(rmse(model.predict(random.normal(1000, 6)), y_new) <
        1.04 * rmse(MatrixXd::Constant(1000, 1, y.mean()), y_new));
}

TEST_CASE("for a linear model the decay is at the maximum of the evidence") {
  // With orthogonal columns of length sqrt(n) the trace is exact, and all has a closed form.
  constexpr Index n = 64;
  constexpr Index inputs = 5;
  MatrixXd x(n, inputs);
  for (Index i = 0; i < x.size(); ++i) {
    x(i) = (i % n >> i / n & 1) == 1 ? 1 : -1;
  }
  MatrixXd y = x.rowwise().sum() / 2 + ravine::Random(1).normal(n, 1);
  y = ravine::Standardizer<>::fit(y).apply(y);
  const auto model = train(x, y, {.hidden = {}, .validation_fraction = 0, .restarts = 1});
  const ravine::RestartReport& report = model.report().restarts[0];
  const VectorXd w = x.transpose() * y / (n + report.decay);
  const double gamma = (inputs + 1) * n / (n + report.decay);
  CHECK(support::relative_error(model.predict(x), x * w) < 2e-3);
  CHECK(report.effective_parameters == Approx(gamma).epsilon(2e-3));
  CHECK(report.decay ==
        Approx(gamma / w.squaredNorm() * (x * w - y).squaredNorm() / (n - gamma)).epsilon(0.01));
}

TEST_CASE("Bayesian regularisation works with more weights than rows, and no validation") {
  const Wave data(50, 1);
  const Wave test(500, 2);
  const auto model =
      train(data.x, data.y,
            {.hidden = {60}, .validation_fraction = 0, .restarts = 1, .max_iterations = 40});
  CHECK(model.report().restarts[0].effective_parameters < 35);
  CHECK(rmse(model.predict(test.x), test.y) < 0.25);
}

TEST_CASE("the weights restored are those with the lowest validation loss") {
  const Wave data(60, 1);
  const auto model = train(data.x, data.y, {.hidden = {20}, .weight_decay = 0, .restarts = 1});
  const ravine::RestartReport& report = model.report().restarts[0];
  const double lowest =
      *std::min_element(report.validation_loss.begin(), report.validation_loss.end());
  REQUIRE(lowest < report.validation_loss.back());
  const double unit = model.parts().output_scaling.scale[0];
  const double mean_square = 0.8 * report.training_loss[report.best_iteration - 1] + 0.2 * lowest;
  CHECK(rmse(model.predict(data.x), data.y) == Approx(unit * std::sqrt(mean_square)));
}

TEST_CASE("constant inputs have no effect, and constant targets are exact") {
  const Wave data(80, 1);
  MatrixXd x(80, 3);
  MatrixXd y(80, 2);
  x << data.x, VectorXd::Constant(80, 1e20);
  y << data.y, VectorXd::Constant(80, 3e-9);
  const auto model = train(x, y, {.hidden = {4}, .restarts = 2});
  const MatrixXd predicted = model.predict(x);
  CHECK(rmse(predicted.col(0), data.y) < 0.15);
  CHECK(predicted.col(1) == y.col(1));
  x.col(2).setZero();
  CHECK(model.predict(x) == predicted);
  CHECK(train(data.x, y.col(1), {.hidden = {4}}).predict(data.x) == y.col(1));
  CHECK(train(x.col(2), data.y, {.hidden = {4}}).predict(x.col(2))(0) ==
        Approx(data.y.mean()).margin(0.05));
}

TEST_CASE("a handful of rows is enough") {
  const Eigen::Matrix<double, 4, 2> x{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const Eigen::Vector4d exclusive_or(0, 1, 1, 0);
  CHECK(rmse(train(x, exclusive_or).predict(x), exclusive_or) < 0.1);
  CHECK(train(x, exclusive_or, {.task = ModelTask::classification}).predict(x) == exclusive_or);
}

TEST_CASE("a classifier answers in the user's class values") {
  const TrainMethod method = GENERATE(TrainMethod::automatic, TrainMethod::mini_batch);
  const auto classes = [](const MatrixXd& x) -> Eigen::VectorXi {
    return x.rowwise().norm().unaryExpr([](double r) { return r < 0.8 ? 7 : r < 1.5 ? -1 : 30; });
  };
  const MatrixXd x = Wave(400, 1).x;
  const MatrixXd x_new = Wave(500, 2).x;
  const auto model =
      train(x, classes(x),
            {.hidden = {10}, .task = ModelTask::classification, .method = method, .restarts = 2});
  CHECK(model.parts().classes == Eigen::Vector3d(-1, 7, 30));
  CHECK((model.predict(x_new).array() == classes(x_new).cast<double>().array()).count() > 460);
  CHECK(model.probabilities(x_new).rowwise().sum().isOnes(1e-12));
}

TEST_CASE("the seed alone decides the model, and the callback stays on the caller's thread") {
  const Wave data(300, 1);
  const auto weights = [&, caller = std::this_thread::get_id()](std::uint64_t seed, int threads) {
    bool elsewhere = false;
    const auto model = train(
        data.x, data.y, {.hidden = {6}, .max_iterations = 8, .seed = seed, .threads = threads},
        [&](const TrainProgress&) { elsewhere |= std::this_thread::get_id() != caller; });
    CHECK(!elsewhere);
    return model.parts().members;
  };
  CHECK(weights(1, 1) == weights(1, 4));
  CHECK(weights(1, 1) != weights(2, 1));
}

TEST_CASE("an interrupted run gives the best model so far") {
  const Wave data(200, 1);
  const Index restart = GENERATE(0, 2);
  const auto model =
      train(data.x, data.y, {.hidden = {6}, .threads = 1}, [&](const TrainProgress& progress) {
        return progress.restart == restart && progress.iteration == 6 ? Action::stop
                                                                      : Action::proceed;
      });
  CHECK(model.report().interrupted);
  CHECK(std::ssize(model.parts().members) == std::max<Index>(restart, 1));
  CHECK(rmse(model.predict(data.x), data.y) < 0.2);
  CHECK(train(data.x, data.y, {.max_seconds = 0}).report().interrupted);
}

TEST_CASE("without averaging the restart with the lowest validation loss is kept") {
  const Wave data(100, 1);
  const auto model = train(data.x, data.y, {.hidden = {3}, .average = false});
  const auto& restarts = model.report().restarts;
  const auto loss = [](const ravine::RestartReport& r) {
    return r.validation_loss[r.best_iteration - 1];
  };
  CHECK(model.parts().members.size() == 1);
  CHECK(std::min_element(restarts.begin(), restarts.end(), [&](auto& a, auto& b) {
          return loss(a) < loss(b);
        })->kept);
}

TEST_CASE("the method follows the size of the problem") {
  const auto method = [](Index rows, Index weights, ModelTask task = ModelTask::regression) {
    return ravine::detail::TrainPlan({.task = task}, rows, 1, weights).method;
  };
  CHECK(method(10'000, 500) == TrainMethod::levenberg_marquardt);
  CHECK(method(1000, 50'000) == TrainMethod::levenberg_marquardt);
  CHECK(method(8000, 50'000) == TrainMethod::lbfgs);
  CHECK(method(1000, 500, ModelTask::classification) == TrainMethod::lbfgs);
  CHECK(method(1'000'000, 5000) == TrainMethod::mini_batch);
}

TEST_CASE("five folds of a fifth hold out every row once, and each its share of every class") {
  const Eigen::VectorXi classes =
      Eigen::VectorXi::NullaryExpr(100, [](Index i) { return i % 20 == 0 ? 1 : 0; });
  const ravine::detail::Folds folds(classes, 0.2, 3);
  Eigen::VectorXi times = Eigen::VectorXi::Zero(100);
  for (Index fold = 0; fold < 5; ++fold) {
    const std::vector<Index> rows = folds.split(fold).held_out;
    times(rows).array() += 1;
    CHECK(classes(rows).sum() == 1);
  }
  CHECK(times.isOnes());
}

TEST_CASE("bad input to train is refused") {
  Wave data(30, 1);
  const TrainOptions classify{.task = ModelTask::classification};
  CHECK_REFUSED("Y has 29", train(data.x, data.y.topRows(29)));
  CHECK_REFUSED("at least 2 samples", train(data.x.topRows(0), data.y.topRows(0)));
  CHECK_REFUSED("width 0", train(data.x, data.y, {.hidden = {0}}));
  CHECK_REFUSED("restarts is 0", train(data.x, data.y, {.restarts = 0}));
  CHECK_REFUSED("fewer than 2", train(data.x, data.y, {.validation_fraction = 0.01}));
  CHECK_REFUSED("too many for classes", train(data.x, data.y, classify));
  CHECK_REFUSED("one class only", train(data.x, 0 * data.y, classify));
  data.x(7, 1) = NAN;
  CHECK_REFUSED("X holds nan at row 7, column 1", train(data.x, data.y));
}

TEST_CASE("the defaults do not overfit the wine table", "[data][large]") {
  if (const auto data = support::data_dir()) {
    const support::UciSplit split = support::uci_splits(*data / "uci/wine-quality-red").at(0);
    const auto error = [&](const std::vector<Index>& hidden) {
      const auto model = train(split.inputs, split.targets, {.hidden = hidden, .restarts = 2});
      return rmse(model.predict(split.test_inputs), split.test_targets);
    };
    CHECK(error(TrainOptions().hidden) < error({}));
  }
}

}  // namespace train_test
