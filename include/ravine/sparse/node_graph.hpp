#pragma once

#include <algorithm>
#include <vector>

#include <ravine/core/require.hpp>
#include <ravine/sparse/block_pattern.hpp>
#include <ravine/sparse/graph.hpp>

namespace ravine::detail {

/// Refuses a problem as soon as its factor is known to be too large.
struct FactorBudget {
  double bytes_per_entry;
  double memory_limit;

  void require_room(double entries) const {
    require(entries * bytes_per_entry <= memory_limit, "the sparse factor needs at least ",
            entries * bytes_per_entry / 1e9, " GB of memory, but memory_limit is ",
            memory_limit / 1e9, " GB; raise it, or split the residuals that join many parameters");
  }
};

/// Which parameters meet in J'J. A node is a run of parameters that no cell of J parts, so the
/// analysis takes time by the blocks and not by the entries.
class NodeGraph {
 public:
  NodeGraph(const BlockPattern& jacobian, int parameters, const FactorBudget& budget)
      : budget_(budget) {
    find_nodes(jacobian, parameters);
    Lists<int> members;
    for (int group = 0; group < jacobian.size(); ++group) {
      for (const Range cell : jacobian.cells(group)) {
        for_each_node(cell, [&](int node) { members.push(node); });
      }
      members.close();
      const double width = std::min(jacobian[group].width, parameters);
      budget.require_room(width * width / 2);
    }
    const auto groups = Lists<int>::collect(size(), [&](auto put) {
      for (int group = 0; group < members.size(); ++group) {
        for (const int node : members[group]) {
          put(node, group);
        }
      }
    });
    graph_ = link([&](int node, auto meet) {
      for (const int group : groups[node]) {
        std::ranges::for_each(members[group], meet);
      }
    });
  }

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] Range operator[](int node) const { return nodes_[node]; }

  [[nodiscard]] const Graph& graph() const { return graph_; }

  template <std::invocable<int> Visit>
  void for_each_node(Range cell, Visit visit) const {
    for (int node = node_of_[cell.first]; node <= node_of_[cell.first + cell.size - 1]; ++node) {
      visit(node);
    }
  }

  /// Nodes that share no residual with each other, and of which none has a neighbour that is
  /// cheaper to eliminate. A minimum-degree ordering would begin with these too.
  [[nodiscard]] std::vector<bool> independent_nodes() const {
    std::vector<int> reach(nodes_.size());
    for (int node = 0; node < size(); ++node) {
      for (const int other : graph_.neighbours[node]) {
        reach[node] += nodes_[other].size;
      }
    }
    std::vector<bool> chosen(nodes_.size());
    for (int node = 0; node < size(); ++node) {
      chosen[node] = std::ranges::none_of(graph_.neighbours[node], [&](int other) {
        return chosen[other] || reach[other] < reach[node];
      });
    }
    return chosen;
  }

  /// The graph once some independent nodes are eliminated. Those keep their neighbours.
  [[nodiscard]] Graph without(const std::vector<bool>& eliminated) const {
    return link([&](int node, auto meet) {
      for (const int other : graph_.neighbours[node]) {
        if (!eliminated[other]) {
          meet(other);
          continue;
        }
        for (const int beyond : graph_.neighbours[other]) {
          meet(beyond == other ? node : beyond);
        }
      }
    });
  }

 private:
  static constexpr int largest_node = 32;

  void find_nodes(const BlockPattern& jacobian, int parameters) {
    std::vector<char> cut(static_cast<std::size_t>(parameters) + 1);
    for (int group = 0; group < jacobian.size(); ++group) {
      for (const Range cell : jacobian.cells(group)) {
        cut[cell.first] = cut[cell.first + cell.size] = 1;
      }
    }
    node_of_.resize(parameters);
    for (int j = 0; j < parameters; ++j) {
      if (j == 0 || cut[j] != 0 || nodes_.back().size == largest_node) {
        nodes_.push_back({j, 0});
      }
      ++nodes_.back().size;
      node_of_[j] = size() - 1;
    }
  }

  /// Lists for each node itself and, once each, the nodes that `visit(node, meet)` passes to
  /// `meet`.
  template <Object Visit>
  [[nodiscard]] Graph link(Visit visit) const {
    Graph graph;
    std::vector<int> last_met(nodes_.size(), -1);
    Index entries = 0;
    for (int node = 0; node < size(); ++node) {
      const auto meet = [&](int other) {
        if (last_met[other] != node) {
          last_met[other] = node;
          graph.neighbours.push(other);
          entries += Index{nodes_[node].size} * nodes_[other].size;
        }
      };
      meet(node);
      visit(node, meet);
      graph.neighbours.close();
      require(std::ssize(graph.neighbours.items()) <= largest_sparse_size / 2, "J'J has more than ",
              largest_sparse_size / 2, " blocks; split the residuals that join many parameters");
      graph.weights.push_back(nodes_[node].size);
      budget_.require_room(static_cast<double>(entries) / 2);
    }
    return graph;
  }

  FactorBudget budget_;
  std::vector<Range> nodes_;
  std::vector<int> node_of_;
  Graph graph_;
};

}  // namespace ravine::detail
