#pragma once

#include <cmath>
#include <cstdlib>
#include <numbers>
#include <vector>

#include <ravine/core/random.hpp>

#include "benchmarks/sparse/analytic.hpp"
#include "examples/sparse/relative_pose.hpp"
#include "examples/sparse/reprojection.hpp"

namespace bench {

using ravine::Index;

template <class T>
concept Analytic =
    std::invocable<const T&, const double*, const double*, double*, double*, double*>;

/// One problem, stated both as residual blocks and as terms with derivatives worked out by hand.
/// Through the terms it is a `ravine::SparseProblem`.
template <Analytic Function>
struct Case {
  static constexpr int rows = Function::rows;

  struct Term {
    Function function;
    Index first, second;  ///< Where its two runs begin in x.
  };

  Eigen::VectorXd start;
  ravine::ResidualBlocks<> blocks;
  Index anchored = 0;  ///< The size of the run at the start of x, if that is held still.
  std::vector<Term> terms{};
  double huber = 0;                         ///< The scale of the blocks' loss, if they have one.
  double limit = ravine::infinity<double>;  ///< A bound on the magnitude of every parameter.

  [[nodiscard]] bool is_bounded() const { return anchored > 0 || std::isfinite(limit); }

  template <ravine::Real Scalar>
  [[nodiscard]] ravine::Bounds<Scalar> bounds() const {
    Eigen::VectorXd upper = Eigen::VectorXd::Constant(start.size(), limit);
    Eigen::VectorXd lower = -upper;
    lower.head(anchored) = upper.head(anchored) = start.head(anchored);
    return {lower.cast<Scalar>(), upper.cast<Scalar>()};
  }

  /// The blocks in float, for a function that can serve as one.
  [[nodiscard]] ravine::ResidualBlocks<float> in_float() const {
    ravine::ResidualBlocks<float> single(start.size());
    for (const Term& term : terms) {
      single.add<rows, Function::first_size, Function::second_size>(term.function, term.first,
                                                                    term.second);
    }
    return single;
  }

  [[nodiscard]] Index residual_count() const { return rows * std::ssize(terms); }

  void residuals(const Eigen::VectorXd& x, Eigen::VectorXd& r) const {
    for (Index row = 0; const Term& term : terms) {
      term.function(&x[term.first], &x[term.second], &r[row], nullptr, nullptr);
      row += rows;
    }
  }

  void linearize(const Eigen::VectorXd& x, Eigen::VectorXd& r,
                 Eigen::SparseMatrix<double, Eigen::RowMajor>& jacobian) const {
    constexpr int left = Function::first_size;
    constexpr int right = Function::second_size;
    jacobian.reserve(Eigen::VectorXi::Constant(r.size(), left + right));
    for (Index row = 0; const Term& term : terms) {
      double by_first[rows][left];
      double by_second[rows][right];
      term.function(&x[term.first], &x[term.second], &r[row], &by_first[0][0], &by_second[0][0]);
      for (int i = 0; i < rows; ++i, ++row) {
        for (int j = 0; j < left; ++j) {
          jacobian.insert(row, term.first + j) = by_first[i][j];
        }
        for (int j = 0; j < right; ++j) {
          jacobian.insert(row, term.second + j) = by_second[i][j];
        }
      }
    }
  }
};

inline Case<AnalyticReprojection> case_of(const example::Bundle& bundle, double huber = 0) {
  Case<AnalyticReprojection> made{bundle.parameters,
                                  huber > 0 ? example::bundle_problem(bundle, ravine::Huber{huber})
                                            : example::bundle_problem(bundle)};
  made.huber = huber;
  for (const auto& seen : bundle.observations) {
    made.terms.push_back(
        {{seen.u, seen.v}, example::Bundle::camera_at(seen.camera), bundle.point_at(seen.point)});
  }
  return made;
}

inline Case<AnalyticPose> case_of(const example::PoseGraph& graph) {
  Case<AnalyticPose> made{graph.poses, example::pose_problem(graph), 3};
  for (const auto& edge : graph.edges) {
    made.terms.push_back(
        {{edge.measured, example::whitening_from_origin(edge)}, 3 * edge.from, 3 * edge.to});
  }
  return made;
}

/// Calls `join(i, j)` for each pair of neighbours in a grid with these dimensions.
template <std::invocable<Index, Index> Join>
void for_each_neighbour(Index side, int dimensions, Join join) {
  const auto count = static_cast<Index>(std::pow(side, dimensions));
  for (Index i = 0; i < count; ++i) {
    for (Index step = 1; step < count; step *= side) {
      if (i / step % side + 1 < side) {
        join(i, i + step);
      }
    }
  }
}

/// Cameras in a circle round a cloud of points. Five near each other see a point, to half a pixel.
inline example::Bundle turntable(int cameras, int points) {
  ravine::Random random;
  example::Bundle bundle{cameras, points, {}, {}};
  Eigen::VectorXd& x = bundle.parameters = random.normal(bundle.point_at(points), 1);
  for (int camera = 0; camera < cameras; ++camera) {
    x.segment<9>(example::Bundle::camera_at(camera)) << 0.2 * random.normal(),
        std::numbers::pi * (2.0 * camera / cameras - 1), 0, 0, 0, -7, 800, 0, 0;
  }
  for (int point = 0; point < points; ++point) {
    auto camera = static_cast<int>(random.below(cameras));
    for (int view = 0; view < 5; ++view) {
      camera = static_cast<int>((camera + 1 + random.below(5)) % cameras);
      double pixel[2];
      AnalyticReprojection{random.normal() / 2, random.normal() / 2}(
          &x[example::Bundle::camera_at(camera)], &x[bundle.point_at(point)], pixel, nullptr,
          nullptr);
      bundle.observations.push_back({camera, point, pixel[0], pixel[1]});
    }
  }
  x += 0.01 * random.normal(x.size(), 1);
  return bundle;
}

/// Poses on a square grid, each measured from its neighbours.
inline example::PoseGraph city(Index side) {
  ravine::Random random;
  example::PoseGraph graph{0.1 * random.normal(3 * side * side, 1), {}, {}};
  for (Index i = 0; i < side * side; ++i) {
    const auto [row, column] = std::div(i, side);
    graph.poses.segment<2>(3 * i) += Eigen::Vector2<Index>(column, row).cast<double>();
  }
  for_each_neighbour(side, 2, [&](Index i, Index j) {
    const Eigen::Vector3d apart = Eigen::Vector3d::Unit(j == i + 1 ? 0 : 1);
    graph.edges.push_back(
        {i, j, apart + 0.02 * random.normal(3, 1), 50 * Eigen::Matrix3d::Identity()});
  });
  return graph;
}

/// A line, an image or a volume, to be rebuilt from the contrasts between its neighbouring pixels.
inline Case<Contrast> mesh(Index side, int dimensions) {
  ravine::Random random;
  const auto count = static_cast<Index>(std::pow(side, dimensions));
  const Eigen::VectorXd truth = 0.15 * random.normal(count, 1);
  Case<Contrast> made{Eigen::VectorXd::Zero(count), ravine::ResidualBlocks(count), 1};
  for_each_neighbour(side, dimensions, [&](Index i, Index j) {
    const Contrast contrast{truth[j] - truth[i] + 0.02 * random.normal()};
    made.terms.push_back({contrast, i, j});
    made.blocks.add<1, 1, 1>(contrast, i, j);
  });
  return made;
}

}  // namespace bench
