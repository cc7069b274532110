#pragma once

#include <algorithm>
#include <vector>

#include <ravine/sparse/elimination_tree.hpp>

namespace ravine::detail {

/// Groups of nodes whose columns of the factor are kept as one dense panel, in postorder.
///
/// A node joins its parent if their columns have the same rows, or if the zeros that this stores
/// cost less than a panel of its own would.
class Supernodes {
 public:
  Lists<int> nodes;
  std::vector<int> parents;  ///< The number of groups stands for none.
  std::vector<int> below;    ///< The rows of a panel beyond its own.

  Supernodes(const Graph& graph, const EliminationTree& tree) {
    const int count = graph.size();
    const std::vector<bool> joins = join(graph, tree);
    std::vector<int> tops;
    std::vector<int> groups(count + 1);
    for (int i = 0; i <= count; ++i) {
      if (i == count || !joins[i]) {
        groups[i] = static_cast<int>(tops.size());
        tops.push_back(i);
      }
    }
    tops.pop_back();
    for (int i = count - 1; i >= 0; --i) {
      groups[i] = joins[i] ? groups[tree.parents[i]] : groups[i];
    }
    std::vector<int> above(tops.size());
    std::ranges::transform(tops, above.begin(), [&](int i) { return groups[tree.parents[i]]; });
    const std::vector<int> order = postorder(above);
    std::vector<int> places = places_in(order);
    places.push_back(static_cast<int>(order.size()));
    for (const int group : order) {
      parents.push_back(places[above[group]]);
      below.push_back(tree.heights[tops[group]] - graph.weights[tree.order[tops[group]]]);
    }
    nodes = Lists<int>::collect(static_cast<int>(order.size()), [&](auto put) {
      for (int i = 0; i < count; ++i) {
        put(places[groups[i]], tree.order[i]);
      }
    });
  }

 private:
  /// Costs are in entries of the factor, each of which is written once and read by every solve.
  struct Group {
    double columns, below;
    double waste = 0;  ///< The cost of its zeros.

    /// Takes in a child, if that pays. All its zeros count against the one panel saved, which is
    /// where a long chain costs least for each column.
    bool absorb(const Group& child) {
      constexpr double flop = 0.03, panel = 100, passed_entry = 0.4;
      const double new_rows = columns + below - child.below;
      const double added =
          child.columns * new_rows * (1 + flop * (2 * child.below + child.columns + new_rows));
      const double total = waste + child.waste + added;
      if (added > 0 && total > panel + passed_entry * child.below * child.below) {
        return false;
      }
      columns += child.columns;
      waste = total;
      return true;
    }
  };

  /// For each node, whether it joins its parent.
  static std::vector<bool> join(const Graph& graph, const EliminationTree& tree) {
    const auto children = Lists<int>::collect(graph.size() + 1, [&](auto put) {
      for (int i = 0; i < graph.size(); ++i) {
        put(tree.parents[i], i);
      }
    });
    std::vector<bool> joins(graph.size());
    std::vector<Group> groups(graph.size());
    for (int i = 0; i < graph.size(); ++i) {
      const double weight = graph.weights[tree.order[i]];
      groups[i] = {weight, tree.heights[i] - weight};
      if (children[i].empty()) {
        continue;
      }
      const int tallest = std::ranges::max(children[i], {}, [&](int j) { return groups[j].below; });
      joins[tallest] = groups[i].absorb(groups[tallest]);
      for (const int child : children[i]) {
        joins[child] = joins[child] || groups[i].absorb(groups[child]);
      }
    }
    return joins;
  }
};

}  // namespace ravine::detail
