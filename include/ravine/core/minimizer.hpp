#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include <ravine/core/bounds.hpp>
#include <ravine/core/callbacks.hpp>
#include <ravine/core/require.hpp>
#include <ravine/core/result.hpp>

namespace ravine::detail {

/// The `minimize` overloads that every solver offers, with the checks that they all need.
///
/// `Solver` befriends this class and supplies `run(problem, x, region, callback)`. There x is a
/// non-empty `Point`, and the region is `NoBounds` or a valid box that contains x.
template <Object Solver, Real Scalar>
class Minimizer {
 public:
  /// Updates x in place. It may be a vector of fixed or dynamic size, or a view such as a `Map`.
  template <Object Problem, Column X, Region Where, Callback<Scalar> Observer = NoCallback>
  Result<Scalar> minimize(Problem&& problem, X&& x, const Where& bounds, Observer&& callback = {}) {
    using Given = std::remove_reference_t<X>;
    constexpr bool writable = !std::is_const_v<Given> && (Given::Flags & Eigen::LvalueBit) != 0;
    constexpr bool same_scalar = std::same_as<typename Given::Scalar, Scalar>;
    static_assert(writable, "ravine: minimize updates x in place; pass a non-const vector");
    static_assert(same_scalar, "ravine: x and the solver differ in scalar; write Solver<float>");
    if constexpr (!writable || !same_scalar) {
      return {};
    } else if constexpr (Point<Given>) {
      if constexpr (requires { problem.abandon(); }) {
        try {
          return check_and_run(problem, x, bounds, callback);
        } catch (...) {
          problem.abandon();  // Other processes wait for this one, and must be told.
          throw;
        }
      } else {
        return check_and_run(problem, x, bounds, callback);
      }
    } else {
      struct WriteBack {
        Given& view;
        Vector<Scalar, Given::RowsAtCompileTime> copy = view;
        ~WriteBack() { view = copy; }
      } point{x};
      return minimize(problem, point.copy, bounds, callback);
    }
  }

  template <Object Problem, Column X, Object Observer = NoCallback>
    requires(!Region<std::remove_cvref_t<Observer>>)
  Result<Scalar> minimize(Problem&& problem, X&& x, Observer&& callback = {}) {
    return minimize(problem, std::forward<X>(x), NoBounds{}, callback);
  }

 private:
  template <Object Problem, Point X, Region Where, Object Observer>
  Result<Scalar> check_and_run(Problem& problem, X& x, const Where& bounds, Observer& callback) {
    require(x.size() > 0, "x is empty; size it, and fill it with a starting point");
    if constexpr (Box<Where>) {
      bounds.validate(x.size());
      bounds.project(x);
    }
    return static_cast<Solver&>(*this).run(problem, x, bounds, callback);
  }
};

}  // namespace ravine::detail
