#pragma once

#include <cmath>
#include <vector>

#include <ravine/core/random.hpp>
#include <ravine/nn/regression.hpp>

#include "tests/nn/register_width.hpp"

/// Random networks, and the slow and obvious way to evaluate them.
namespace reference {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Activation;
using ravine::Index;

inline double activate(Activation activation, double z) {
  switch (activation) {
    case Activation::tanh:
      return std::tanh(z);
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-z));
    case Activation::relu:
      return z < 0 ? 0 : z;
    case Activation::softplus:
      return z > 40 ? z : std::log1p(std::exp(z));
    default:
      return z;
  }
}

inline MatrixXd predict(const ravine::Mlp<>& net, const VectorXd& w, MatrixXd values) {
  Index start = 0;
  for (const ravine::DenseLayer& layer : net.layers()) {
    MatrixXd next(values.rows(), layer.outputs);
    for (Index s = 0; s < next.rows(); ++s) {
      for (Index i = 0; i < layer.outputs; ++i) {
        double z = w[start + layer.inputs * layer.outputs + i];
        for (Index p = 0; p < layer.inputs; ++p) {
          z += values(s, p) * w[start + p * layer.outputs + i];
        }
        next(s, i) = activate(layer.activation, z);
      }
    }
    start += (layer.inputs + 1) * layer.outputs;
    values = next;
  }
  return values;
}

/// One to four layers of any activation, with sample weights and decay half of the time.
struct Case {
  Case(int seed, Index max_width, Index max_rows)
      : registers(seed),
        random(seed),
        net(draw_net(max_width)),
        w(0.4 * random.normal(net.parameter_count(), 1)),
        x(random.normal(1 + random.below(max_rows), net.input_count())),
        y(random.normal(x.rows(), net.output_count())),
        weights(random.below(2) == 0 ? VectorXd(VectorXd::Ones(x.rows()))
                                     : VectorXd(random.normal(x.rows(), 1).cwiseAbs())),
        decay(random.below(2) == 0 ? 0 : random.uniform()) {}

  /// Every fifth seed may have several blocks of rows. The others have few, which is cheaper.
  Case(int seed, Index max_width) : Case(seed, max_width, seed % 5 == 0 ? 600 : 40) {}

  [[nodiscard]] ravine::Regression<> problem() const {
    const auto plain = ravine::regression(net, x, y).with_decay(decay);
    return weights[0] == 1 ? plain : plain.with_weights(weights);
  }

  ravine::Mlp<> draw_net(Index max_width) {
    std::vector<Index> widths(2 + random.below(4));
    std::vector<Activation> activations(widths.size() - 1);
    for (Index& width : widths) {
      width = 1 + random.below(max_width);
    }
    widths.back() = 1 + random.below(4);
    for (Activation& activation : activations) {
      activation = static_cast<Activation>(random.below(5));
    }
    if (random.below(2) == 0) {
      activations.back() = Activation::linear;
    }
    return {widths, activations};
  }

  support::RegisterWidth registers;
  ravine::Random random;
  ravine::Mlp<> net;
  VectorXd w;
  MatrixXd x;
  MatrixXd y;
  VectorXd weights;
  double decay;
};

struct Linearization {
  Linearization(const ravine::Regression<>& problem, const VectorXd& w) {
    problem.linearize(w, r, jacobian);
  }

  VectorXd r;
  MatrixXd jacobian;
};

/// Whether the two agree to a relative tolerance. Two zeros do, as behind a dead ReLU layer.
inline bool close(const MatrixXd& actual, const MatrixXd& expected, double tolerance) {
  return (actual - expected).norm() <= tolerance * expected.norm();
}

}  // namespace reference
