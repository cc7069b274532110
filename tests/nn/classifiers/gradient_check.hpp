#pragma once

#include <algorithm>
#include <vector>

#include <ravine/core/random.hpp>
#include <ravine/problem/objective.hpp>

#include "tests/support/test.hpp"

namespace support {

inline std::vector<int> cycling_labels(int count, int classes) {
  std::vector<int> labels(count);
  for (int i = 0; i < count; ++i) {
    labels[i] = i % classes;
  }
  return labels;
}

/// The largest gap between a batch's slopes and central differences, over the largest slope. Each
/// weight takes part in one of a few directions.
template <ravine::MiniBatchProblem<Eigen::VectorXd> Problem>
double batch_gradient_error(const Problem& problem, const std::vector<ravine::Index>& rows,
                            const Eigen::VectorXd& w) {
  constexpr double step = 1e-6;
  ravine::Workspace workspace;
  const ravine::Context context{workspace, 1, 42};
  Eigen::VectorXd gradient(w.size());
  Eigen::VectorXd unused(w.size());
  problem.batch(rows, w, gradient, context);
  const ravine::Index count = std::min<ravine::Index>(w.size(), 31);
  Eigen::VectorXd slopes(count);
  Eigen::VectorXd differences(count);
  ravine::Random random;
  for (ravine::Index k = 0; k < count; ++k) {
    Eigen::VectorXd direction = Eigen::VectorXd::Zero(w.size());
    for (ravine::Index i = k; i < w.size(); i += count) {
      direction[i] = random.uniform(0.5, 1);
    }
    slopes[k] = gradient.dot(direction);
    differences[k] = (problem.batch(rows, w + step * direction, unused, context) -
                      problem.batch(rows, w - step * direction, unused, context)) /
                     (2 * step);
  }
  return (slopes - differences).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() /
         differences.cwiseAbs().maxCoeff();
}

}  // namespace support
