#pragma once

#include <cmath>

#include <ravine/core/random.hpp>

#include "examples/support/peak.hpp"

// Curves to fit. Each family has a model, its size, and noisy data sets as the columns of `values`.

namespace curves {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Peak : support::Peaks {
  using Peaks::Peaks;
  static constexpr int size = 4;
  static constexpr auto model = support::peak;
};

/// Data sets whose parameters lie within a share `spread` of the start.
struct Scattered {
  template <ravine::Object Model>
  Scattered(Model model, const VectorXd& centre, double spread, Index points, Index sets)
      : times(VectorXd::LinSpaced(points, 0, 11)), values(points, sets), start(centre) {
    ravine::Random random;
    for (auto set : values.colwise()) {
      const VectorXd truth = centre.unaryExpr(
          [&](double entry) { return entry * (1 + random.uniform(-spread, spread)); });
      for (Index i = 0; i < points; ++i) {
        set[i] = model(truth, times[i]) + 0.05 * random.normal();
      }
    }
  }

  VectorXd times;
  MatrixXd values;
  VectorXd start;
};

/// A damped cosine on a slope.
struct Ringing : Scattered {
  static constexpr int size = 6;
  static constexpr auto model = [](const auto& p, auto t) {
    using std::cos, std::exp;
    return p[0] * exp(-p[1] * t) * cos(p[2] * t + p[3]) + p[4] + p[5] * t;
  };

  Ringing(Index points, Index sets)
      : Scattered(model, VectorXd{{4, 0.3, 2, 0.7, 1, -0.2}}, 0.1, points, sets) {}
};

/// Ten Lorentzian lines, each with a height, a centre and a width.
struct Spectrum : Scattered {
  static constexpr int size = 30;
  static constexpr auto model = [](const auto& p, auto t) {
    const auto line = [&](int k) {
      const auto z = (t - p[k + 1]) / p[k + 2];
      return p[k] / (1.0 + z * z);
    };
    auto sum = line(0);
    for (int k = 3; k < size; k += 3) {
      sum += line(k);
    }
    return sum;
  };

  Spectrum(Index points, Index sets) : Scattered(model, lines(), 0.01, points, sets) {}

  static VectorXd lines() {
    return VectorXd::NullaryExpr(size, [](Index j) {
      return j % 3 == 1 ? static_cast<double>(j + 2) / 3 : j % 3 == 0 ? 3.0 : 0.2;
    });
  }
};

template <class T>
concept Family =
    requires(const T& data) { data.model(data.start, data.times[0]) - data.values(0, T::size); };

/// The generic `function(p, r)` of some points.
template <Family Data>
struct Residuals {
  const double* times;
  const double* values;
  Index count;

  template <ravine::Object Parameters, ravine::Object Rows>
  bool operator()(const Parameters& p, Rows&& r) const {
    for (Index i = 0; i < count; ++i) {
      r[i] = Data::model(p, times[i]) - values[i];
    }
    return true;
  }
};

template <Family Data>
Residuals<Data> residuals_of(const Data& data, Index set) {
  return {data.times.data(), &data.values(0, set), data.times.size()};
}

/// Calls `fit(set, p)` from the start for each data set, and keeps where it ends.
template <ravine::Point X, Family Data, std::invocable<Index, X&> Fit>
void fit_each(const Data& data, MatrixXd& found, Fit fit) {
  found.resize(Data::size, data.values.cols());
  for (Index set = 0; set < found.cols(); ++set) {
    X p = data.start.template cast<typename X::Scalar>();
    fit(set, p);
    found.col(set) = p.template cast<double>();
  }
}

}  // namespace curves
