#pragma once

#ifdef RAVINE_HAS_GSL
#include <gsl/gsl_cblas.h>  // The same declarations; the two headers cannot meet.
#else
#include <cblas.h>
#endif

#include "benchmarks/networks/task.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void openblas_set_num_threads(int count);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info);
void dpotrs_(const char* uplo, const int* n, const int* columns, const double* a, const int* lda,
             double* b, const int* ldb, int* info);
void spotrf_(const char* uplo, const int* n, float* a, const int* lda, int* info);
void spotrs_(const char* uplo, const int* n, const int* columns, const float* a, const int* lda,
             float* b, const int* ldb, int* info);
}
// NOLINTEND(readability-identifier-naming)

namespace networks {

/// Every peer on OpenBLAS gets one thread, as Ravine does.
inline const bool one_blas_thread = (openblas_set_num_threads(1), true);

/// The first for float, and the second for double.
template <ravine::Real Scalar, ravine::Object ForFloat, ravine::Object ForDouble>
constexpr auto routine(ForFloat for_float, ForDouble for_double) {
  return std::get<std::same_as<Scalar, float> ? 0 : 1>(std::pair(for_float, for_double));
}

/// One Levenberg-Marquardt iteration on an explicit Jacobian, through OpenBLAS. It has the use of
/// Ravine's vectorised passes for J and for the trial cost, and writes J in the fastest order.
template <ravine::Real Scalar>
class Textbook {
 public:
  explicit Textbook(const TaskIn<Scalar>& task)
      : data_{task.net, ravine::detail::Samples<Scalar>(task.x),
              ravine::detail::Samples<Scalar>(task.y)},
        problem_(task.problem()),
        start_(task.start),
        n_(static_cast<int>(start_.size())) {}

  /// Returns the cost after the step.
  double iterate() {
    const X step = task_is_wide() ? dual_step() : primal_step();
    return problem_.cost(start_ - step, {workspace_, 1});
  }

 private:
  using X = ravine::Vector<Scalar>;

  static constexpr auto syrk = routine<Scalar>(cblas_ssyrk, cblas_dsyrk);
  static constexpr auto gemv = routine<Scalar>(cblas_sgemv, cblas_dgemv);

  [[nodiscard]] bool task_is_wide() const { return data_.residual_count() < n_; }

  /// J in blocks of rows that stay in cache, which is faster than the whole.
  X primal_step() {
    const Index samples = 512;
    gram_.setZero(n_, n_);
    X gradient = X::Zero(n_);
    for (Index first = 0; first < data_.inputs.rows(); first += samples) {
      const int m = linearize(data_.all_rows().part(first, samples));
      const auto stride = static_cast<int>(jacobian_.stride);
      syrk(CblasColMajor, CblasLower, CblasTrans, n_, m, 1, jacobian_.data, stride, 1, gram_.data(),
           n_);
      gemv(CblasColMajor, CblasTrans, m, n_, 1, jacobian_.data, stride, r_.data(), 1, 1,
           gradient.data(), 1);
    }
    solve(gradient);
    return gradient;
  }

  X dual_step() {
    const int m = linearize(data_.all_rows());
    const auto stride = static_cast<int>(jacobian_.stride);
    gram_.resize(m, m);
    syrk(CblasColMajor, CblasLower, CblasNoTrans, m, n_, 1, jacobian_.data, stride, 0, gram_.data(),
         m);
    solve(r_);
    X step(n_);
    gemv(CblasColMajor, CblasTrans, m, n_, 1, jacobian_.data, stride, r_.data(), 1, 0, step.data(),
         1);
    return step;
  }

  /// J and r for these samples, one output after another. Returns the number of rows.
  int linearize(ravine::detail::Rows rows) {
    const Index outputs = data_.net.output_count();
    jacobian_ = buffer_.shape(rows.count * outputs, n_);
    r_.resize(jacobian_.rows);
    for (Index done = 0; done < rows.count; done += ravine::detail::pass_rows) {
      const ravine::detail::Rows part = rows.part(done, ravine::detail::pass_rows);
      block_.evaluate(data_, start_.data(), part, outputs);
      block_.pass().sensitivities(start_.data(), block_.scales());
      for (Index k = 0; k < outputs; ++k) {
        const Index top = k * rows.count + done;
        r_.segment(top, part.count) = block_.residuals().map().col(k).head(part.count);
        write_jacobian(data_.net.layers(), block_.pass(), k, 0, part.count, 1,
                       jacobian_.middle_rows(top, part.count));
      }
    }
    return static_cast<int>(jacobian_.rows);
  }

  void solve(X& b) {
    const auto size = static_cast<int>(b.size());
    const int one = 1;
    int info = 0;
    gram_.diagonal().array() += static_cast<Scalar>(first_damping * gram_.trace() / n_);
    routine<Scalar>(spotrf_, dpotrf_)("L", &size, gram_.data(), &size, &info);
    routine<Scalar>(spotrs_, dpotrs_)("L", &size, &one, gram_.data(), &size, b.data(), &size,
                                      &info);
  }

  ravine::detail::RegressionData<Scalar> data_;
  ravine::Regression<Scalar> problem_;
  X start_;
  int n_;
  ravine::Workspace workspace_;
  ravine::detail::RegressionBlock<Scalar> block_;
  ravine::detail::PanelBuffer<Scalar> buffer_;
  ravine::detail::Panel<Scalar> jacobian_;
  X r_;
  ravine::Matrix<Scalar> gram_;
};

/// Times the textbook iteration, and checks that it lands where Ravine's first step does.
template <ravine::Real Scalar = double>
void time_textbook(benchmark::State& state, const Shape& shape) {
  const TaskIn<Scalar> task(shape);
  ravine::Vector<Scalar> w = task.start;
  const auto ours =
      ravine::LevenbergMarquardt<Scalar>(plain_steps(1, 1)).minimize(task.problem(), w);
  Textbook<Scalar> textbook(task);
  if (std::abs(textbook.iterate() - ours.cost) > 1e-4 * ours.initial_cost) {
    return state.SkipWithError("the two steps differ");
  }
  time_calls(state, [&] { benchmark::DoNotOptimize(textbook.iterate()); });
}

}  // namespace networks
