#pragma once

#include <algorithm>
#include <concepts>

#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>

namespace ravine {

/// A box for the variables. An infinite side is free, and equal sides fix a variable.
/// A start outside the box is moved to its nearest point, and nothing outside is ever evaluated.
template <Real Scalar = double, int Size = Eigen::Dynamic>
struct Bounds {
  Vector<Scalar, Size> lower;
  Vector<Scalar, Size> upper;

  /// Throws `std::invalid_argument` unless this is a box for `size` variables.
  void validate(Index size) const {
    detail::require(lower.size() == size && upper.size() == size, "the bounds have ", lower.size(),
                    " lower and ", upper.size(), " upper entries, but x has ", size,
                    "; give one of each per variable, with infinity for a free side");
    for (Index i = 0; i < size; ++i) {
      detail::require(!std::isnan(lower[i]) && !std::isnan(upper[i]), "a bound of variable ", i,
                      " is NaN; use infinity for a free side");
      detail::require(lower[i] <= upper[i], "the bounds of variable ", i, " are crossed: lower ",
                      lower[i], " is above upper ", upper[i], "; swap them");
      detail::require(
          lower[i] < infinity<Scalar> && upper[i] > -infinity<Scalar>, "the bounds of variable ", i,
          " leave no finite value; a free side is lower = -infinity or upper = +infinity");
    }
  }

  /// Moves x to the nearest point of the box. A NaN stays a NaN.
  template <Column X>
  void project(X& x) const {
    for (Index i = 0; i < x.size(); ++i) {
      x[i] = std::clamp(x[i], lower[i], upper[i]);
    }
  }
};

template <Column Lower, Column Upper>
Bounds(const Lower&, const Upper&)
    -> Bounds<typename Lower::Scalar, int{Lower::RowsAtCompileTime} == int{Upper::RowsAtCompileTime}
                                          ? int{Lower::RowsAtCompileTime}
                                          : Eigen::Dynamic>;

/// Stands for the whole space, so that code for bounds is not even compiled when there are none.
struct NoBounds {};

/// Some `Bounds`.
template <class T>
concept Box = requires(const T& box) { Bounds{box.lower, box.upper}; };

/// Some `Bounds`, or `NoBounds`.
template <class T>
concept Region = Box<T> || std::same_as<T, NoBounds>;

/// A region of any type, as seen by code that need not be compiled anew for each.
template <Real Scalar>
class BoundsView {
 public:
  BoundsView(NoBounds /*none*/ = {}) {}  // NOLINT(*-explicit-*)

  template <int Size>
  BoundsView(const Bounds<Scalar, Size>& bounds)  // NOLINT(*-explicit-*)
      : lower_(bounds.lower.data()), upper_(bounds.upper.data()) {}

  [[nodiscard]] Scalar lower(Index i) const { return lower_ ? lower_[i] : -infinity<Scalar>; }
  [[nodiscard]] Scalar upper(Index i) const { return upper_ ? upper_[i] : infinity<Scalar>; }
  [[nodiscard]] Scalar clamp(Index i, Scalar x) const { return std::clamp(x, lower(i), upper(i)); }

 private:
  const Scalar* lower_ = nullptr;
  const Scalar* upper_ = nullptr;
};

namespace detail {

/// For calls that look at a point, and so cannot move it into the bounds.
template <Region Where, Column X>
void require_inside(const Where& bounds, const X& x) {
  if constexpr (Box<Where>) {
    bounds.validate(x.size());
    for (Index i = 0; i < x.size(); ++i) {
      require(x[i] >= bounds.lower[i] && x[i] <= bounds.upper[i], "variable ", i, " is ", x[i],
              ", outside its bounds; pass the point and the bounds of the same fit");
    }
  }
}

}  // namespace detail
}  // namespace ravine
