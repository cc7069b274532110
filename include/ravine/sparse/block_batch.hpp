#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include <ravine/core/parallel.hpp>
#include <ravine/problem/dual.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/sparse/reweighting.hpp>

namespace ravine::detail {

/// A vector of plain or dual numbers.
template <Object T, int Size>
using Entries = Eigen::Matrix<T, Size, 1>;

template <Real Scalar, int Width>
using BlockDual = Dual<Scalar, Width, (Width <= 32)>;

template <class Function, class T, int Rows, int... Sizes>
concept TakesRuns =
    (std::invocable<const Function&, const Entries<T, Sizes>&..., Entries<T, Rows>&>);

/// Writes `Rows` residuals from runs of parameters with the given sizes, in plain or dual numbers.
template <class Function, class Scalar, int Rows, int... Sizes>
concept BlockFunction = TakesRuns<Function, Scalar, Rows, Sizes...> &&
                        TakesRuns<Function, BlockDual<Scalar, (Sizes + ...)>, Rows, Sizes...>;

/// Where blocks write their plain residuals and, unless `jacobian` is null, their losses'
/// curvatures and their rows of J.
template <Real Scalar>
struct BlockOutputs {
  Scalar* r;
  LossCurvature* curvatures = nullptr;
  Scalar* jacobian = nullptr;
};

/// The residual blocks of one type. They share a virtual call, and the loop over them is inlined.
template <Real Scalar>
class BlockBatch {
 public:
  virtual ~BlockBatch() = default;

  /// Returns the blocks' cost.
  virtual double evaluate(const Scalar* x, int threads, BlockOutputs<Scalar> out) const = 0;
};

/// Blocks of `Rows` residuals, each a `Function` of runs of parameters with the given sizes.
template <Real Scalar, Object Function, Loss Kind, int Rows, int... Sizes>
class TypedBatch final : public BlockBatch<Scalar> {
  static constexpr int width = (Sizes + ...);
  using Number = BlockDual<Scalar, width>;

 public:
  struct Block {
    [[no_unique_address]] Function function;
    [[no_unique_address]] Kind loss;
    std::array<int, sizeof...(Sizes)> firsts;
    int first_row;
    Index first_value;
  };

  std::vector<Block> blocks;

  double evaluate(const Scalar* x, int threads, BlockOutputs<Scalar> out) const override {
    constexpr Index task_blocks = 512;
    const Index count = std::ssize(blocks);
    const Index tasks = block_count(count, task_blocks);
    const double flops = 100.0 * Rows * width * static_cast<double>(count);
    const int workers = worker_count(ThreadSafe<Function> ? threads : 1, tasks, flops);
    std::vector<double> costs(tasks);
    parallel_for(workers, tasks, [&](Index task, int /*worker*/) {
      double cost = 0;
      for (Index i = task * task_blocks; i < std::min(count, (task + 1) * task_blocks); ++i) {
        cost += out.jacobian == nullptr ? evaluate_block<Scalar>(blocks[i], x, out)
                                        : evaluate_block<Number>(blocks[i], x, out);
      }
      costs[task] = cost;
    });
    return std::reduce(costs.begin(), costs.end());
  }

 private:
  /// A run of parameters. As dual numbers, they are the variables from `offset` on.
  template <Object T, int Size>
  static Entries<T, Size> gather(const Scalar* x, int offset) {
    Entries<T, Size> run;
    RAVINE_UNROLL for (int j = 0; j < Size; ++j) {
      if constexpr (DualNumber<T>) {
        run[j] = T::variable(x[j], offset + j);
      } else {
        run[j] = x[j];
      }
    }
    return run;
  }

  template <Object T, std::size_t... K>
  static Entries<T, Rows> call(const Block& block, const Scalar* x, std::index_sequence<K...>) {
    constexpr auto offset = [](std::size_t run) { return ((K < run ? Sizes : 0) + ...); };
    Entries<T, Rows> r;
    RAVINE_UNROLL for (int i = 0; i < Rows; ++i) { r[i] = 0; }
    block.function(
        static_cast<const Entries<T, Sizes>&>(gather<T, Sizes>(x + block.firsts[K], offset(K)))...,
        r);
    return r;
  }

  template <Object T>
  RAVINE_FLATTEN static double evaluate_block(const Block& block, const Scalar* x,
                                              BlockOutputs<Scalar> out) {
    const Entries<T, Rows> rows = call<T>(block, x, std::make_index_sequence<sizeof...(Sizes)>());
    Scalar square = 0;
    RAVINE_UNROLL for (int i = 0; i < Rows; ++i) {
      Scalar& residual = out.r[block.first_row + i];
      if constexpr (DualNumber<T>) {
        residual = rows[i].value();
        Scalar* const row = out.jacobian + block.first_value + Index{i} * width;
        RAVINE_UNROLL for (int j = 0; j < width; ++j) { row[j] = rows[i].partial(j); }
      } else {
        residual = rows[i];
      }
      square += residual * residual;
    }
    if constexpr (DualNumber<T> && !std::same_as<Kind, NoLoss>) {
      out.curvatures[block.first_row] = LossCurvature::of(block.loss, square);
    }
    return robust_cost(block.loss, square);
  }
};

}  // namespace ravine::detail
