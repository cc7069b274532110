#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <ravine/sparse/graph.hpp>

namespace ravine::detail {

/// Lists a forest so that each subtree is a run that ends in its root, and begins with its largest
/// subtree. Parents come after their children in `parents`, whose size stands for none.
inline std::vector<int> postorder(const std::vector<int>& parents) {
  const auto count = static_cast<int>(parents.size());
  std::vector<int> sizes(count + 1, 1);
  std::vector<int> largest(count + 1, -1);
  for (int i = 0; i < count; ++i) {
    sizes[parents[i]] += sizes[i];
    int& child = largest[parents[i]];
    child = child < 0 || sizes[i] > sizes[child] ? i : child;
  }
  std::vector<int> order(count);
  std::vector<int> begins(count + 1);
  std::vector<int> ends(count + 1, count);  // Of the room that is left for a node's children.
  for (int i = count - 1; i >= 0; --i) {
    begins[i] = largest[parents[i]] == i ? begins[parents[i]] : ends[parents[i]] -= sizes[i];
    ends[i] = begins[i] + sizes[i] - 1;
    order[ends[i]] = i;
  }
  return order;
}

/// The shape of the Cholesky factor for one order of elimination, found in time by the graph's size
/// and not by the factor's. Nodes are counted by their place in the order.
struct EliminationTree {
  std::vector<int> order;
  std::vector<int> parents;  ///< The first later node that a node's columns reach.
  std::vector<int> heights;  ///< The rows in a node's columns, its own included.
  double flops = 0;

  EliminationTree(const Graph& graph, std::vector<int> nodes) : order(std::move(nodes)) {
    const std::vector<int> places = places_in(order);
    find_parents(graph, places);
    count_rows(graph, places);
  }

 private:
  /// Liu (1986): a node adopts the trees that hold its earlier neighbours.
  void find_parents(const Graph& graph, const std::vector<int>& places) {
    const int none = graph.size();
    parents.assign(none, none);
    std::vector<int> ancestors(none, none);
    for (int i = 0; i < none; ++i) {
      for (const int other : graph.neighbours[order[i]]) {
        for (int j = places[other]; j < i; j = std::exchange(ancestors[j], i)) {
          parents[j] = std::min(parents[j], i);
        }
      }
    }
  }

  /// Row i has entries on the paths from its neighbours up to i. So it is counted at each of them,
  /// taken off where two paths meet and above i, and summed up the tree (Gilbert, Ng and Peyton
  /// 1994).
  void count_rows(const Graph& graph, const std::vector<int>& places) {
    const int none = graph.size();
    heights.assign(none + 1, 0);
    std::vector<int> last_met(none, -1);
    std::vector<int> open(none + 1);  // Leads to a node's lowest ancestor that is not yet done.
    std::iota(open.begin(), open.end(), 0);
    for (const int j : postorder(parents)) {
      for (const int other : graph.neighbours[order[j]]) {
        if (places[other] < j) {
          continue;
        }
        heights[j] += graph.weights[other];
        if (int meeting = std::exchange(last_met[other], j); meeting >= 0) {
          while (open[meeting] != meeting) {
            meeting = open[meeting] = open[open[meeting]];
          }
          heights[meeting] -= graph.weights[other];
        }
      }
      const int weight = graph.weights[order[j]];
      heights[parents[j]] += heights[j] - weight;
      open[j] = parents[j];
      flops += 1.0 * weight * heights[j] * heights[j];
    }
  }
};

}  // namespace ravine::detail
