#pragma once

#include <functional>
#include <utility>

#include <ravine/problem/autodiff.hpp>

#include <Eigen/Cholesky>

namespace support {

/// A dense least-squares problem of one type, so that a solver is compiled once for many.
struct AnyProblem {
  Eigen::Index rows = 0;
  std::function<void(const Eigen::VectorXd&, Eigen::VectorXd&)> residuals;
  std::function<void(const Eigen::VectorXd&, Eigen::VectorXd&, Eigen::MatrixXd&,
                     ravine::BoundsView<double>)>
      linearize_within;
  bool differenced = false;

  [[nodiscard]] Eigen::Index residual_count() const { return rows; }
  [[nodiscard]] bool is_differenced() const { return differenced; }

  void linearize(const Eigen::VectorXd& x, Eigen::VectorXd& r, Eigen::MatrixXd& jacobian,
                 ravine::BoundsView<double> bounds = {}) const {
    linearize_within(x, r, jacobian, bounds);
  }
};

template <ravine::DenseProblem<Eigen::VectorXd> Problem>
AnyProblem erase(const Problem& problem) {
  return {problem.residual_count(),
          [problem](const Eigen::VectorXd& x, Eigen::VectorXd& r) { problem.residuals(x, r); },
          [problem](const Eigen::VectorXd& x, Eigen::VectorXd& r, Eigen::MatrixXd& jacobian,
                    ravine::BoundsView<double> bounds) {
            ravine::detail::linearize(problem, x, r, jacobian, bounds);
          },
          ravine::detail::is_differenced(problem)};
}

/// A function for `autodiff` of one type, for the same reason.
class AnyResiduals {
  using Number = ravine::Dual<double, ravine::detail::derivatives_per_pass<Eigen::VectorXd>>;
  using Duals = Eigen::Matrix<Number, Eigen::Dynamic, 1>;

 public:
  template <std::invocable<const Eigen::VectorXd&, Eigen::VectorXd&> Function>
  explicit AnyResiduals(Function function) : plain_(function), dual_(function) {}

  void operator()(const Eigen::VectorXd& p, Eigen::VectorXd& r) const { plain_(p, r); }
  void operator()(const Duals& p, Eigen::Map<Duals>& r) const { dual_(p, r); }

 private:
  std::function<void(const Eigen::VectorXd&, Eigen::VectorXd&)> plain_;
  std::function<void(const Duals&, Eigen::Map<Duals>&)> dual_;
};

/// The problem with `rows` residuals from the generic `function(p, r)`, with exact derivatives.
template <ravine::Object Function>
AnyProblem differentiated(Eigen::Index rows, Function function) {
  return erase(ravine::autodiff(rows, AnyResiduals(std::move(function))));
}

/// Whether the Hessian, from differences of the gradient, is positive definite at x, and Newton's
/// step would be short and gain next to nothing.
inline bool is_local_minimum(const AnyProblem& problem, const Eigen::VectorXd& x) {
  Eigen::VectorXd r(problem.rows);
  Eigen::MatrixXd jacobian(problem.rows, x.size());
  const auto gradient = [&](const Eigen::VectorXd& at) -> Eigen::VectorXd {
    problem.linearize(at, r, jacobian);
    return jacobian.transpose() * r;
  };
  Eigen::MatrixXd hessian(x.size(), x.size());
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    const Eigen::VectorXd step = 1e-6 * (x[j] != 0 ? x[j] : 1) * Eigen::VectorXd::Unit(x.size(), j);
    hessian.col(j) = (gradient(x + step) - gradient(x - step)) / (2 * step[j]);
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(hessian);
  const Eigen::VectorXd slope = gradient(x);
  const Eigen::VectorXd step = factor.solve(slope);  // In an endless valley it stays long.
  return factor.info() == Eigen::Success && slope.dot(step) <= 1e-8 * r.squaredNorm() &&
         step.norm() <= 0.01 * x.norm();
}

inline Eigen::VectorXd vector(std::initializer_list<double> values) {
  return Eigen::Map<const Eigen::VectorXd>(values.begin(), std::ssize(values));
}

}  // namespace support
