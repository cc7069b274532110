// Dense problems with analytic Jacobians, beside Ceres, MINPACK, GSL and Eigen.

#include <memory>

#include <ravine/stats/covariance.hpp>

#include "benchmarks/curves/answers.hpp"
#include "benchmarks/support/equal_accuracy.hpp"

#ifdef RAVINE_HAS_CERES
#include "benchmarks/support/tiny_solver.hpp"
#endif

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::detail::join;
using support::Contestant;
using support::Order;

/// y = u + u^3 / 10 with u = A x, plus noise.
template <ravine::Real Scalar>
class Cubic {
 public:
  using Vector = ravine::Vector<Scalar>;
  using Matrix = ravine::Matrix<Scalar>;

  /// With `twins`, the last two parameters have the same effect.
  Cubic(int rows, int columns, bool twins = false) {
    ravine::Random random;
    MatrixXd a = random.normal(rows, columns) / std::sqrt(columns);
    a.col(columns - 1) = a.col(twins ? columns - 2 : columns - 1).eval();
    const Eigen::ArrayXd u = a * random.normal(columns, 1);
    by_rows_ = by_columns_ = a.cast<Scalar>();
    values_ = (u + u.cube() / 10 + 0.05 * random.normal(rows, 1).array()).template cast<Scalar>();
  }

  [[nodiscard]] Index residual_count() const { return values_.size(); }
  [[nodiscard]] Index parameter_count() const { return by_rows_.cols(); }

  void residuals(const Vector& x, Vector& r) const { evaluate(x.data(), r.data(), nullptr); }
  void linearize(const Vector& x, Vector& r, Matrix& jacobian) const {
    evaluate(x.data(), r.data(), jacobian.data());
  }

  /// `count` rows from `first` on, or all.
  void evaluate(const Scalar* x, Scalar* r, Scalar* jacobian, Order order = Order::columns,
                Index first = 0, Index count = 0) const {
    const Index m = count > 0 ? count : residual_count();
    const Index n = parameter_count();
    auto u = Vector::Map(r, m);
    u.noalias() = by_columns_.middleRows(first, m) * Vector::Map(x, n);
    slopes_ = 1 + Scalar(0.3) * u.array().square();
    u = u.array() + u.array().cube() / 10 - values_.segment(first, m);
    if (jacobian != nullptr && order == Order::rows) {
      RowMatrix::Map(jacobian, m, n) = slopes_.asDiagonal() * by_rows_.middleRows(first, m);
    } else if (jacobian != nullptr) {
      Matrix::Map(jacobian, m, n) = slopes_.asDiagonal() * by_columns_.middleRows(first, m);
    }
  }

 private:
  using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Matrix by_columns_;
  RowMatrix by_rows_;
  Eigen::Array<Scalar, Eigen::Dynamic, 1> values_;
  mutable Vector slopes_;
};

struct InBlocks {
  const Cubic<double>& whole;

  [[nodiscard]] Index residual_count() const { return whole.residual_count(); }
  void residual_rows(const VectorXd& x, Index first, VectorXd& r) const {
    whole.evaluate(x.data(), r.data(), nullptr, Order::columns, first, r.size());
  }
  void linearize_rows(const VectorXd& x, Index first, VectorXd& r, MatrixXd& jacobian) const {
    whole.evaluate(x.data(), r.data(), jacobian.data(), Order::columns, first, r.size());
  }
};

/// `solve(tolerance, x)` starts from zero.
template <ravine::Real Scalar, std::invocable<double, ravine::Vector<Scalar>&> Solve>
Contestant from_zero(const std::string& name, const Cubic<Scalar>& problem, Solve solve) {
  return {name, [&problem, solve](double tolerance, MatrixXd& found) {
            ravine::Vector<Scalar> x = ravine::Vector<Scalar>::Zero(problem.parameter_count());
            solve(tolerance, x);
            found = x.template cast<double>();
          }};
}

template <ravine::Real Scalar>
Contestant ours(const Cubic<Scalar>& problem) {
  return from_zero("ravine", problem, [&](double tolerance, auto& x) {
    ravine::LevenbergMarquardt<Scalar>({.tolerance = tolerance, .threads = 1}).minimize(problem, x);
  });
}

template <ravine::Real Real>
Contestant tiny_solver([[maybe_unused]] const Cubic<Real>& problem) {
#ifdef RAVINE_HAS_CERES
  struct Function {
    using Scalar = Real;
    enum { NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = Eigen::Dynamic };
    const Cubic<Real>& given;

    [[nodiscard]] int NumResiduals() const { return static_cast<int>(given.residual_count()); }
    [[nodiscard]] int NumParameters() const { return static_cast<int>(given.parameter_count()); }
    bool operator()(const Scalar* x, Scalar* r, Scalar* jacobian) const {
      given.evaluate(x, r, jacobian);
      return true;
    }
  };
  return from_zero("TinySolver", problem, [&](double tolerance, auto& x) {
    support::tuned_tiny_solver<Function>(tolerance).Solve(Function{problem}, &x);
  });
#else
  return {};
#endif
}

support::Race race(const Cubic<double>& problem, const char* remark = "") {
  return {join("dense/", problem.residual_count(), " x ", problem.parameter_count(), remark),
          [&](const MatrixXd& found) {
            VectorXd r(problem.residual_count());
            problem.residuals(found, r);
            return static_cast<double>(r.cast<long double>().squaredNorm());
          }};
}

void add_fits(const Cubic<double>& problem) {
  std::vector contestants{
      ours(problem),
      from_zero(
          "ravine, row blocks", problem,
          [&](double tolerance, VectorXd& x) {
            ravine::LevenbergMarquardt({.tolerance = tolerance}).minimize(InBlocks{problem}, x);
          }),
      tiny_solver(problem)};
  const support::PeerProblem stated{static_cast<int>(problem.residual_count()),
                                    [&](const double* x, double* r, double* jacobian, Order order) {
                                      problem.evaluate(x, r, jacobian, order);
                                    }};
  for (const support::Peer& peer : support::least_squares_peers()) {
    contestants.push_back(from_zero(peer.name, problem, [=](double tolerance, VectorXd& x) {
      peer.solve(stated, {.tolerance = tolerance, .by_qr = false}, x);
    }));
  }
  support::add_race(race(problem), contestants);
}

/// The peers invert J'J by Cholesky if J has full rank, and otherwise factor J with pivots.
void add_covariance(const Cubic<double>& problem, bool full_rank) {
  const Index m = problem.residual_count();
  const Index n = problem.parameter_count();
  const std::string name = join("covariance/", m, " x ", n, full_rank ? "/" : ", singular/");
  const VectorXd x = VectorXd::Constant(n, 0.5);
  support::add_timing(name + "ravine", "first variance", [&problem, x] {
    return ravine::covariance(problem, x, ravine::Sigma::absolute).matrix(0, 0);
  });
  support::add_timing(name + "Eigen", "first variance", [=, &problem] {
    VectorXd r(m);
    MatrixXd jacobian(m, n);
    problem.linearize(x, r, jacobian);
    MatrixXd inverse = MatrixXd::Identity(n, n);
    if (full_rank) {
      MatrixXd gram = MatrixXd::Zero(n, n);
      gram.selfadjointView<Eigen::Lower>().rankUpdate(jacobian.transpose());
      gram.llt().solveInPlace(inverse);
      return inverse(0, 0);
    }
    const Eigen::ColPivHouseholderQR<MatrixXd> qr(jacobian);
    auto leading = inverse.topLeftCorner(qr.rank(), qr.rank());
    qr.matrixR()
        .topLeftCorner(qr.rank(), qr.rank())
        .triangularView<Eigen::Upper>()
        .solveInPlace(leading);
    const MatrixXd root = qr.colsPermutation() * inverse.leftCols(qr.rank());
    return MatrixXd(root * root.transpose())(0, 0);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const Cubic<double> problems[] = {{333, 7}, {5001, 53}, {2000, 200}, {100000, 20}};
  for (const Cubic<double>& problem : problems) {
    add_fits(problem);
    add_covariance(problem, true);
  }
  const Cubic<float> coarse(5001, 53);
  support::Race in_float = race(problems[1], ", in float");
  in_float.allowed_excess = 1e-8;
  support::add_race(in_float, {ours(coarse), tiny_solver(coarse)});
  const Cubic<double> singular[] = {{1201, 31, true}, {1500, 250, true}};
  for (const Cubic<double>& problem : singular) {
    add_covariance(problem, false);
  }
  answers::add_all();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
