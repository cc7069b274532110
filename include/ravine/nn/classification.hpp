#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <ravine/nn/classifier_block.hpp>
#include <ravine/nn/row_sweep.hpp>
#include <ravine/nn/softmax.hpp>
#include <ravine/nn/weight_decay.hpp>

namespace ravine {

/// An `Mlp` or a `Cnn`. Its outputs are the scores of the classes.
template <class Net>
concept Classifier = requires { typename detail::ClassifierBlock<Net>::Table; };

/// Class numbers from 0, in an Eigen vector or a standard container of any arithmetic type.
template <class T>
concept Labels = Dense<T> || requires(const T& labels) {
  requires std::is_arithmetic_v<std::remove_cvref_t<decltype(labels[labels.size()])>>;
};

namespace detail {

template <Labels Given>
std::vector<int> checked_labels(const Given& labels, Index samples, Index classes) {
  if constexpr (Dense<Given>) {
    require(labels.rows() == 1 || labels.cols() == 1, "the labels are ", labels.rows(), " x ",
            labels.cols(), "; give one class number for each sample, not a one-hot matrix");
    const Matrix<double>& values = labels.template cast<double>();
    return checked_labels(std::span(values.data(), values.size()), samples, classes);
  } else {
    require(std::ssize(labels) == samples, "X has ", samples, " rows, but there are ",
            labels.size(), " labels; give one for each row");
    std::vector<int> checked(labels.size());
    for (std::size_t row = 0; row < checked.size(); ++row) {
      const auto label = static_cast<double>(labels[row]);
      require(label >= 0 && label < static_cast<double>(classes) && label == std::floor(label),
              "the label of row ", row, " (from 0) is ", label, ", but the network has ", classes,
              " outputs; number the classes from 0 to ", classes - 1);
      checked[row] = static_cast<int>(label);
    }
    return checked;
  }
}

}  // namespace detail

/// The problem of training a classifier, for `LBFGS` and the mini-batch solvers:
///
///     cost(w) = sum over samples of -log softmax(outputs)[label]  +  decay |w|^2 / 2
///
/// Dropout acts in `batch` only. Copies share the data. Make one with `classification`.
template <Classifier Net>
class Classification {
  using Block = detail::ClassifierBlock<Net>;

 public:
  using Scalar = typename Block::Scalar;
  using X = Vector<Scalar>;

  template <Labels Given>
  Classification(Net net, typename Block::Table inputs, const Given& labels)
      : net_(std::move(net)), inputs_(std::move(inputs)) {
    detail::require(sample_count() > 0, "X has no rows; give at least one sample");
    net_.check_inputs(inputs_.columns());
    detail::require(net_.output_count() >= 2, "the network has one output; a classifier needs one ",
                    "for each class, so two for a yes or no");
    labels_ = std::make_shared<std::vector<int>>(
        detail::checked_labels(labels, sample_count(), net_.output_count()));
    detail::require_finite(inputs_.map(), "X");
  }

  /// The same problem with this weight decay, on the biases too.
  [[nodiscard]] Classification with_decay(double decay) const {
    Classification problem = *this;
    problem.decay_ = detail::checked_decay<Scalar>(decay);
    return problem;
  }

  [[nodiscard]] const Net& net() const { return net_; }
  [[nodiscard]] Scalar decay() const { return decay_; }
  [[nodiscard]] Index sample_count() const { return inputs_.rows(); }
  [[nodiscard]] Index parameter_count() const { return net_.parameter_count(); }

  [[nodiscard]] Scalar cost(const X& w, const Context& context) const {
    return evaluate({0, sample_count()}, sample_count(), w, nullptr, context, {});
  }

  [[nodiscard]] Scalar cost(const X& w) const {
    Workspace workspace;
    return cost(w, {workspace});
  }

  /// The cost and its gradient.
  Scalar operator()(const X& w, X& gradient, const Context& context) const {
    return evaluate({0, sample_count()}, sample_count(), w, &gradient, context, {});
  }

  Scalar operator()(const X& w, X& gradient) const {
    Workspace workspace;
    return (*this)(w, gradient, {workspace});
  }

  /// The mean loss of the rows, and its gradient, under the dropout masks of `context.seed`.
  /// For all rows and no dropout, that is cost / `sample_count()`.
  Scalar batch(std::span<const Index> rows, const X& w, X& gradient, const Context& context) const {
    detail::require_rows(rows, sample_count());
    return evaluate(detail::Rows::listed(rows), 1, w, &gradient, context, context.seed);
  }

  Scalar batch(std::span<const Index> rows, const X& w, X& gradient) const {
    Workspace workspace;
    return batch(rows, w, gradient, {workspace});
  }

  /// The mean loss of the rows, without dropout.
  [[nodiscard]] Scalar loss(std::span<const Index> rows, const X& w, const Context& context) const {
    detail::require_rows(rows, sample_count());
    return evaluate(detail::Rows::listed(rows), 1, w, nullptr, context, {});
  }

 private:
  struct Worker {
    Block block;
    double loss = 0;
    X gradient;
  };

  /// `times` the mean loss of the rows, each with its share of the decay.
  Scalar evaluate(detail::Rows rows, Index times, const X& w, X* gradient, const Context& context,
                  std::optional<std::uint64_t> noise) const {
    net_.check_weights(w.size());
    const double weight = static_cast<double>(times) / static_cast<double>(rows.count);
    const Scalar share = decay_ * static_cast<Scalar>(times) / static_cast<Scalar>(sample_count());
    double loss = 0;
    if (gradient != nullptr) {
      *gradient = share * w;
    }
    detail::sweep_rows<Worker>(
        rows, (gradient != nullptr ? 3 : 1) * Block::flops(net_), context,
        [&](detail::Rows part, detail::Update update, Worker& worker) {
          const auto scores = worker.block.forward(net_, w.data(), inputs_, part, noise);
          detail::apply(
              update, detail::softmax_cross_entropy(scores, part, *labels_, worker.block.deltas()),
              worker.loss);
          if (gradient != nullptr) {
            worker.gradient.resize(w.size());
            worker.block.backward(net_, w.data(), update, worker.gradient.data());
          }
        },
        [&](const Worker& worker) {
          loss += worker.loss;
          if (gradient != nullptr) {
            *gradient += static_cast<Scalar>(weight) * worker.gradient;
          }
        },
        Block::rows());
    return static_cast<Scalar>(weight * loss + detail::decay_cost(share, w));
  }

  Net net_;
  typename Block::Table inputs_;
  std::shared_ptr<const std::vector<int>> labels_;
  Scalar decay_ = 0;
};

/// The problem of training `net` so that row i of `inputs` falls in class `labels[i]`.
///
/// It refers to a named matrix of the network's scalar, which must outlive it; for a `Cnn`, only
/// to a row-major one. It keeps its own copy of any other inputs, of the labels and of the network.
template <Classifier Net, Dense Inputs, Labels Given>
[[nodiscard]] Classification<Net> classification(const Net& net, Inputs&& inputs,
                                                 const Given& labels) {
  using Table = typename detail::ClassifierBlock<Net>::Table;
  return {net, Table(std::forward<Inputs>(inputs)), labels};
}

/// The probabilities of the classes, from a classifier's outputs with a sample in each row.
template <Dense Scores>
[[nodiscard]] Matrix<typename Scores::Scalar> softmax(const Scores& scores) {
  using Scalar = typename Scores::Scalar;
  detail::require(scores.cols() > 0, "the scores have no columns; give one for each class");
  Matrix<Scalar> values = scores;
  const Vector<Scalar> tops = values.rowwise().maxCoeff();
  values = (values.colwise() - tops).array().exp();
  const Vector<Scalar> sums = values.rowwise().sum();
  values.array().colwise() /= sums.array();
  return values;
}

/// The share of the rows whose highest score is that of their label. Of equal scores the first
/// counts, and a row with a NaN is wrong.
template <Dense Scores, Labels Given>
[[nodiscard]] double accuracy(const Scores& scores, const Given& labels) {
  detail::require(scores.rows() > 0, "the scores have no rows; give at least one sample");
  const std::vector<int> classes = detail::checked_labels(labels, scores.rows(), scores.cols());
  const auto& values = scores.eval();
  Index right = 0;
  for (Index row = 0; row < values.rows(); ++row) {
    Index best = 0;
    values.row(row).maxCoeff(&best);
    right += best == classes[row] && !values.row(row).hasNaN() ? 1 : 0;
  }
  return static_cast<double>(right) / static_cast<double>(values.rows());
}

}  // namespace ravine
