#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include <ravine/core/triangle.hpp>
#include <ravine/problem/dual.hpp>
#include <ravine/problem/least_squares.hpp>

namespace ravine {

/// A point small enough for all its derivatives, and J'J, to live in registers and on the stack.
template <class X>
concept SmallPoint =
    Point<X> && X::RowsAtCompileTime != Eigen::Dynamic && X::RowsAtCompileTime <= 16;

namespace detail {

/// Variable k if the dual has that many partials, and otherwise a constant.
template <DualNumber D>
D seeded(typename D::Value value, Index k) {
  return k >= 0 && k < D::count ? D::variable(value, static_cast<int>(k)) : D(value);
}

/// Makes duals of x. Those from `first` on, as many as a dual has partials, are its variables.
template <Column X, Column Duals>
void seed(const X& x, Index first, Duals& duals) {
  for (Index j = 0; j < x.size(); ++j) {
    duals[j] = seeded<typename Duals::Scalar>(x[j], j - first);
  }
}

/// How many derivatives one pass over a model takes.
template <Point X>
inline constexpr int derivatives_per_pass =
    SmallPoint<X> ? int{X::RowsAtCompileTime} : std::max(8, Pack<typename X::Scalar>::size);

/// Room for `count` values: on the stack if they are few, and otherwise in the workspace.
template <std::default_initializable T>
class Room {
 public:
  Room(Index count, Workspace& workspace) : values_(place(count, workspace), count) {}
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room() = default;

  Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>>& values() { return values_; }

 private:
  static constexpr Index capacity = 256;
  struct Large {
    Eigen::Matrix<T, Eigen::Dynamic, 1> values;
  };

  T* place(Index count, Workspace& workspace) {
    if (count <= capacity) {
      std::uninitialized_value_construct_n(reinterpret_cast<T*>(bytes_), count);
      return std::launder(reinterpret_cast<T*>(bytes_));
    }
    return workspace.get<Large>().values.setZero(count).data();
  }

  alignas(T) std::byte bytes_[capacity * sizeof(T)];
  Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>> values_;
};

}  // namespace detail

/// A least-squares problem whose Jacobian comes from dual numbers. See `autodiff`.
template <Object Function>
class AutoDiff {
 public:
  static constexpr bool cheap_derivatives = true;

  AutoDiff(Index residual_count, Function function)
      : count_(residual_count), function_(std::move(function)) {
    detail::require(count_ > 0, "autodiff was given ", count_, " residuals; it needs at least one");
  }

  [[nodiscard]] Index residual_count() const { return count_; }

  template <Point X>
  void residuals(const X& x, Vector<typename X::Scalar>& r) const {
    evaluate(x, r);
  }

  template <Point X, Real Scalar = typename X::Scalar>
  void linearize(const X& x, Vector<Scalar>& r, Matrix<Scalar>& jacobian) const {
    Variables<X> p(x.size());
    Eigen::Matrix<DualOf<X>, Eigen::Dynamic, 1> rows(count_);
    for (Index first = 0; first < x.size(); first += DualOf<X>::count) {
      detail::seed(x, first, p);
      if (first > 0) {
        rows.setZero();  // The function may add to r.
      }
      Eigen::Map<decltype(rows)> view(rows.data(), count_);
      evaluate(p, view);
      const Index width = std::min<Index>(DualOf<X>::count, x.size() - first);
      for (Index i = 0; i < count_; ++i) {
        r[i] = rows[i].value();
        for (int k = 0; k < width; ++k) {
          jacobian(i, first + k) = rows[i].partial(k);
        }
      }
    }
  }

  // The fixed-size path, which never forms J.

  template <SmallPoint X>
  typename X::Scalar cost(const X& x, const Context& context) const {
    detail::Room<typename X::Scalar> r(count_, context.workspace);
    evaluate(x, r.values());
    return r.values().squaredNorm() / 2;
  }

  template <SmallPoint X, Real Scalar, int Size>
  void normal_equations(const X& x, Products /*products*/, const Context& context,
                        NormalEquations<Scalar, Size>& out) const {
    using Partials = typename DualOf<X>::Partials;
    detail::Room<DualOf<X>> rows(count_, context.workspace);
    differentiate(x, rows);
    Partials columns[Size];
    Partials gradient;
    Scalar squares = 0;
    for (const DualOf<X>& row : rows.values()) {
      RAVINE_UNROLL for (int j = 0; j < Size; ++j) {
        columns[j] = columns[j] + row.partials() * row.partial(j);
      }
      gradient = gradient + row.partials() * row.value();
      squares += row.value() * row.value();
    }
    RAVINE_UNROLL for (int j = 0; j < Size; ++j) {
      out.gradient[j] = gradient[j];
      RAVINE_UNROLL for (int i = 0; i < Size; ++i) { out.matrix(i, j) = columns[j][i]; }
    }
    out.cost = squares / 2;
  }

  template <SmallPoint X, Real Scalar, int Size>
  void factor_rows(const X& x, const Context& context, Matrix<Scalar, Size, Size>& triangle) const {
    constexpr int height = 16;
    detail::Room<DualOf<X>> rows(count_, context.workspace);
    differentiate(x, rows);
    for (Index first = 0; first < count_; first += height) {
      Matrix<Scalar, height, Size> block;
      for (int i = 0; i < height; ++i) {
        for (int j = 0; j < Size; ++j) {
          block(i, j) = first + i < count_ ? rows.values()[first + i].partial(j) : 0;
        }
      }
      detail::absorb_rows(block, triangle);
    }
  }

  template <SmallPoint X>
  void cross_gradient(const X& x, const X& trial, const Context& context, X& out) const {
    detail::Room<DualOf<X>> rows(count_, context.workspace);
    detail::Room<typename X::Scalar> r(count_, context.workspace);
    differentiate(x, rows);
    evaluate(trial, r.values());
    typename DualOf<X>::Partials sum;
    for (Index i = 0; i < count_; ++i) {
      sum = sum + rows.values()[i].partials() * r.values()[i];
    }
    for (int j = 0; j < out.size(); ++j) {
      out[j] = sum[j];
    }
  }

 private:
  template <Point X>
  using DualOf = Dual<typename X::Scalar, detail::derivatives_per_pass<X>>;
  template <Point X>
  using Variables =
      Eigen::Matrix<DualOf<X>, SmallPoint<X> ? int{X::RowsAtCompileTime} : Eigen::Dynamic, 1>;

  template <Column Parameters, Column Residuals>
  RAVINE_FLATTEN EIGEN_DONT_INLINE void evaluate(const Parameters& p, Residuals& r) const {
    static_assert(detail::holds<std::invocable<const Function&, const Parameters&, Residuals&>>,
                  "ravine: autodiff needs a function of (const auto& p, auto& r); for one that "
                  "takes Eigen::VectorXd, use ravine::finite_difference");
    if constexpr (std::invocable<const Function&, const Parameters&, Residuals&>) {
      if constexpr (!DualNumber<typename Residuals::Scalar>) {
        r.setZero();  // As the duals are.
      }
      function_(p, r);
    }
  }

  template <SmallPoint X>
  void differentiate(const X& x, detail::Room<DualOf<X>>& rows) const {
    Variables<X> p;
    detail::seed(x, 0, p);
    evaluate(p, rows.values());
  }

  Index count_;
  Function function_;
};

/// The problem whose `residual_count` residuals `function(p, r)` writes. p and r are Eigen vectors
/// of plain or dual numbers, so the function must be generic in both.
template <Object Function>
AutoDiff<Function> autodiff(Index residual_count, Function function) {
  return {residual_count, std::move(function)};
}

}  // namespace ravine
