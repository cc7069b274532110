#pragma once

#include <ravine/sparse/schur_solver.hpp>
#include <ravine/step/conjugate_gradients.hpp>

namespace ravine::detail {

/// Solves with J'J + diag(d) even where d is lost in the rounding of J'J. Vectors are in the plan's
/// order.
///
/// A Cholesky factor cannot see directions that weak, so it would creep along them or take them for
/// converged. The factor is then made with a little more damping, and preconditions conjugate
/// gradients on products with J itself. They take about one iteration for each weak direction.
template <Real Scalar>
class RefinedSolver {
  using X = Vector<Scalar>;

 public:
  RefinedSolver(const BlockPattern& jacobian, const Scalar* values, const SystemSettings& settings)
      : schur_(jacobian, settings), values_(values) {}

  [[nodiscard]] const SchurSolver<Scalar>& schur() const { return schur_; }
  [[nodiscard]] BlockMatrix<Scalar> jacobian() const { return {schur_.plan().jacobian, values_}; }

  /// How many dampings were factored since the last `update`.
  [[nodiscard]] int factorizations() const { return factorizations_; }

  /// Follows a change in J's values, writes J'r, and returns the diagonal of J'J.
  const X& update(const X& r, X& gradient) {
    factorizations_ = 0;
    diagonal_.setZero(std::ssize(schur_.plan().parameters));
    gradient.setZero(diagonal_.size());
    jacobian().add_transposed_product(r.data(), gradient.data(), diagonal_.data());
    return diagonal_;
  }

  /// out = J'J v.
  void multiply(const X& v, X& out) {
    rows_.setZero(jacobian().pattern.rows());
    jacobian().add_product(v.data(), rows_.data());
    out.setZero(v.size());
    jacobian().add_transposed_product(rows_.data(), out.data(), nullptr);
  }

  bool factor(const X& damping) {
    if (factorizations_ == 0 || damping.cwiseMax(floor_ * diagonal_) != schur_.damping()) {
      while (!schur_.factor(values_, damping.cwiseMax(floor_ * diagonal_))) {
        if (floor_ > 1) {
          factorizations_ = 0;
          return false;
        }
        floor_ *= 8;
      }
      ++factorizations_;
    }
    damping_ = damping.array().isInf().select(0, damping);
    excess_ = (floor_ * diagonal_).cwiseQuotient(damping).maxCoeff();
    return true;
  }

  void solve_in_place(X& b) {
    if (excess_ <= 1) {
      return schur_.solve_in_place(b);
    }
    right_side_ = b;
    gradients_.solve([&](const X& v, X& out) { multiply(v, out); }, damping_,
                     [&](const X& v, X& out) { schur_.solve_in_place(out = v); }, most_iterations,
                     // The factor understates what is left to gain by `excess_` at most.
                     [&](const CgState& state) { return state.left * excess_ <= 1e-4; },
                     right_side_, b);
  }

 private:
  static constexpr Index most_iterations = 100;

  SchurSolver<Scalar> schur_;
  const Scalar* values_;
  ConjugateGradients<Scalar> gradients_;
  X diagonal_, damping_, rows_, right_side_;
  /// The least damping that the factor takes, as a share of the diagonal. Each failure raises it.
  Scalar floor_ = 4 * epsilon<Scalar>;
  double excess_ = 0;  ///< The most that the factor's damping exceeds the one wanted, as a ratio.
  int factorizations_ = 0;
};

}  // namespace ravine::detail
