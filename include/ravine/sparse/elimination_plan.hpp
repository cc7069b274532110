#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <ravine/sparse/multifrontal.hpp>
#include <ravine/sparse/node_graph.hpp>
#include <ravine/sparse/ordering.hpp>

namespace ravine::detail {

/// All that follows from the pattern of J alone.
///
/// The parameters get new positions, in the order of their elimination. First come the independent
/// nodes, which a Schur complement takes out, and then the kept ones, in an order that spares the
/// factor. Every pattern here counts its columns by position, and has one node in each cell.
template <Real Scalar>
class EliminationPlan {
 public:
  std::vector<int> parameters;  ///< The parameter at each position.
  BlockPattern jacobian;
  /// A group for each node: its columns of the matrix to be factored, from its diagonal block,
  /// which is the first cell, down. `reduced` has the kept nodes.
  BlockPattern independent, reduced;
  FrontTree fronts;

  EliminationPlan(const BlockPattern& given, int count, double memory_limit) {
    const FactorBudget budget{sizeof(Scalar), memory_limit};
    const NodeGraph nodes(given, count, budget);
    const std::vector<bool> eliminated = worth_eliminating(nodes, count);
    std::vector<int> order;
    std::vector<int> kept;
    for (int node = 0; node < nodes.size(); ++node) {
      (eliminated[node] ? order : kept).push_back(node);
    }
    const std::size_t split = order.size();
    const Graph filled = split > 0 ? nodes.without(eliminated) : Graph{};
    const Graph among_kept = split > 0 ? filled.among(kept) : Graph{};
    const Graph& whole = split > 0 ? filled : nodes.graph();
    const Graph& rest = split > 0 ? among_kept : whole;

    const Supernodes supernodes(rest, sparing_order<Scalar>(rest));
    for (const int node : supernodes.nodes.items()) {
      order.push_back(kept[node]);
    }
    const std::vector<Range> placed = place(nodes, order);
    jacobian.reserve_like(given);
    for (int group = 0; group < given.size(); ++group) {
      for (const Range cell : given.cells(group)) {
        nodes.for_each_node(cell, [&](int node) { jacobian.push(placed[node]); });
      }
      jacobian.close(given[group].rows);
    }
    independent = columns_of(std::span(order).first(split), whole, placed);
    reduced = columns_of(std::span(order).subspan(split), whole, placed);
    fronts = FrontTree(supernodes, reduced);
    budget.require_room(static_cast<double>(independent.entries() + reduced.entries()) +
                        Multifrontal<Scalar>::entries(fronts));
    fronts.place_entries(reduced, count);
  }

 private:
  /// The independent nodes if they hold most of the parameters, and otherwise none.
  static std::vector<bool> worth_eliminating(const NodeGraph& nodes, int count) {
    const std::vector<bool> chosen = nodes.independent_nodes();
    int covered = 0;
    for (int node = 0; node < nodes.size(); ++node) {
      covered += chosen[node] ? nodes[node].size : 0;
    }
    return covered > count / 2 ? chosen : std::vector<bool>(chosen.size());
  }

  /// Gives out the positions, and returns those of each node.
  std::vector<Range> place(const NodeGraph& nodes, const std::vector<int>& order) {
    std::vector<Range> placed(order.size());
    for (const int node : order) {
      placed[node] = {static_cast<int>(parameters.size()), nodes[node].size};
      for (int j = 0; j < nodes[node].size; ++j) {
        parameters.push_back(nodes[node].first + j);
      }
    }
    return placed;
  }

  static BlockPattern columns_of(std::span<const int> nodes, const Graph& graph,
                                 const std::vector<Range>& placed) {
    BlockPattern pattern;
    std::vector<Range> cells;
    for (const int node : nodes) {
      cells.clear();
      for (const int other : graph.neighbours[node]) {
        if (placed[other].first >= placed[node].first) {
          cells.push_back(placed[other]);
        }
      }
      std::ranges::sort(cells, {}, &Range::first);
      for (const Range cell : cells) {
        pattern.push(cell);
      }
      pattern.close(placed[node].size);
    }
    return pattern;
  }
};

}  // namespace ravine::detail
