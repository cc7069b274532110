#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <ravine/core/parallel.hpp>
#include <ravine/stats/fit_lanes.hpp>

namespace ravine {

template <Loss Kind = NoLoss>
struct FitManyOptions {
  /// For each fit. Threads need a model that is `concurrent`.
  LevenbergMarquardtOptions solver{};
  /// None, one column for all data sets, or one for each.
  Eigen::MatrixXd sigmas{};
  Sigma sigma = Sigma::estimated;
  Kind loss{};
  /// Receives the number of fits done so far, from one thread at a time.
  std::function<void(Index done)> progress{};
};

/// Column k of each matrix belongs to data set k.
template <Real Scalar, int Size>
struct ManyFits {
  Matrix<Scalar, Size> parameters;
  Matrix<Scalar, Size>
      standard_errors;  ///< As `covariance` gives them, or NaN without convergence.
  std::vector<Result<Scalar>> results;
};

/// Fits the model of a `curve` to each column of `values`, all measured at the same `times`.
///
/// `starts` has a fixed number of rows, and one column for all data sets or one for each. A data
/// set with a non-finite value or a bad sigma ends with `Status::non_finite_start`, and spoils no
/// other.
template <Object Model, Table Times, Dense Values, Dense Starts, Region Where, Loss Kind = NoLoss>
auto fit_many(const Model& model, const Times& times, const Values& values, const Starts& starts,
              const Where& bounds, const FitManyOptions<Kind>& options = {}) {
  using Scalar = typename Starts::Scalar;
  constexpr int size = Starts::RowsAtCompileTime;
  using X = Vector<Scalar, size>;
  static_assert(detail::holds<SmallPoint<X>>,
                "ravine: fit_many needs starts with 1 to 16 rows at compile time, such "
                "as Eigen::Vector4d or Eigen::Matrix4Xd");
  using Lanes =
      detail::FitLanes<Model, X, detail::MatrixOf<Times>::ColsAtCompileTime != 1, Kind, Where>;

  const Index fits = values.cols();
  const Eigen::MatrixXd& sigmas = options.sigmas;
  const bool own_sigmas = sigmas.cols() > 1;
  detail::validate(options.solver);
  detail::validate_loss(options.loss);
  detail::require(starts.cols() == 1 || starts.cols() == fits, "there are ", starts.cols(),
                  " starts but ", fits, " data sets; give one column for all, or one for each");
  detail::require(!own_sigmas || (sigmas.cols() == fits && sigmas.rows() == values.rows()),
                  "sigmas is ", sigmas.rows(), " x ", sigmas.cols(), " but values is ",
                  values.rows(), " x ", fits, "; give one column for all, or one for each");
  detail::require(
      ThreadSafe<Model> || options.solver.threads <= 1,
      "threads need the promise that the model is safe; pass ravine::concurrent(model)");
  if constexpr (Box<Where>) {
    bounds.validate(size);
  }
  const Matrix<Scalar> predictors = detail::as_matrix(times).template cast<Scalar>();
  const Eigen::VectorXd shared_sigmas =
      sigmas.cols() == 1 ? Eigen::VectorXd(sigmas) : Eigen::VectorXd::Ones(values.rows());
  const typename Lanes::Problem blank(model, predictors, Vector<Scalar>::Zero(values.rows()),
                                      shared_sigmas, options.loss);

  ManyFits<Scalar, size> out{Matrix<Scalar, size>(size, fits), Matrix<Scalar, size>(size, fits),
                             std::vector<Result<Scalar>>(fits)};
  const auto load = [&](Index fit, typename Lanes::Lane& lane) {
    lane.problem().values() = values.col(fit).template cast<Scalar>();
    if (own_sigmas) {
      const auto given = sigmas.col(fit).array();
      lane.problem().weights() = (given > 0 && given < infinity<double>)
                                     .select(given.inverse(), not_a_number<double>)
                                     .template cast<Scalar>();
    }
    lane.begin(starts.col(starts.cols() == 1 ? 0 : fit));
  };
  const auto keep = [&](Index fit, const typename Lanes::Lane& lane) {
    out.parameters.col(fit) = lane.x();
    out.standard_errors.col(fit) = lane.standard_errors(options.sigma);
    out.results[fit] = lane.result();
  };

  const Index task_fits = std::clamp<Index>(fits / 64, 64, 1024);
  const Index tasks = detail::block_count(fits, task_fits);
  const int workers = detail::worker_count(ThreadSafe<Model> ? options.solver.threads : 1, tasks,
                                           1e3 * static_cast<double>(values.size()));
  LevenbergMarquardtOptions each = options.solver;
  each.threads = 1;
  std::vector<std::unique_ptr<Lanes>> lanes(workers);
  std::mutex reporting;
  Index done = 0;
  detail::parallel_for(workers, tasks, [&](Index task, int worker) {
    if (!lanes[worker]) {
      lanes[worker] = std::make_unique<Lanes>(blank, predictors, bounds, each);
    }
    const Index last = std::min(fits, (task + 1) * task_fits);
    lanes[worker]->run(task * task_fits, last, load, keep);
    if (options.progress) {
      const std::scoped_lock lock(reporting);
      options.progress(done += last - task * task_fits);
    }
  });
  return out;
}

template <Object Model, Table Times, Dense Values, Dense Starts, Loss Kind = NoLoss>
auto fit_many(const Model& model, const Times& times, const Values& values, const Starts& starts,
              const FitManyOptions<Kind>& options = {}) {
  return fit_many(model, times, values, starts, NoBounds{}, options);
}

}  // namespace ravine
