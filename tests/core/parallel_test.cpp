#include <ravine/core/parallel.hpp>

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/support/test.hpp"

namespace parallel_test {

using ravine::Index;
using namespace ravine::detail;

TEST_CASE("a parallel loop runs each task once, at any worker count") {
  const int workers = GENERATE(1, 2, 5);
  std::vector<int> runs(1000);
  parallel_for(workers, 1000, [&](Index task, int worker) { runs[task] += worker < workers; });
  CHECK(runs == std::vector<int>(1000, 1));
}

TEST_CASE("a reduction folds in task order, each fold seeing its own task's work") {
  const int workers = GENERATE(1, 2, 5);
  std::vector<Index> scratch(workers);
  std::vector<Index> folded;
  parallel_reduce(
      workers, 200, [&](Index task, int worker) { scratch[worker] = task; },
      [&](Index, int worker) { folded.push_back(scratch[worker]); });
  std::vector<Index> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(folded == expected);
}

TEST_CASE("loops from several threads, one straight after another, keep to their own workers") {
  std::atomic<int> faults = 0;
  const auto run_loops = [&](int workers) {
    for (int loop = 0; loop < 300; ++loop) {
      std::vector<int> runs(workers);
      parallel_for(workers, 7, [&](Index, int worker) { ++runs.at(worker); });
      faults += std::accumulate(runs.begin(), runs.end(), 0) != 7;
    }
  };
  std::thread other(run_loops, 5);
  run_loops(2);
  other.join();
  CHECK(faults == 0);
}

TEST_CASE("an exception in a task reaches the caller") {
  const auto fail = [](Index task, int) { require(task != 37, "task 37"); };
  CHECK_REFUSED("task 37", parallel_for(3, 100, fail));
  CHECK_REFUSED("task 37", parallel_reduce(3, 100, fail, [](Index, int) {}));
}

TEST_CASE("small jobs and nested loops get one worker") {
  CHECK(worker_count(4, 100, 1e3) == 1);
  CHECK(worker_count(4, 100, 1e9) == 4);
  CHECK(worker_count(4, 3, 1e9) == 3);
  std::vector<int> inner(8);
  parallel_for(2, 8, [&](Index task, int) { inner[task] = worker_count(4, 100, 1e9); });
  CHECK(inner == std::vector<int>(8, 1));
}

}  // namespace parallel_test
