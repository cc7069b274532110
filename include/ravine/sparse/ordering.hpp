#pragma once

#include <utility>
#include <vector>

#include <ravine/sparse/dissection.hpp>
#include <ravine/sparse/elimination_tree.hpp>

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>

namespace ravine::detail {

/// Eigen's approximate minimum degree. It is a template only so that unused code is not compiled.
template <Real Scalar>
std::vector<int> minimum_degree_order(const Graph& graph) {
  if (graph.size() == 0) {
    return {};
  }
  // The graph is symmetric, so columns that are filled row by row come out sorted.
  Eigen::SparseMatrix<Scalar> links(graph.size(), graph.size());
  std::vector<int> degrees(graph.size());
  for (int node = 0; node < graph.size(); ++node) {
    degrees[node] = graph.degree(node);
  }
  links.reserve(degrees);
  for (int node = 0; node < graph.size(); ++node) {
    for (const int other : graph.neighbours[node]) {
      if (node <= other) {
        links.insert(node, other) = 1;
      }
    }
  }
  Eigen::AMDOrdering<int>::PermutationType best;
  Eigen::AMDOrdering<int>()(links.template selfadjointView<Eigen::Upper>(), best);
  return {best.indices().begin(), best.indices().end()};
}

/// An order of elimination that keeps the factor small. Minimum degree is quick to find, and nested
/// dissection is tried too where a few factorisations could repay it.
template <Real Scalar>
EliminationTree sparing_order(const Graph& graph) {
  constexpr double worth_dissecting = 6000;  // Operations in the factorisation, for each link.
  EliminationTree greedy(graph, minimum_degree_order<Scalar>(graph));
  if (greedy.flops <= worth_dissecting * graph.links()) {
    return greedy;
  }
  EliminationTree dissected(graph, dissection_order(graph));
  return std::move(dissected.flops < greedy.flops ? dissected : greedy);
}

}  // namespace ravine::detail
