#include <algorithm>
#include <numeric>
#include <vector>

#include <ravine/core/random.hpp>
#include <ravine/sparse/schur_solver.hpp>

#include "tests/support/test.hpp"

namespace factor_test {

using Eigen::VectorXd;
using namespace ravine::detail;

/// A row for each pair of neighbours in a cube. With `hub`, all rows also share the last column.
BlockPattern cube(int side, bool hub) {
  const int count = side * side * side;
  BlockPattern pattern;
  for (int i = 0; i < count; ++i) {
    for (int step = 1; step < count; step *= side) {
      if (i / step % side + 1 < side) {
        pattern.push({i, 1});
        pattern.push({i + step, 1});
        if (hub) {
          pattern.push({count, 1});
        }
        pattern.close(1);
      }
    }
  }
  return pattern;
}

Graph graph_of(const BlockPattern& pattern, int columns) {
  return NodeGraph(pattern, columns, {8, 1e9}).graph();
}

std::vector<int> dissected(const Graph& graph) {
  std::vector<int> order = dissection_order(graph);
  std::vector<int> all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> sorted = order;
  std::ranges::sort(sorted);
  REQUIRE(sorted == all);
  return order;
}

/// Solves (J'J + I) x = b for random values, and checks x by products with J.
VectorXd check_solution(const BlockPattern& pattern, int columns, int threads) {
  ravine::Random random(1);
  const VectorXd values = random.normal(pattern.entries() + spare_entries, 1);
  const VectorXd b = random.normal(columns, 1);
  ravine::Workspace workspace;
  SchurSolver<double> solver(pattern, {{workspace, threads}, columns, false, false, 1e9});
  CHECK_FALSE(solver.factor(values.data(), VectorXd::Constant(columns, -0.5)));
  REQUIRE(solver.factor(values.data(), VectorXd::Ones(columns)));
  VectorXd x = b;
  solver.solve_in_place(x);
  const BlockMatrix<double> jacobian{solver.plan().jacobian, values.data()};
  VectorXd rows = VectorXd::Zero(pattern.rows());
  VectorXd product = x;
  jacobian.add_product(x.data(), rows.data());
  jacobian.add_transposed_product(rows.data(), product.data(), nullptr);
  CHECK(support::relative_error(product, b) < 1e-11);
  return x;
}

TEST_CASE("The elimination tree counts the rows that plain elimination fills") {
  ravine::Random random(GENERATE(range(0U, 8U)));
  constexpr int columns = 120;
  BlockPattern pattern;
  for (auto left = 10 + random.below(100); left > 0; --left) {
    pattern.push({static_cast<int>(random.below(columns - 2)), 1 + static_cast<int>(left % 3)});
    pattern.push({static_cast<int>(random.below(columns)), 1});
    pattern.close(1);
  }
  const Graph graph = graph_of(pattern, columns);
  const EliminationTree tree(graph, dissected(graph));
  std::vector filled(graph.size(), std::vector<bool>(graph.size()));
  const std::vector<int> places = places_in(tree.order);
  std::vector<int> heights(graph.size());
  for (int j = 0; j < graph.size(); ++j) {
    for (const int other : graph.neighbours[tree.order[j]]) {
      filled[j][places[other]] = true;
    }
    for (int i = j; i < graph.size(); ++i) {
      heights[j] += filled[j][i] ? graph.weights[tree.order[i]] : 0;
      for (int k = i; filled[j][i] && k < graph.size(); ++k) {
        filled[i][k] = filled[i][k] || filled[j][k];
      }
    }
  }
  CHECK(std::equal(heights.begin(), heights.end(), tree.heights.begin()));
}

TEST_CASE("Dissection beats minimum degree on a cube, even if all rows share a parameter") {
  const bool hub = GENERATE(false, true);
  const Graph graph = graph_of(cube(12, hub), 12 * 12 * 12 + 1);
  CHECK(EliminationTree(graph, dissected(graph)).flops <
        0.9 * EliminationTree(graph, minimum_degree_order<double>(graph)).flops);
}

TEST_CASE("A cut through a coarser graph parts a cube as well as a plane does") {
  const Graph graph = graph_of(cube(9, false), 9 * 9 * 9);
  const Separator cut = separate(graph, true);
  int crossings = 0;
  for (int node = 0; node < graph.size(); ++node) {
    for (const int other : graph.neighbours[node]) {
      crossings += cut.side(node) == Separator::left && cut.side(other) == Separator::right;
    }
  }
  CHECK(crossings == 0);
  CHECK(cut.cost() <= 81.0 / (4 * 81 * 4 * 81));
}

TEST_CASE("Threads that share the branches of a factorisation do not change its bits") {
  const BlockPattern pattern = cube(10, true);
  CHECK((check_solution(pattern, 1001, 3) == check_solution(pattern, 1001, 1)));
}

TEST_CASE("A cube that fills in heavily is solved in the order of dissection", "[large]") {
  constexpr int count = 24 * 24 * 24;
  const BlockPattern pattern = cube(24, false);
  const Graph graph = graph_of(pattern, count);
  CHECK((sparing_order<double>(graph).order == dissected(graph)));
  check_solution(pattern, count, 2);
}

TEST_CASE("Large fronts are factored in part, with the same bits on threads", "[large]") {
  BlockPattern pattern;
  for (const int first : {0, 200, 400}) {
    pattern.push({first, 450});
    pattern.close(2);
  }
  CHECK((check_solution(pattern, 850, 2) == check_solution(pattern, 850, 1)));
}

}  // namespace factor_test
