#pragma once

#include <span>
#include <vector>

#include <ravine/sparse/lists.hpp>

namespace ravine::detail {

/// The pattern of a symmetric matrix. A node stands for some rows and the same columns, and is
/// among its own neighbours.
struct Graph {
  Lists<int> neighbours;
  std::vector<int> weights;  ///< The rows of each node.

  [[nodiscard]] int size() const { return neighbours.size(); }
  [[nodiscard]] double links() const { return static_cast<double>(neighbours.items().size()); }
  [[nodiscard]] int degree(int node) const { return static_cast<int>(neighbours[node].size()); }

  /// The graph among these nodes, which are numbered by their place in the list.
  [[nodiscard]] Graph among(std::span<const int> nodes) const {
    std::vector<int> number(weights.size(), -1);
    Graph part;
    part.weights.reserve(nodes.size());
    Index most = 0;
    for (const int node : nodes) {
      number[node] = static_cast<int>(part.weights.size());
      part.weights.push_back(weights[node]);
      most += degree(node);
    }
    part.neighbours.reserve(std::ssize(nodes), most);
    for (const int node : nodes) {
      for (const int other : neighbours[node]) {
        if (number[other] >= 0) {
          part.neighbours.push(number[other]);
        }
      }
      part.neighbours.close();
    }
    return part;
  }
};

/// For each item of a permutation, its place in it.
inline std::vector<int> places_in(std::span<const int> order) {
  std::vector<int> places(order.size());
  for (int place = 0; const int item : order) {
    places[item] = place++;
  }
  return places;
}

}  // namespace ravine::detail
