// Networks with many weights or many rows. Set RAVINE_LONG_RUNS for the cases that take minutes.

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include <ravine/solvers/first_order.hpp>
#include <ravine/solvers/lbfgs.hpp>

#include "benchmarks/networks/matrix_free.hpp"
#include "benchmarks/networks/task.hpp"
#include "tests/support/heap.hpp"

#ifdef RAVINE_HAS_OPENBLAS
#include "benchmarks/networks/textbook.hpp"
#endif

namespace networks {
namespace {

using benchmark::State;
using Observer = std::function<ravine::Action(const ravine::Progress<>&)>;

/// Long runs on one thread are timed in processor time, which other programs disturb less.
double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// A network with its structure hidden, as any dense problem would come.
struct Unstructured {
  static constexpr bool uniform_scale = true;

  explicit Unstructured(ravine::Regression<> problem) : inner(std::move(problem)) {}
  [[nodiscard]] Index residual_count() const { return inner.residual_count(); }
  void residuals(const VectorXd& w, VectorXd& r) const { inner.residuals(w, r); }
  void linearize(const VectorXd& w, VectorXd& r, MatrixXd& j) const { inner.linearize(w, r, j); }

  ravine::Regression<> inner;
};

/// The start and one iteration, with the memory that they take beyond the data.
void many_rows(State& state, const Shape& shape) {
  const Task task(shape);
  for ([[maybe_unused]] auto repeat : state) {
    VectorXd w = task.start;
    const double heap = support::heap_bytes();
    const double start = processor_seconds();
    ravine::LevenbergMarquardt(plain_steps(1, 1))
        .minimize(task.problem(), w, Observer([&](const auto&) {
                    state.counters["MB"] = (support::heap_bytes() - heap) / 1e6;
                    return ravine::Action::proceed;
                  }));
    state.SetIterationTime(processor_seconds() - start);
  }
}

using Trainer = std::function<void(const ravine::Regression<>&, VectorXd&, const Observer&)>;

/// Trains 101,681 weights on 100,000 rows until near the noise level, or for a minute, and notes
/// when the training RMSE passes each mark.
void many_weights(State& state, const Trainer& train) {
  constexpr double last_mark = 1.5 * Task::noise;
  const Task task({{15, 310, 310, 1}, 100'000});
  const auto problem = task.problem();
  for ([[maybe_unused]] auto repeat : state) {
    VectorXd w = task.start;
    const double heap = support::heap_bytes();
    double resumed = processor_seconds();
    double seconds = 0;
    train(problem, w, [&](const ravine::Progress<>& progress) {
      seconds += processor_seconds() - resumed;
      state.counters["MB"] =
          std::max<double>(state.counters["MB"], (support::heap_bytes() - heap) / 1e6);
      const double cost = progress.epoch > 0 ? problem.cost(progress.x) : progress.cost;
      const double rmse = state.counters["RMSE"] =
          std::sqrt(2 * cost / static_cast<double>(task.y.size()));
      for (const double mark : {0.1, 0.03, last_mark}) {
        if (rmse <= mark) {
          state.counters.emplace(ravine::detail::join("seconds to ", mark), seconds);
        }
      }
      resumed = processor_seconds();
      return rmse <= last_mark || seconds > 60 ? ravine::Action::stop : ravine::Action::proceed;
    });
    state.SetIterationTime(seconds);
  }
}

void add_many_weights() {
  const auto enter = [](const std::string& name, auto solver) {
    add("network weights/15-310-310-1 on 100000 rows/" + name, [=](State& state) mutable {
      many_weights(state, [&](const auto& problem, VectorXd& w, const Observer& observer) {
        solver.minimize(problem, w, observer);
      });
    });
  };
  enter("ravine LevenbergMarquardt", ravine::LevenbergMarquardt({.threads = 1}));
  enter("ravine LBFGS", ravine::LBFGS({.threads = 1}));
  enter("ravine Adam", ravine::Adam({.threads = 1}));
}

}  // namespace
}  // namespace networks

int main(int argc, char** argv) {
  using namespace networks;
  for (const Shape& shape : {Shape{{15, 128, 128, 1}, 2000}, Shape{{60, 300, 1}, 2000},
                             Shape{{9, 75, 77, 79, 81, 1}, 1999}, Shape{{21, 121, 127, 4}, 500}}) {
    add("dual step of a network/" + shape.name() + "/ravine",
        [=](State& s) { time_iteration(s, shape, 1); });
#ifdef RAVINE_HAS_OPENBLAS
    add("dual step of a network/" + shape.name() + "/openblas",
        [=](State& s) { time_textbook(s, shape); });
#endif
  }
  for (const Shape& shape :
       {Shape{{9, 21, 1}, 50}, Shape{{12, 60, 1}, 200}, Shape{{30, 150, 1}, 701}}) {
    add("dual step of a dense problem/" + shape.name() + "/ravine",
        [=](State& s) { time_iteration<Unstructured>(s, shape, 1); });
#ifdef RAVINE_HAS_OPENBLAS
    add("dual step of a dense problem/" + shape.name() + "/openblas",
        [=](State& s) { time_textbook(s, shape); });
#endif
  }
  for (const Index n : {1'000, 30'000, 300'000}) {
    add_equations<Broyden>("Broyden", n);
  }
  for (const Index n : {1'000, 30'000}) {
    add_equations<Diffusion>("diffusion", n);
  }
  const bool long_runs = std::getenv("RAVINE_LONG_RUNS") != nullptr;
  for (Index rows = 100'000; rows <= (long_runs ? 10'000'000 : 1'000'000); rows *= 10) {
    const Shape shape{{8, 50, 1}, rows};
    add("network rows/" + shape.name() + "/ravine", [=](State& s) { many_rows(s, shape); });
  }
  if (long_runs) {
    add_many_weights();
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
