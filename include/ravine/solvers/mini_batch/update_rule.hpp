#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <functional>
#include <string_view>

#include <ravine/core/bounds.hpp>
#include <ravine/core/pack_math.hpp>
#include <ravine/core/types.hpp>
#include <ravine/search/cursor.hpp>
#include <ravine/solvers/mini_batch/checkpoint.hpp>

namespace ravine::detail {

/// What the mini-batch loop tells an update rule at each step. All of it is finite.
template <Real Scalar>
struct BatchStep {
  const Vector<Scalar>& x;
  const Vector<Scalar>& gradient;
  Scalar factor;  ///< The schedule's, times the learning rate if there is one.
  Index number;   ///< From 0.
  Index total;    ///< Steps in the whole run.
  Index samples;
  /// The gradient of the same batch, with the same noise, at another point within the bounds.
  /// False if it is not finite.
  std::function<bool(const Vector<Scalar>&, Vector<Scalar>&)> gradient_at;
  const Bounds<Scalar>* bounds;  ///< Null if there are none.
};

/// The part in which mini-batch solvers differ. `advance` writes the next point, which the loop
/// projects onto the bounds, and says whether it is finite. `visit` lists all state for a
/// checkpoint, and an optional static `settings(options)` names the options that shape that state.
template <class Rule, class Scalar>
concept UpdateRule =
    std::constructible_from<Rule, const typename Rule::Options&, Index> &&
    requires(Rule& rule, const typename Rule::Options& options, const BatchStep<Scalar>& step,
             Vector<Scalar>& next, Archive& archive) {
      { Rule::name } -> std::convertible_to<std::string_view>;
      options.validate();
      { rule.advance(step, next) } -> std::same_as<bool>;
      rule.visit(archive);
    };

/// v - v is zero exactly for finite v, and unlike allFinite() its sum is vectorised.
template <Object Value>
EIGEN_ALWAYS_INLINE std::array<Value, 1> flaw_of(const Value& value) {
  return {value - value};  // NOLINT(*-redundant-expression)
}

template <Real Scalar>
bool is_finite(const Vector<Scalar>& values) {
  const auto flaw = [entries = values.data()](auto at) { return flaw_of(at(entries)); };
  return sum_widest<Scalar, 1>(values.size(), flaw)[0] == 0;
}

/// Writes x less `move(cursor)` in one pass, and says whether that is finite.
template <Real Scalar, Object Move>
bool step_back(const Vector<Scalar>& x, Move move, Vector<Scalar>& next) {
  return sum_widest<Scalar, 1>(x.size(),
                               [move, from = x.data(), to = next.data()](auto at) RAVINE_FLATTEN {
                                 const auto entry = at(from) - move(at);
                                 at.set(to, entry);
                                 return flaw_of(entry);
                               })[0] == 0;
}

/// Makes `mean` that of `count` vectors, of which `value` is the last. Rounding never takes it
/// outside their range, so a mean of points within bounds is within them too.
template <Real Scalar>
void add_to_mean(const Vector<Scalar>& value, Index count, Vector<Scalar>& mean) {
  if (count == 1) {
    mean = value;
  } else {
    mean += (value - mean) * (1 / static_cast<Scalar>(count));
  }
}

/// The norm, also where the squares would overflow or underflow.
template <Real Scalar>
Scalar length_of(const Vector<Scalar>& values) {
  const Scalar squares = values.squaredNorm();
  return std::isnormal(squares * epsilon<Scalar>) ? std::sqrt(squares) : values.stableNorm();
}

/// Rounds entries that are nearly subnormal to zero. The running mean of a gradient that has become
/// zero would otherwise end among the subnormals, which are very slow on many processors.
template <Real Scalar, Object Values>
EIGEN_ALWAYS_INLINE auto flush_tiny(const Values& values) {
  constexpr Scalar tiny = std::numeric_limits<Scalar>::min() / epsilon<Scalar> / epsilon<Scalar>;
  return (values + tiny) - tiny;
}

}  // namespace ravine::detail
