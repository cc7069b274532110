#pragma once

#include <vector>

#include <ravine/nn/classification.hpp>
#include <ravine/train/model_parts.hpp>

namespace ravine::detail {

/// The mean of a model's networks' outputs or probabilities, before any output scaling, and if
/// asked for their variance. Rows go through all the networks a block at a time, while in cache.
template <Real Scalar>
class Ensemble {
 public:
  Ensemble(const ModelParts<Scalar>& parts, const Samples<Scalar>& inputs, bool with_variance,
           int threads)
      : mean(inputs.rows(), parts.net.output_count()),
        variance(with_variance ? inputs.rows() : 0, parts.net.output_count()),
        parts_(parts) {
    parts.net.check_inputs(inputs.columns());
    validate_threads(threads);
    constexpr Index few_rows = 4;  // They would leave most lanes of a block idle.
    if (inputs.rows() <= few_rows) {
      by_rows(inputs);
    } else {
      by_blocks(inputs, threads);
    }
  }

  Matrix<Scalar> mean;
  Matrix<Scalar> variance;

 private:
  void by_rows(const Samples<Scalar>& inputs) {
    thread_local Vector<Scalar> input;
    thread_local Vector<Scalar> output;
    const Standardizer<Scalar>& scaling = parts_.input_scaling;
    output.resize(mean.cols());
    for (Index row = 0; row < inputs.rows(); ++row) {
      input = (inputs.map().row(row).transpose() - scaling.mean).cwiseQuotient(scaling.scale);
      for (std::size_t member = 0; member < parts_.members.size(); ++member) {
        parts_.net.predict_one(parts_.members[member], input, output);
        add(member, {output.data(), 1, output.size(), 1}, row);
      }
    }
  }

  void by_blocks(const Samples<Scalar>& inputs, int threads) {
    const Rows all{0, inputs.rows()};
    const Index blocks = block_count(all.count, pass_rows);
    const auto passes_in_all = static_cast<double>(all.count * std::ssize(parts_.members));
    const int workers =
        worker_count(threads, blocks, passes_in_all * forward_flops(parts_.net.layers()));
    const Standardizer<Scalar>& scaling = parts_.input_scaling;
    std::vector<MlpPass<Scalar>> passes(workers);
    parallel_for(workers, blocks, [&](Index block, int worker) {
      const Rows rows = all.part(block * pass_rows, pass_rows);
      MlpPass<Scalar>& pass = passes[worker];
      pass.reshape(parts_.net.layers(), rows.count, 0);
      inputs.gather(rows, pass.input());
      for (Index j = 0; j < inputs.columns(); ++j) {
        auto column = Vector<Scalar>::Map(pass.input().column(j), rows.count).array();
        column = (column - scaling.mean[j]) / scaling.scale[j];
      }
      for (std::size_t member = 0; member < parts_.members.size(); ++member) {
        pass.forward(parts_.members[member].data());
        add(member, pass.output().middle_rows(0, rows.count), rows.first);
      }
    });
  }

  /// Takes in one network's outputs for the rows from `first` on, by Welford's recurrence.
  void add(std::size_t member, Panel<Scalar> outputs, Index first) {
    if (parts_.task == ModelTask::classification) {
      outputs.map() = softmax(outputs.map());
    }
    const Scalar share = 1 / static_cast<Scalar>(member + 1);
    for (Index k = 0; k < outputs.columns; ++k) {
      Scalar* const means = &mean(first, k);
      Scalar* const variances = variance.rows() > 0 ? &variance(first, k) : nullptr;
      for (Index i = 0; i < outputs.rows; ++i) {
        const Scalar before = member > 0 ? means[i] : 0;
        const Scalar change = outputs(i, k) - before;
        means[i] = before + share * change;
        if (variances != nullptr) {
          variances[i] =
              member > 0 ? (variances[i] + share * change * change) * (1 - share) : 0 * change;
        }
      }
    }
  }

  const ModelParts<Scalar>& parts_;
};

}  // namespace ravine::detail
