#pragma once

#include <algorithm>

#include <ravine/core/huge_pages.hpp>
#include <ravine/core/strips.hpp>
#include <ravine/problem/least_squares.hpp>
#include <ravine/step/linear_system.hpp>

namespace ravine::detail {

/// The most bytes that a dense dual step needs: J, J J' and its factor, and the same again for QR.
template <Real Scalar>
double dense_dual_bytes(Index residuals, Index parameters) {
  const auto m = static_cast<double>(residuals);
  return sizeof(Scalar) * m * (2 * static_cast<double>(parameters) + 6 * m);
}

/// A wide J and the work on it that does not depend on the problem's type.
template <Real Scalar>
class WideJacobian {
 public:
  using X = Vector<Scalar>;

  WideJacobian(Index rows, const SystemSettings& settings)
      : threads_(settings.context.threads), held_(settings.context.workspace.get<Held>()) {
    const double bytes = dense_dual_bytes<Scalar>(rows, settings.parameters);
    require(bytes <= settings.memory_limit, "the Jacobian and its dual system need ", bytes / 1e9,
            " GB of memory, but memory_limit is ", settings.memory_limit / 1e9,
            " GB; raise it, or give the problem jacobian_times and jacobian_transpose_times");
    held_.r.resize(rows);
    held_.trial_r.resize(rows);
    held_.jacobian.resize(rows, settings.parameters);
    ask_for_huge_pages(held_.jacobian.data(), held_.jacobian.size() * sizeof(Scalar));
    held_.jacobian.setZero();
  }

  [[nodiscard]] static Scalar decay() { return 0; }
  [[nodiscard]] const X& residuals() const { return held_.r; }
  [[nodiscard]] const X& trial_residuals() const { return held_.trial_r; }
  [[nodiscard]] const Matrix<Scalar>& jacobian() const { return held_.jacobian; }

  void times(const X& v, X& out) const {
    out.setZero(jacobian().rows());
    constexpr Index slice = 16;  // Few enough columns for the processor to foresee each.
    for (Index j = 0; j < v.size(); j += slice) {
      const Index width = std::min(slice, v.size() - j);
      multiply(panel(jacobian()).middle_columns(j, width), panel(v).middle_rows(j, width),
               Update::add, panel(out));
    }
  }

  void transpose_times(const X& u, X& out) const {
    out.resize(jacobian().cols());
    inner_tiles<Scalar>(panel(jacobian()), panel(u), Update::assign, panel(out));
  }

  void kernel(const X& scales, Matrix<Scalar>& out) const {
    constexpr Index slice = 192;
    const Index m = jacobian().rows();
    Strips<Scalar>& strips = held_.strips;
    out.setZero(m, m);
    for (Index first = 0; first < scales.size(); first += slice) {
      const Index width = std::min(slice, scales.size() - first);
      strips.reshape(m, width);
      take_scaled(panel(jacobian()).middle_columns(first, width), &scales[first]);
      strips.update_lower(Update::add, panel(out), threads_);
    }
  }

 protected:
  struct Held {
    X r, trial_r;
    Matrix<Scalar> jacobian;
    Strips<Scalar> strips;
  };

  [[nodiscard]] Held& held() const { return held_; }

  /// J'r and the squared norms of the columns, in one pass over J.
  void sum_columns(X& gradient, X& diagonal) const {
    gradient.resize(jacobian().cols());
    diagonal.resize(jacobian().cols());
    with_widest_pack<Scalar>([a = panel(jacobian()), r = residuals().data(),
                              slopes = gradient.data(), squares = diagonal.data()]<AnyPack P>() {
      for (Index j = 0; j < a.columns; ++j) {
        P slope = 0;
        P square = 0;
        Index i = 0;
        for (; i + P::size <= a.rows; i += P::size) {
          const P entry = P::load(&a(i, j));
          slope = fma(entry, P::load(r + i), slope);
          square = fma(entry, entry, square);
        }
        Scalar last_slope = 0;
        Scalar last_square = 0;
        for (; i < a.rows; ++i) {
          last_slope += a(i, j) * r[i];
          last_square += a(i, j) * a(i, j);
        }
        slopes[j] = slope.sum() + last_slope;
        squares[j] = square.sum() + last_square;
      }
    });
  }

 private:
  /// Fills the strips with `a` times the scales. It reads `a` in the order in which that lies.
  void take_scaled(Input<Scalar> a, const Scalar* scales) const {
    constexpr Index height = Strips<Scalar>::height;
    constexpr Index group = 8;
    with_widest_pack<Scalar>([a, scales, &strips = held_.strips]<AnyPack P>() {
      for (Index first = 0; first < a.columns; first += group) {
        for (Index k = 0; k < strips.count(); ++k) {
          const Panel<Scalar> strip = strips[k];
          const Index rows = strips.rows_in(k);
          for (Index j = first; j < std::min(first + group, a.columns); ++j) {
            const Scalar* const source = &a(k * height, j);
            const Scalar scale = scales[j];
            Index i = 0;
            for (; i + P::size <= rows; i += P::size) {
              (P(scale) * P::load(source + i)).store(&strip(i, j));
            }
            for (Index spare = i; spare < strip.rows; spare += P::size) {
              P(0).store(&strip(spare, j));
            }
            for (; i < rows; ++i) {
              strip(i, j) = scale * source[i];
            }
          }
        }
      }
    });
  }

  int threads_;
  Held& held_;
};

/// Presents a `DenseProblem` to a `DualSystem`.
template <Real Scalar, DenseProblem<Vector<Scalar>> Problem>
class DenseDualSource : public WideJacobian<Scalar> {
 public:
  using X = Vector<Scalar>;

  DenseDualSource(const Problem& problem, BoundsView<Scalar> bounds, const SystemSettings& settings)
      : WideJacobian<Scalar>(problem.residual_count(), settings),
        problem_(problem),
        bounds_(bounds) {}

  Scalar cost(const X& x) const {
    detail::residuals(problem_, x, this->held().trial_r);
    return this->trial_residuals().squaredNorm() / 2;
  }

  Scalar linearize(const X& x, X& gradient, X& diagonal) const {
    detail::linearize(problem_, x, this->held().r, this->held().jacobian, bounds_);
    this->sum_columns(gradient, diagonal);
    return this->residuals().squaredNorm() / 2;
  }

 private:
  const Problem& problem_;
  BoundsView<Scalar> bounds_;
};

}  // namespace ravine::detail
