#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include <ravine/sparse/graph.hpp>

namespace ravine::detail {

/// A cut of a graph into two sides that no link joins, and the nodes between them.
class Separator {
 public:
  enum Side : char { left, right, between };

  Separator(const Graph& graph, std::vector<Side> sides)
      : graph_(&graph), sides_(std::move(sides)) {
    for (int node = 0; node < graph.size(); ++node) {
      weights_[sides_[node]] += graph.weights[node];
    }
  }

  /// The best cut of a breadth-first search from `start`, which then names the node reached last.
  static Separator by_search(const Graph& graph, int& start) {
    const int count = graph.size();
    std::vector<int> order{start};
    order.reserve(count);
    std::vector<int> places(count, -1);
    std::vector<int> reach(count);   // The place of a node's last neighbour.
    std::vector<int> closed(count);  // The weight of the nodes whose last neighbour is at a place.
    places[start] = 0;
    Weights weights{0, std::reduce(graph.weights.begin(), graph.weights.end()), 0};
    std::pair best{infinity<double>, count};
    for (int place = 0, unseen = 0; place < count; ++place) {
      for (; std::ssize(order) == place; ++unseen) {
        if (places[unseen] < 0) {
          places[unseen] = place;
          order.push_back(unseen);
        }
      }
      const int node = order[place];
      for (const int other : graph.neighbours[node]) {
        if (places[other] < 0) {
          places[other] = static_cast<int>(order.size());
          order.push_back(other);
        }
        reach[node] = std::max(reach[node], places[other]);
      }
      closed[reach[node]] += graph.weights[node];
      weights[left] += closed[place];
      weights[right] -= graph.weights[node];
      weights[between] += graph.weights[node] - closed[place];
      best = std::min(best, {cost_of(weights), place});
    }
    start = order.back();
    std::vector<Side> sides(count);
    for (int node = 0; node < count; ++node) {
      sides[node] = reach[node] <= best.second   ? left
                    : places[node] > best.second ? right
                                                 : between;
    }
    return {graph, std::move(sides)};
  }

  [[nodiscard]] Side side(int node) const { return sides_[node]; }
  [[nodiscard]] int weight() const { return weights_[between]; }
  [[nodiscard]] double cost() const { return cost_of(weights_); }

  /// Shifts the cut to each side in turn, until neither helps.
  void refine() {
    std::vector<int> border;
    for (int node = 0; node < graph_->size(); ++node) {
      if (sides_[node] == between) {
        border.push_back(node);
      }
    }
    std::vector<int> gains(sides_.size());
    Side to = weights_[left] < weights_[right] ? left : right;
    for (int pass = 0, failures = 0; pass < 8 && failures < 2; ++pass, to = opposite(to)) {
      failures = shift(to, border, gains) ? 0 : failures + 1;
    }
  }

 private:
  using Weights = std::array<int, 3>;

  static Side opposite(Side side) { return side == left ? right : left; }

  /// Small for a light cut with even sides. A lopsided one is no cut at all.
  static double cost_of(const Weights& weights) {
    const double a = weights[left];
    const double b = weights[right];
    return 8 * std::min(a, b) > a + b + weights[between] ? (weights[between] + 0.1) / (a * b)
                                                         : infinity<double>;
  }

  /// One pass after Fiduccia and Mattheyses. A node that leaves the border pulls its neighbours of
  /// the other side into it. The best moves come first, even if they lose, and those after the best
  /// cut are undone. True if the cut improved.
  bool shift(Side to, std::vector<int>& border, std::vector<int>& gains) {
    const Graph& graph = *graph_;
    const Side from = opposite(to);
    std::vector<std::pair<int, Side>> undo;
    std::priority_queue<std::pair<int, int>> moves;
    const auto put = [&](int node, Side side) {
      weights_[sides_[node]] -= graph.weights[node];
      weights_[side] += graph.weights[node];
      return std::exchange(sides_[node], side);
    };
    const auto offer = [&](int node) {
      gains[node] = graph.weights[node];
      for (const int other : graph.neighbours[node]) {
        gains[node] -= sides_[other] == from ? graph.weights[other] : 0;
      }
      moves.emplace(gains[node], node);
    };
    std::ranges::for_each(border, offer);
    const double first = cost();
    const std::size_t patience = std::min<std::size_t>(3 * border.size(), 300);
    for (double best = first; !moves.empty() && undo.size() < patience;) {
      const int node = moves.top().second;
      moves.pop();
      if (sides_[node] != between) {  // Gains only rise, so a node's last offer came out first.
        continue;
      }
      undo.emplace_back(node, put(node, to));
      for (const int pulled : graph.neighbours[node]) {
        if (sides_[pulled] != from) {
          continue;
        }
        for (const int other : graph.neighbours[pulled]) {
          if (sides_[other] == between) {
            moves.emplace(gains[other] += graph.weights[pulled], other);
          }
        }
        undo.emplace_back(pulled, put(pulled, between));
        border.push_back(pulled);
        offer(pulled);
      }
      if (cost() < best) {
        best = cost();
        undo.clear();
      }
    }
    for (; !undo.empty(); undo.pop_back()) {
      put(undo.back().first, undo.back().second);
    }
    std::erase_if(border, [&](int node) { return sides_[node] != between; });
    return cost() < first;
  }

  const Graph* graph_;
  std::vector<Side> sides_;
  Weights weights_{};
};

}  // namespace ravine::detail
