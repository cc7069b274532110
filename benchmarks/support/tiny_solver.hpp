#pragma once

#include <ravine/core/types.hpp>

#include <ceres/jet.h>
#include <ceres/tiny_solver.h>

namespace support {

/// Gives TinySolver the generic `function(p, r)`, differentiated by Ceres's jets.
template <int Size, ravine::Object Function>
class JetFunction {
 public:
  using Scalar = double;
  enum { NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = Size };

  JetFunction(Eigen::Index rows, Function residuals) : function(residuals), jets_(rows) {}

  [[nodiscard]] int NumResiduals() const { return static_cast<int>(jets_.size()); }

  RAVINE_FLATTEN bool operator()(const double* p, double* r, double* jacobian) const {
    if (jacobian == nullptr) {
      function(p, r);
      return true;
    }
    Jet seeded[Size];
    for (int j = 0; j < Size; ++j) {
      seeded[j] = Jet(p[j], j);
    }
    function(seeded, jets_.data());
    Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Size>> rows(jacobian, jets_.size(), Size);
    for (Eigen::Index i = 0; i < jets_.size(); ++i) {
      r[i] = jets_[i].a;
      rows.row(i) = jets_[i].v;
    }
    return true;
  }

  Function function;

 private:
  using Jet = ceres::Jet<double, Size>;

  mutable Eigen::Matrix<Jet, Eigen::Dynamic, 1> jets_;
};

/// With the one test of convergence that needs no further evaluation: that on the step.
template <ravine::Object Function>
ceres::TinySolver<Function> tuned_tiny_solver(double tolerance) {
  ceres::TinySolver<Function> solver;
  solver.options.max_num_iterations = 100000;
  solver.options.parameter_tolerance = static_cast<typename Function::Scalar>(tolerance);
  solver.options.gradient_tolerance = solver.options.function_tolerance =
      solver.options.cost_threshold = 0;
  return solver;
}

}  // namespace support
