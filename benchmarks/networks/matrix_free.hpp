#pragma once

#include "benchmarks/networks/task.hpp"

#ifdef RAVINE_HAS_GSL
#include <gsl/gsl_multilarge_nlinear.h>
#endif

// Matrix-free problems that are no networks, solved from x = -1 to a mean squared residual of
// 1e-20.

namespace networks {

using In = const Eigen::Ref<const VectorXd>&;
using Out = Eigen::Ref<VectorXd>;

inline double target_cost(Index n) { return 1e-20 * static_cast<double>(n) / 2; }

inline void add_neighbours(In v, double before, double after, Out& out) {
  out.tail(v.size() - 1) += before * v.head(v.size() - 1);
  out.head(v.size() - 1) += after * v.tail(v.size() - 1);
}

/// Broyden's tridiagonal function: r[i] = (3 - 2 x[i]) x[i] - x[i-1] - 2 x[i+1] + 1.
struct Broyden {
  Index n;

  [[nodiscard]] Index residual_count() const { return n; }

  void residuals(In x, Out r) const {
    r = (3 - 2 * x.array()) * x.array() + 1;
    add_neighbours(x, -1, -2, r);
  }
  void jacobian_times(In x, In v, Out out) const {
    out = (3 - 4 * x.array()) * v.array();
    add_neighbours(v, -1, -2, out);
  }
  void jacobian_transpose_times(In x, In u, Out out) const {
    out = (3 - 4 * x.array()) * u.array();
    add_neighbours(u, -2, -1, out);
  }
};

/// Diffusion with a cubic sink: r[i] = (2.2 + x[i]^2) x[i] - x[i-1] - x[i+1] - source[i].
struct Diffusion {
  Index n;
  VectorXd source = ravine::Random().normal(n, 1);

  [[nodiscard]] Index residual_count() const { return n; }

  void residuals(In x, Out r) const {
    r = (2.2 + x.array().square()) * x.array() - source.array();
    add_neighbours(x, -1, -1, r);
  }
  void jacobian_times(In x, In v, Out out) const {
    out = (2.2 + 3 * x.array().square()) * v.array();
    add_neighbours(v, -1, -1, out);
  }
  void jacobian_transpose_times(In x, In u, Out out) const { jacobian_times(x, u, out); }
};

template <class T>
concept Equations = ravine::MatrixFreeProblem<T, VectorXd>;

/// `solve` returns the final cost.
template <Equations Problem>
void time_equations(benchmark::State& state, Index n, double (*solve)(Problem&, VectorXd&)) {
  Problem problem{n};
  for ([[maybe_unused]] auto repeat : state) {
    VectorXd x = VectorXd::Constant(n, -1);
    const auto start = Clock::now();
    if (!(solve(problem, x) <= target_cost(n))) {
      return state.SkipWithError("the target was not reached");
    }
    state.SetIterationTime(seconds_since(start));
  }
}

template <Equations Problem>
double solve_with_ravine(Problem& problem, VectorXd& x) {
  const auto stop = [&](const ravine::Progress<>& progress) {
    return progress.cost <= target_cost(x.size()) ? ravine::Action::stop : ravine::Action::proceed;
  };
  return ravine::LevenbergMarquardt({.threads = 1}).minimize(problem, x, stop).cost;
}

#ifdef RAVINE_HAS_GSL
inline Eigen::Map<VectorXd> view(const gsl_vector* v) {
  return {v->data, static_cast<Index>(v->size)};
}

/// By its Steihaug-Toint method, the only one of its large solvers that needs no J'J.
template <Equations Problem>
double solve_with_gsl(Problem& problem, VectorXd& x) {
  gsl_multilarge_nlinear_fdf functions{};
  functions.n = functions.p = x.size();
  functions.params = &problem;
  functions.f = [](const gsl_vector* at, void* self, gsl_vector* r) {
    static_cast<Problem*>(self)->residuals(view(at), view(r));
    return 0;
  };
  functions.df = [](CBLAS_TRANSPOSE_t transpose, const gsl_vector* at, const gsl_vector* u,
                    void* self, gsl_vector* out, gsl_matrix* /*gram*/) {
    const auto product =
        transpose == CblasTrans ? &Problem::jacobian_transpose_times : &Problem::jacobian_times;
    (static_cast<Problem*>(self)->*product)(view(at), view(u), view(out));
    return 0;
  };
  gsl_multilarge_nlinear_parameters options = gsl_multilarge_nlinear_default_parameters();
  options.trs = gsl_multilarge_nlinear_trs_cgst;
  options.solver = gsl_multilarge_nlinear_solver_none;
  options.scale = gsl_multilarge_nlinear_scale_levenberg;
  auto* const solver =
      gsl_multilarge_nlinear_alloc(gsl_multilarge_nlinear_trust, &options, x.size(), x.size());
  const gsl_vector_view start = gsl_vector_view_array(x.data(), x.size());
  gsl_multilarge_nlinear_init(&start.vector, &functions, solver);
  double cost = ravine::infinity<double>;
  while (cost > target_cost(x.size()) && gsl_multilarge_nlinear_iterate(solver) == 0) {
    cost = view(gsl_multilarge_nlinear_residual(solver)).squaredNorm() / 2;
  }
  gsl_multilarge_nlinear_free(solver);
  return cost;
}
#endif

template <Equations Problem>
void add_equations(const std::string& label, Index n) {
  const std::string name =
      "matrix-free steps/" + label + " with " + std::to_string(n) + " variables";
  add(name + "/ravine",
      [=](benchmark::State& s) { time_equations(s, n, solve_with_ravine<Problem>); });
#ifdef RAVINE_HAS_GSL
  add(name + "/gsl", [=](benchmark::State& s) { time_equations(s, n, solve_with_gsl<Problem>); });
#endif
}

}  // namespace networks
