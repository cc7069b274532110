#pragma once

#include <span>
#include <vector>

#include <ravine/nn/classification.hpp>

#include "benchmarks/networks/eigen_network.hpp"
#include "benchmarks/networks/task.hpp"

// Predictions and gradients, by Ravine if `ours`, and otherwise by the same network in Eigen.

namespace networks {

/// Times one of two ways to fill `result`, provided that they agree.
template <ravine::Real Scalar, int Columns>
void time_either(benchmark::State& state, bool ours, const std::function<void()>& by_ravine,
                 const std::function<void()>& by_eigen,
                 ravine::Matrix<Scalar, Eigen::Dynamic, Columns>& result) {
  by_eigen();
  const auto expected = result;  // NOLINT(performance-unnecessary-copy-*): it is about to change.
  by_ravine();
  if (!result.isApprox(expected, 1000 * ravine::epsilon<Scalar>)) {
    return state.SkipWithError("the results differ");
  }
  time_calls(state, ours ? by_ravine : by_eigen);
}

template <ravine::Real Scalar>
void time_prediction(benchmark::State& state, const Shape& shape, bool ours) {
  const TaskIn<Scalar> task(shape);
  EigenNetwork<Scalar> peer(task.net, task.start);
  ravine::Matrix<Scalar> outputs;
  time_either(
      state, ours, [&] { outputs = task.net.predict(task.start, task.x, 1); },
      [&] {
        peer.input() = task.x.transpose();
        outputs = peer.forward().transpose();
      },
      outputs);
}

template <ravine::Real Scalar>
void time_single_predictions(benchmark::State& state, const Shape& shape, bool ours) {
  const TaskIn<Scalar> task(shape);
  EigenNetwork<Scalar> peer(task.net, task.start);
  const ravine::Matrix<Scalar> samples = task.x.transpose();
  ravine::Matrix<Scalar> outputs(task.net.output_count(), shape.rows);
  time_either(
      state, ours,
      [&] {
        for (Index i = 0; i < shape.rows; ++i) {
          task.net.predict_one(task.start, samples.col(i), outputs.col(i));
        }
      },
      [&] {
        for (Index i = 0; i < shape.rows; ++i) {
          peer.input() = samples.col(i);
          outputs.col(i) = peer.forward().col(0);
        }
      },
      outputs);
}

enum class Loss { squares, cross_entropy };

/// The gradient over all rows: in one call as for LBFGS, or `InBatches` of 64 shuffled rows. Both
/// contestants get the data in the storage order that suits them.
template <ravine::Real Scalar, Loss Kind, bool InBatches>
void time_gradient(benchmark::State& state, const Shape& shape, bool ours) {
  using Values = ravine::Matrix<Scalar>;
  const TaskIn<Scalar> task(shape);
  const Values samples = task.x.transpose();
  const Values targets = task.y.transpose();
  const auto by_rows = samples.transpose();
  std::vector<Index> labels(shape.rows);
  std::vector<Index> order(shape.rows);
  for (Index i = 0; i < shape.rows; ++i) {
    targets.col(i).maxCoeff(&labels[i]);
    order[i] = i;
  }
  if (InBatches) {
    ravine::Random().shuffle(order);
  }
  const auto for_batches = [&](const std::function<void(std::span<const Index>)>& work) {
    constexpr Index size = InBatches ? 64 : 256;
    for (Index first = 0; first < shape.rows; first += size) {
      work(std::span(order).subspan(first, std::min(size, shape.rows - first)));
    }
  };
  ravine::Vector<Scalar> gradient = task.start;

  const auto problem = [&] {
    if constexpr (Kind == Loss::cross_entropy) {
      return ravine::classification(task.net, task.x, labels);
    } else {
      return InBatches ? ravine::regression(task.net, by_rows, task.y) : task.problem();
    }
  }();
  ravine::Workspace workspace;
  const auto by_ravine = [&] {
    if (InBatches) {
      for_batches([&](auto rows) { problem.batch(rows, task.start, gradient, {workspace, 1}); });
    } else {
      problem(task.start, gradient, {workspace, 1});
    }
  };

  EigenNetwork<Scalar> peer(task.net, task.start);
  Values& seed = peer.seed();
  const auto add_rows = [&](std::span<const Index> rows) {
    const Index count = std::ssize(rows);
    peer.input().resize(samples.rows(), count);
    for (Index i = 0; i < count; ++i) {
      peer.input().col(i) = samples.col(rows[i]);
    }
    seed = peer.forward();
    Scalar loss = 0;
    if constexpr (Kind == Loss::cross_entropy) {
      seed.rowwise() -= seed.colwise().maxCoeff().eval();
      seed = seed.array().exp();
      seed.array().rowwise() /= seed.colwise().sum().eval().array();
    }
    for (Index i = 0; i < count; ++i) {
      if constexpr (Kind == Loss::cross_entropy) {
        loss -= std::log(seed(labels[rows[i]], i)--);
      } else {
        seed.col(i) -= targets.col(rows[i]);
      }
    }
    benchmark::DoNotOptimize(Kind == Loss::squares ? seed.squaredNorm() : loss);
    if (InBatches) {
      seed /= static_cast<Scalar>(count);
      gradient.setZero();
    }
    peer.add_gradient(gradient);
  };
  const auto by_eigen = [&] {
    gradient.setZero();
    for_batches(add_rows);
  };
  time_either(state, ours, by_ravine, by_eigen, gradient);
}

}  // namespace networks
