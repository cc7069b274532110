#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>
#include <variant>

#include <ravine/core/random.hpp>
#include <ravine/nn/regression.hpp>
#include <ravine/step/choose_system.hpp>

namespace ravine::detail {

/// The weight decay of a regression, and what it is estimated from.
///
/// Under Gaussian noise and a Gaussian prior on the weights, decay = precision x noise variance.
/// The evidence is greatest (MacKay 1992; Foresee and Hagan 1997) where
///
///     precision = gamma / |w|^2,   noise variance = |r|^2 / (residuals - gamma),
///
/// and gamma = weights - decay tr((J'J + decay I)^-1) counts the weights that the data determine.
template <Real Scalar>
struct Evidence {
  bool adapts = true;
  double decay = 0;
  double precision = 0;
  double gamma = 0;
  double training_error = 0;                       ///< The mean squared residual.
  double validation_error = not_a_number<double>;  ///< The same of the held-out rows, if any.
  std::function<double(const Vector<Scalar>&)> validate;
};

/// The prior's precision before anything is known: as if half of what could be determined were.
template <Real Scalar>
double guess_precision(const Vector<Scalar>& w, double residuals) {
  return std::min(residuals, static_cast<double>(w.size())) / 2 /
         std::max<double>(w.squaredNorm(), 1);
}

/// Adds weight decay to the linear system of a regression without it, and estimates that decay anew
/// at each linearization. So the one Levenberg-Marquardt loop does Bayesian regularisation, on
/// whichever system suits the problem, and no point is linearized twice.
template <Real Scalar>
class EvidenceSystem {
 public:
  using X = Vector<Scalar>;

  EvidenceSystem(const Regression<Scalar>& problem, Evidence<Scalar>& evidence, const X& w,
                 const SystemSettings& settings)
      : inner_(choose_system(problem, w, NoBounds{}, settings)),
        evidence_(evidence),
        residuals_(static_cast<double>(problem.residual_count())) {}

  Scalar cost(const X& w) {
    return penalized(inside([&](auto& system) { return system.cost(w); }), w);
  }

  Scalar linearize(const X& w) {
    const Scalar data_cost = inside([&](auto& system) { return system.linearize(w); });
    evidence_.training_error = 2 * double{data_cost} / residuals_;
    evidence_.validation_error = evidence_.validate(w);
    if (evidence_.adapts && std::isfinite(data_cost)) {
      estimate(w);
    }
    pull_ = decay() * w;
    inside([&](auto& system) {
      gradient_ = system.gradient() + pull_;
      diagonal_ = system.diagonal().array() + decay();
    });
    return penalized(data_cost, w);
  }

  [[nodiscard]] const X& gradient() const { return gradient_; }
  [[nodiscard]] const X& diagonal() const { return diagonal_; }

  bool solve(const X& damping, X& step) {
    if (!solve_data(damping.array() + decay(), step)) {
      return false;
    }
    solve_again(pull_, spare_);
    step -= spare_;
    return true;
  }

  void solve_again(const X& b, X& out) {
    out.resize(b.size());
    inside([&](auto& system) { system.solve_again(b, out); });
  }

  void multiply(const X& v, X& out) {
    inside([&](auto& system) { system.multiply(v, out); });
    out += decay() * v;
  }

  [[nodiscard]] std::string_view method() {
    return inside([](auto& system) -> std::string_view { return system.method(); });
  }

 private:
  using Inner = decltype(choose_system(std::declval<const Regression<Scalar>&>(), X(), NoBounds{},
                                       std::declval<const SystemSettings&>()));

  template <Object Visitor>
  auto inside(Visitor visitor) {
    if constexpr (LinearSystem<Inner, X>) {
      return visitor(inner_);
    } else {
      return std::visit(visitor, inner_);
    }
  }

  [[nodiscard]] Scalar decay() const { return static_cast<Scalar>(evidence_.decay); }

  [[nodiscard]] Scalar penalized(Scalar data_cost, const X& w) const {
    return data_cost + decay() * w.squaredNorm() / 2;
  }

  bool solve_data(const X& damping, X& step) {
    step.resize(damping.size());
    return inside([&](auto& system) { return system.solve(damping, step); });
  }

  void estimate(const X& w) {
    Evidence<Scalar>& e = evidence_;
    const Index point = points_++;
    if (point == 0) {
      e.precision = guess_precision(w, residuals_);
      return;  // A random start says nothing about the noise.
    }
    // Gamma costs a factorisation, and drifts more slowly as it settles. With no held-out error to
    // bound the noise, it is kept fresh where that is cheap, and where a stale one could inflate
    // the noise without limit.
    const bool fresh =
        std::isnan(e.validation_error) && (w.size() <= 100 || 2 * e.gamma > residuals_);
    if (point > 1 && (fresh || point >= next_count_)) {
      count_parameters(w);
      next_count_ = point + std::clamp<Index>(point / 2, 4, 12);
    }
    const double noise = e.training_error * residuals_ / std::max(1.0, residuals_ - e.gamma);
    const double wanted = e.precision * std::fmin(noise, e.validation_error);
    // A decay that fell freely would let the fit interpolate before it had been smoothed, and zero
    // noise is a fixed point. With nothing to fit the weights vanish, and it would grow for ever.
    e.decay = std::fmin(std::max(wanted, e.decay / 3), 1e6 * residuals_);
  }

  /// Hutchinson's estimate of the trace needs only solves, which every system offers. Its variance
  /// is under 2 gamma / probes. The probes stay the same, so that the decay can settle.
  void count_parameters(const X& w) {
    constexpr int probes = 8;
    if (!solve_data(X::Constant(w.size(), decay()), spare_)) {
      return;  // The decay is below the rounding of J'J, where it no longer matters.
    }
    Random random;
    X probe(w.size());
    double gamma = 0;
    for (int k = 0; k < probes; ++k) {
      std::generate(probe.begin(), probe.end(), [&] { return random.below(2) * 2 - 1; });
      solve_again(probe, spare_);
      gamma += probe.dot(probe - decay() * spare_) / probes;
    }
    if (gamma > 0) {
      evidence_.gamma = std::min(gamma, residuals_);
      evidence_.precision = std::max(evidence_.gamma, 1.0) / w.squaredNorm();
    }
  }

  Inner inner_;
  Evidence<Scalar>& evidence_;
  double residuals_;
  Index points_ = 0;
  Index next_count_ = 0;
  X pull_, gradient_, diagonal_, spare_;
};

/// A regression whose weight decay is `evidence`'s.
template <Real Scalar>
struct EvidenceProblem {
  static constexpr bool uniform_scale = true;

  const Regression<Scalar>& data;
  Evidence<Scalar>& evidence;

  [[nodiscard]] Index residual_count() const { return data.residual_count(); }

  [[nodiscard]] EvidenceSystem<Scalar> linear_system(const Vector<Scalar>& w,
                                                     const SystemSettings& settings) const {
    return {data, evidence, w, settings};
  }
};

}  // namespace ravine::detail
