// LBFGS and BFGS beside their peers. Set RAVINE_LONG_RUNS for ten million variables.

#include <memory>
#include <string>

#include <ravine/problem/gradient.hpp>
#include <ravine/solvers/bfgs.hpp>

#include "benchmarks/lbfgs/counts.hpp"
#include "benchmarks/lbfgs/own_time.hpp"
#include "benchmarks/lbfgs/race.hpp"
#include "tests/support/smooth_problems.hpp"

#ifdef RAVINE_HAS_CERES
#include <ceres/autodiff_first_order_function.h>
#include <ceres/numeric_diff_first_order_function.h>
#endif

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using race::Finish;
using race::Race;
namespace smooth = support::smooth;

VectorXd all(Index n, double value) { return VectorXd::Constant(n, value); }

Race race_on(const std::string& title, const support::SmoothCase& problem) {
  return {title, problem.start, peers::on_views(problem), problem.bounds};
}

Race valleys(const std::string& title, Index n) {
  return {title, VectorXd::LinSpaced(n, -1.2, -0.4), [](const peers::Point& x, peers::Gradient g) {
            return own_time::chained_valleys(x.data(), x.size(), g.data());
          }};
}

template <int Size>
void add_fixed_size(const Race& race) {
  race.add("ravine, fixed size", [](VectorXd& start, Finish& finish) {
    using Point = ravine::Vector<double, Size>;
    Point x = start;
    ravine::LBFGS().minimize(
        [](const Point& at, Point& g) {
          return own_time::chained_valleys(at.data(), Size, g.data());
        },
        x, finish);
  });
}

void add_unbounded() {
  const std::string topic = "LBFGS, whole solves/";
  const Race two = valleys(topic + "valley, n = 2", 2);
  const Race six = valleys(topic + "valleys, n = 6", 6);
  two.add_everyone();
  add_fixed_size<2>(two);
  six.add_everyone();
  add_fixed_size<6>(six);
  valleys(topic + "valleys, n = 60", 60).add_everyone();
  race_on(topic + "logistic, n = 150", {"", smooth::logistic(150), all(150, 0)}).add_everyone();
  for (const Index side : {30, 150}) {
    race_on(topic + "membrane, n = " + std::to_string(side * side),
            {"", smooth::membrane(side, 5), all(side * side, 0)})
        .add_everyone();
  }
}

void add_bounded() {
  const auto add = [](const std::string& name, const support::SmoothCase& problem) {
    race_on("LBFGS with bounds/" + name + ", n = " + std::to_string(problem.start.size()), problem)
        .add_everyone();
  };
  for (const Index side : {10, 100, 200}) {
    add("torsion", smooth::torsion(side));
  }
  add("obstacle", smooth::obstacle(100));
  add("boxed fit", {"", smooth::linear_fit(100), all(100, 0), {{all(100, -0.3), all(100, 0.3)}}});
  add("nonnegative fit", {"",
                          smooth::linear_fit(300),
                          all(300, 1),
                          {{all(300, 0), all(300, ravine::infinity<double>)}}});
}

void add_lasso() {
  for (const Index n : {50, 400}) {
    Race race = race_on("LBFGS with an L1 term/lasso, n = " + std::to_string(n),
                        {"", smooth::linear_fit(n), all(n, 0)});
    race.l1 = all(n, std::sqrt(n) / 20);
    race.add("ravine", [race](VectorXd& x, Finish& finish) {
      ravine::LBFGS({.l1 = race.l1, .threads = 1}).minimize(race.watched(finish), x);
    });
#ifdef RAVINE_HAS_LIBLBFGS
    race.add("libLBFGS", [race](VectorXd& x, Finish& finish) {
      peers::run_owlqn(race.watched(finish), x, race.l1[0], 20'000);
    });
#endif
  }
}

void add_dense() {
  for (const Race& race :
       {valleys("BFGS/valleys, n = 6", 6), valleys("BFGS/valleys, n = 60", 60),
        race_on("BFGS/linear fit, n = 200", {"", smooth::linear_fit(200), all(200, 0)}),
        race_on("BFGS/membrane, n = 900", {"", smooth::membrane(30, 5), all(900, 0)})}) {
    race.add("ravine", [race](VectorXd& x, Finish& finish) {
      ravine::BFGS({.threads = 1}).minimize(race.watched(finish), x);
    });
#ifdef RAVINE_HAS_CERES
    race.add("Ceres", [race](VectorXd& x, Finish& finish) {
      peers::run_ceres_with(ceres::BFGS, race.watched(finish), x, 20'000);
    });
#endif
  }
}

/// A chain of stiffening springs, without its gradient.
template <int Size>
struct Springs {
  template <class Number>
  bool operator()(const Number* x, Number* cost) const {
    *cost = x[0] * x[0];
    for (int i = 1; i < Size; ++i) {
      const Number stretch = x[i] - x[i - 1] - 1.0;
      *cost += stretch * stretch * (1.0 + stretch * stretch) + 0.01 * x[i] * x[i];
    }
    return true;
  }
};

/// The peers take their gradients from Ceres.
template <int Size>
void add_without_gradient() {
#ifdef RAVINE_HAS_CERES
  const auto add = [](const std::string& name, auto objective,
                      const std::shared_ptr<ceres::FirstOrderFunction>& theirs) {
    const Race race{"LBFGS, derived gradients/" + name + ", n = " + std::to_string(Size),
                    all(Size, 0.5), [theirs](const peers::Point& x, peers::Gradient g) {
                      double cost = 0;
                      theirs->Evaluate(x.data(), &cost, g.data());
                      return cost;
                    }};
    race.add("ravine", [objective](VectorXd& x, Finish& finish) {
      ravine::LBFGS({.threads = 1}).minimize(objective, x, finish);
    });
    race.add_peers();
  };
  using Model = Springs<Size>;
  const auto energy = [](const auto& x) {
    auto cost = x[0];
    Model{}(x.data(), &cost);
    return cost;
  };
  add("dual numbers", ravine::autodiff(energy),
      std::make_shared<ceres::AutoDiffFirstOrderFunction<Model, Size>>(new Model));
  add("differences", ravine::finite_difference(energy),
      std::make_shared<ceres::NumericDiffFirstOrderFunction<Model, ceres::CENTRAL, Size>>(
          new Model));
#endif
}

/// Residuals that are cheap beside the product J'r.
struct Saturating {
  MatrixXd a;
  VectorXd b;

  [[nodiscard]] Index residual_count() const { return a.rows(); }
  void residuals(const VectorXd& x, VectorXd& r) const { r = a * (x + x.cwiseAbs2() / 10) - b; }
  void linearize(const VectorXd& x, VectorXd& r, MatrixXd& jacobian) const {
    residuals(x, r);
    jacobian = a * (1 + x.array() / 5).matrix().asDiagonal();
  }
};

/// The peers are given J'r from the same Jacobian.
void add_least_squares(Index n) {
  const MatrixXd a = smooth::correlated(n, 0.8);
  const Saturating problem{a, a * all(n, 1) + ravine::Random().normal(2 * n, 1)};
  const Race race{"LBFGS, derived gradients/least squares, n = " + std::to_string(n), all(n, 0),
                  [problem, x = all(n, 0), r = problem.b, jacobian = a](const peers::Point& at,
                                                                        peers::Gradient g) mutable {
                    problem.linearize(x = at, r, jacobian);
                    g.noalias() = jacobian.transpose() * r;
                    return r.squaredNorm() / 2;
                  }};
  race.add("ravine", [problem](VectorXd& x, Finish& finish) {
    ravine::LBFGS({.threads = 1}).minimize(ravine::as_objective(problem), x, finish);
  });
  race.add_peers();
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  own_time::add_all();
  add_unbounded();
  add_bounded();
  add_lasso();
  add_dense();
  add_without_gradient<6>();
  add_without_gradient<48>();
  add_least_squares(12);
  add_least_squares(200);
  counts::add_all();
  benchmark::RunSpecifiedBenchmarks();
}
