#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <ravine/sparse/separator.hpp>

// Nested dissection (George 1973): a light separator goes last, and each side is ordered likewise.

namespace ravine::detail {

/// Joins up to four neighbours, and writes each node's number in the smaller graph.
inline Graph coarsen(const Graph& graph, std::vector<int>& numbers) {
  numbers.assign(graph.size(), -1);
  Lists<int> members;
  for (int node = 0; node < graph.size(); ++node) {
    if (numbers[node] >= 0) {
      continue;
    }
    numbers[node] = members.size();
    members.push(node);
    for (int room = 3; const int other : graph.neighbours[node]) {
      if (numbers[other] < 0 && room-- > 0) {
        numbers[other] = members.size();
        members.push(other);
      }
    }
    members.close();
  }
  Graph coarse;
  coarse.weights.resize(members.size());
  std::vector<int> last_met(members.size(), -1);
  for (int group = 0; group < members.size(); ++group) {
    for (const int node : members[group]) {
      coarse.weights[group] += graph.weights[node];
      for (const int other : graph.neighbours[node]) {
        if (std::exchange(last_met[numbers[other]], group) != group) {
          coarse.neighbours.push(numbers[other]);
        }
      }
    }
    coarse.neighbours.close();
  }
  return coarse;
}

/// A search from a far end cuts a regular grid well, and quickly. Where the cut is so heavy that
/// more care pays, or if `careful`, that of a coarser graph is tried too (Karypis and Kumar 1998).
inline Separator separate(const Graph& graph, bool careful) {
  int start = 0;
  Separator best = Separator::by_search(graph, start);
  const auto consider = [&](Separator other) {
    if (other.cost() < best.cost()) {
      best = std::move(other);
    }
  };
  consider(Separator::by_search(graph, start));
  const double flops_per_link = std::pow(best.weight(), 3) / graph.links();
  careful = careful || flops_per_link > 1000;
  if (careful || flops_per_link > 20) {
    best.refine();
  }
  if (careful && graph.size() > 50) {
    std::vector<int> numbers;
    const Graph coarse = coarsen(graph, numbers);
    if (coarse.size() < 0.8 * graph.size()) {
      const Separator rough = separate(coarse, true);
      std::vector<Separator::Side> sides(graph.size());
      std::ranges::transform(numbers, sides.begin(), [&](int group) { return rough.side(group); });
      Separator fine(graph, std::move(sides));
      fine.refine();
      consider(std::move(fine));
    }
  }
  return best;
}

/// The nodes on each side of a cut and between them, or nothing if no cut is of use. A hub, such as
/// a parameter that all residuals share, would mislead the search, so hubs are cut out first.
inline std::array<std::vector<int>, 3> split(const Graph& graph) {
  std::array<std::vector<int>, 3> parts;
  const double hub = 10 * graph.links() / graph.size() + std::sqrt(graph.size());
  for (int node = 0; node < graph.size(); ++node) {
    parts[graph.degree(node) > hub ? Separator::between : Separator::left].push_back(node);
  }
  if (parts[Separator::between].empty()) {
    parts[Separator::left].clear();
    const Separator cut = separate(graph, false);
    for (int node = 0; node < graph.size() && cut.cost() < infinity<double>; ++node) {
      parts[cut.side(node)].push_back(node);
    }
  }
  return parts;
}

/// Reorders `names`, which has an entry for each node. What is left whole goes by degree.
inline void dissect(const Graph& graph, std::span<int> names) {
  constexpr int smallest = 32;
  auto parts = graph.size() > smallest ? split(graph) : decltype(split(graph)){};
  if (std::vector<int>& whole = parts[Separator::between]; parts[Separator::left].empty()) {
    whole.resize(graph.size());
    std::iota(whole.begin(), whole.end(), 0);
    std::ranges::sort(whole, {}, [&](int node) { return std::pair{graph.degree(node), node}; });
  }
  const std::vector<int> old(names.begin(), names.end());
  for (const std::vector<int>& part : parts) {
    std::ranges::transform(part, names.begin(), [&](int node) { return old[node]; });
    if (!part.empty() && &part != &parts[Separator::between]) {
      dissect(graph.among(part), names.first(part.size()));
    }
    names = names.subspan(part.size());
  }
}

inline std::vector<int> dissection_order(const Graph& graph) {
  std::vector<int> order(graph.size());
  std::iota(order.begin(), order.end(), 0);
  dissect(graph, order);
  return order;
}

}  // namespace ravine::detail
