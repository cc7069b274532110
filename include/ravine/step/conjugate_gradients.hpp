#pragma once

#include <algorithm>
#include <concepts>

#include <ravine/core/types.hpp>

namespace ravine::detail {

/// How far conjugate gradients have come.
struct CgState {
  Index iterations = 0;
  double gain = 0;  ///< The decrease of the quadratic model.
  double last_gain = 0;
  double left = 0;  ///< The squared, preconditioned residual as a share of the first.
};

/// The inverse of a diagonal matrix, as a vector; or `precondition(v, out)`, which gives about
/// A^-1 v and may zero entries of v. A zero in the result takes that variable out.
template <class T, class X>
concept Preconditioner = std::same_as<T, X> || std::invocable<const T&, X&, X&>;

/// Preconditioned conjugate gradients for A x = b from x = 0, where A = H + diag(damping). The
/// object holds scratch space only.
///
/// Long vectors make the time that of the passes over memory, so each pass does all that it can.
template <Real Scalar>
class ConjugateGradients {
  using X = Vector<Scalar>;

 public:
  /// `multiply(v, out)` gives H v. b is overwritten.
  template <std::invocable<const X&, X&> Multiply, Preconditioner<X> Inverse,
            std::predicate<const CgState&> Enough>
  CgState solve(Multiply multiply, const X& damping, const Inverse& inverse, Index limit,
                Enough enough, X& b, X& solution) {
    constexpr bool diagonal = std::same_as<Inverse, X>;
    const auto preconditioned = [&](Part part) {
      if constexpr (diagonal) {
        return part(inverse).cwiseProduct(part(b));
      } else {
        return part(work_);
      }
    };
    // Changes b part by part, and returns its squared length under the preconditioner.
    const auto update_residual = [&](auto change) {
      if constexpr (!diagonal) {
        for_each_part(change);
        inverse(b, work_);
      }
      return sum_over_parts([&](Part part) {
        if constexpr (diagonal) {
          change(part);
        }
        return part(b).dot(preconditioned(part));
      });
    };
    solution.setZero(b.size());
    work_.resize(b.size());
    const double first = update_residual([](Part /*part*/) {});
    direction_ = preconditioned({0, b.size()});
    CgState state{.left = first == 0 ? 0.0 : 1.0};
    for (double size = first; size > 0 && state.iterations < limit;) {
      multiply(direction_, work_);
      const double length = size / sum_over_parts([&](Part part) {
                              part(work_) += part(damping).cwiseProduct(part(direction_));
                              return part(work_).dot(part(direction_));
                            });
      if (!(length > 0 && length < infinity<Scalar>)) {
        break;
      }
      const auto step = static_cast<Scalar>(length);
      const double next = update_residual([&](Part part) { part(b) -= step * part(work_); });
      const auto kept = static_cast<Scalar>(next / size);
      for_each_part([&](Part part) {
        part(solution) += step * part(direction_);
        part(direction_) = preconditioned(part) + kept * part(direction_);
      });
      state = {state.iterations + 1, state.gain + length * size / 2, length * size / 2,
               next / first};
      if (enough(state)) {
        break;
      }
      size = next;
    }
    return state;
  }

 private:
  /// A stretch of every vector, short enough to stay in the first-level cache.
  struct Part {
    Index first, count;

    auto operator()(X& v) const { return Eigen::Map<X>(v.data() + first, count); }
    auto operator()(const X& v) const { return Eigen::Map<const X>(v.data() + first, count); }
  };

  template <std::invocable<Part> Visit>
  void for_each_part(Visit visit) const {
    constexpr Index length = 256;
    for (Index first = 0; first < work_.size(); first += length) {
      visit(Part{first, std::min(length, work_.size() - first)});
    }
  }

  template <std::invocable<Part> Term>
  double sum_over_parts(Term term) const {
    double sum = 0;
    for_each_part([&](Part part) { sum += term(part); });
    return sum;
  }

  X direction_, work_;
};

}  // namespace ravine::detail
