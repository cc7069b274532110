#pragma once

#include <algorithm>
#include <vector>

#include <ravine/nn/regression_sums.hpp>

namespace ravine::detail {

/// The bytes that the dual step needs: J J', its factor, and every sample's values and deltas.
template <Real Scalar>
double regression_dual_bytes(const RegressionData<Scalar>& data) {
  const auto samples = static_cast<double>(data.inputs.rows());
  const auto outputs = static_cast<double>(data.net.output_count());
  double per_sample = 2 * samples * outputs * outputs;
  for (const DenseLayer& layer : data.net.layers()) {
    per_sample +=
        static_cast<double>(layer.inputs) + static_cast<double>(layer.outputs) * (outputs + 1);
  }
  return sizeof(Scalar) * samples * per_sample;
}

/// Presents a regression to a `DualSystem`, without forming J.
///
/// In each layer a row of J is delta (x) a, so two rows' product is (delta . delta)(a . a), and
///
///     J J' = sum over layers of (Delta Delta') .* (A A').
///
/// That holds for equal damping on all weights only, so it cannot serve bounds.
template <Real Scalar>
class RegressionDual {
 public:
  using X = Vector<Scalar>;

  RegressionDual(const RegressionData<Scalar>& data, const Context& context)
      : data_(data), context_(context), held_(context.workspace.get<Held>()) {
    held_.blocks.resize(block_count(data.inputs.rows(), pass_rows));
    held_.r.resize(data.residual_count());
    held_.trial_r.resize(data.residual_count());
  }

  [[nodiscard]] Scalar decay() const { return data_.decay; }
  [[nodiscard]] const X& residuals() const { return held_.r; }
  [[nodiscard]] const X& trial_residuals() const { return held_.trial_r; }

  Scalar cost(const X& w) const {
    for_blocks([&](Rows rows, Block& /*kept*/, Worker& worker) {
      worker.block.evaluate(data_, w.data(), rows, 0);
      store(worker.block.residuals(), rows, held_.trial_r);
    });
    return data_.total(held_.trial_r.template cast<double>().squaredNorm() / 2, w);
  }

  Scalar linearize(const X& w, X& gradient, X& diagonal) const {
    held_.weights = w;
    for_blocks([&](Rows rows, Block& block, Worker& /*worker*/) {
      block.evaluate(data_, w.data(), rows, outputs() + 1);
      block.pass().sensitivities(w.data(), block.scales());
      store(block.residuals(), rows, held_.r);
    });
    transpose_times(held_.r, gradient);
    gradient += decay() * w;
    sum_blocks(diagonal, [&](Rows /*rows*/, Block& block, Worker& worker) {
      column_norms(block.pass(), worker);
    });
    diagonal.array() += decay();
    return data_.total(held_.r.template cast<double>().squaredNorm() / 2, w);
  }

  void times(const X& v, X& out) const {
    out.resize(data_.residual_count());
    for_blocks([&](Rows rows, Block& block, Worker& /*worker*/) {
      block.pass().tangent(held_.weights.data(), v.data(), outputs());
      block.scale(block.pass().seed(outputs()));
      store(block.pass().seed(outputs()), rows, out);
    });
  }

  void transpose_times(const X& u, X& out) const {
    sum_blocks(out, [&](Rows rows, Block& block, Worker& worker) {
      const Panel<Scalar> part = worker.first.shape(block.pass().rows(), outputs());
      part.map().setZero();
      transpose<Scalar>({u.data() + rows.first * outputs(), outputs(), rows.count, outputs()},
                        part);
      block.gradient(held_.weights.data(), part, Update::assign, worker.sum.data());
    });
  }

  void kernel(const X& /*scales*/, Matrix<Scalar>& out) const {
    const Index samples = data_.inputs.rows();
    out.resize(data_.residual_count(), data_.residual_count());
    const Index groups = block_count(samples, group);
    const int workers = hire(groups, static_cast<double>(out.size()) * 100);
    parallel_for(workers, groups, [&](Index index, int worker) {
      const Rows columns = data_.all_rows().part(index * group, group);
      for (Index first = columns.first; first < samples; first = round_up(first + 1, pass_rows)) {
        const Rows rows = data_.all_rows().part(first, pass_rows - first % pass_rows);
        kernel_tile(rows, columns, held_.workers[worker], panel(out));
      }
    });
  }

 private:
  using Block = RegressionBlock<Scalar>;

  static constexpr Index group = uses_blas ? pass_rows : 64;  // The samples of a tile's columns.

  struct alignas(128) Worker {
    Block block;
    PanelBuffer<Scalar> first, second, third;
    TransposedFactor<Scalar> factor;
    X sum;
  };

  struct Held {
    std::vector<Block> blocks;  // With a set of deltas for each output, and one for products.
    std::vector<Worker> workers;
    X weights, r, trial_r;
  };

  [[nodiscard]] Index outputs() const { return data_.net.output_count(); }

  int hire(Index tasks, double flops) const {
    const int count = worker_count(context_.threads, tasks, flops);
    held_.workers.resize(std::max<std::size_t>(held_.workers.size(), count));
    return count;
  }

  template <std::invocable<Rows, Block&, Worker&> Work, std::invocable<Worker&> Fold>
  void for_blocks(Work work, Fold fold) const {
    const Index blocks = std::ssize(held_.blocks);
    const double flops =
        forward_flops(data_.net.layers()) * static_cast<double>(data_.inputs.rows());
    parallel_reduce(
        hire(blocks, flops), blocks,
        [&](Index i, int worker) {
          work(data_.all_rows().part(i * pass_rows, pass_rows), held_.blocks[i],
               held_.workers[worker]);
        },
        [&](Index /*i*/, int worker) { fold(held_.workers[worker]); });
  }

  template <std::invocable<Rows, Block&, Worker&> Work>
  void for_blocks(Work work) const {
    for_blocks(work, [](Worker& /*worker*/) {});
  }

  /// Adds up what `work` leaves in each worker's `sum`.
  template <std::invocable<Rows, Block&, Worker&> Work>
  void sum_blocks(X& total, Work work) const {
    total.setZero(data_.net.parameter_count());
    for_blocks(
        [&](Rows rows, Block& block, Worker& worker) {
          worker.sum.resize(total.size());
          work(rows, block, worker);
        },
        [&](Worker& worker) { total += worker.sum; });
  }

  /// From samples by outputs to the order of the residuals.
  void store(Input<Scalar> values, Rows rows, X& out) const {
    transpose<Scalar>(values.middle_rows(0, rows.count),
                      {out.data() + rows.first * outputs(), outputs(), rows.count, outputs()});
  }

  void column_norms(const MlpPass<Scalar>& pass, Worker& worker) const {
    for (Index l = 0; l < pass.depth(); ++l) {
      const DenseLayer& layer = data_.net.layers()[l];
      const Panel<Scalar> inputs = worker.first.shape(pass.rows(), layer.inputs + 1);
      const Panel<Scalar> deltas = worker.second.shape(pass.rows(), layer.outputs);
      inputs.map() = pass.extended_input(l).map().cwiseAbs2();
      deltas.map().setZero();
      for (Index k = 0; k < outputs(); ++k) {
        deltas.map() += pass.deltas(l, k).map().cwiseAbs2();
      }
      dense_gradient(layer, inputs, deltas, Update::assign, worker.factor, worker.sum.data());
    }
  }

  /// The entries of J J' between two ranges of samples, each within one block.
  void kernel_tile(Rows rows, Rows columns, Worker& worker, Panel<Scalar> out) const {
    const MlpPass<Scalar>& left = held_.blocks[rows.first / pass_rows].pass();
    const MlpPass<Scalar>& right = held_.blocks[columns.first / pass_rows].pass();
    const Index height = round_up(rows.count, product_lanes<Scalar>);
    const auto product = [&](Input<Scalar> a, Input<Scalar> b, Panel<Scalar> c) {
      multiply_by_transpose(a.middle_rows(rows.first % pass_rows, height),
                            b.middle_rows(columns.first % pass_rows, columns.count), Update::assign,
                            c);
    };
    const Index width = columns.count;
    const Panel<Scalar> inputs = worker.first.shape(height, width * left.depth());
    const Panel<Scalar> deltas = worker.second.shape(height, width);
    const Panel<Scalar> sums = worker.third.shape(height, width);
    for (Index l = 0; l < left.depth(); ++l) {
      product(left.extended_input(l), right.extended_input(l),
              inputs.middle_columns(l * width, width));
    }
    const Index step = outputs();
    for (Index a = 0; a < step; ++a) {
      for (Index b = 0; b < step; ++b) {
        sums.map().setZero();
        for (Index l = 0; l < left.depth(); ++l) {
          product(left.deltas(l, a), right.deltas(l, b), deltas);
          sums.map() += deltas.map().cwiseProduct(inputs.middle_columns(l * width, width).map());
        }
        for (Index j = 0; j < width; ++j) {
          Scalar* const target = &out(rows.first * step + a, (columns.first + j) * step + b);
          for (Index i = 0; i < rows.count; ++i) {
            target[i * step] = sums(i, j);
          }
        }
      }
    }
  }

  const RegressionData<Scalar>& data_;
  Context context_;
  Held& held_;
};

}  // namespace ravine::detail
