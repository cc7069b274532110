#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <ravine/core/types.hpp>
#include <ravine/search/descent_path.hpp>

namespace ravine::detail {

/// Learns the variables' units, as the diagonal D of the initial inverse Hessian.
///
/// Let a be the shares of the variables in s'D^-1 s, and b those in y'D y. They agree when D is the
/// inverse of a diagonal Hessian, and a_i > b_i says that D_i is too small. Each update multiplies
/// D_i by
///
///     (1 + p a_i) / (1 + p b_i)   and   1 + rate r_i,   where r_i = (a_i - b_i) / (a_i + b_i).
///
/// The first factor is gentle, and moves only variables with a large share. The second moves all of
/// them at one pace, however many there are, but it would turn a well-scaled D into noise. So its
/// rate follows the mean of r^2, which is 1/2 when s and y are unrelated and near 1 when the units
/// are wrong. Neither factor depends on the units themselves.
///
/// Any diagonal spreads out a cluster of eigenvalues, such as that of a multiple of the identity
/// plus a few outliers, which BFGS would solve in a few steps. So D is at first only a candidate,
/// and is put to use once it foretells new pairs clearly better than the first diagonal. It is put
/// aside again if it loses that lead, which the first few steps alone can give it.
template <Real Scalar>
class DiagonalScaling {
 public:
  /// Starts from the diagonal in use. If that is `rough`, any improvement is used at once.
  void start(const Vector<Scalar>& diagonal, bool rough) {
    in_use_ = rough;
    has_rival_ = !rough;
    if (!rough) {
      resize_large(spare_, diagonal.size());
      spare_ = diagonal;
    }
    mismatch_ = 0.5;
    advantage_ = 0;
    steps_ = 0;
  }

  [[nodiscard]] bool in_use() const { return in_use_; }

  /// Learns from the step just taken along the ascent. `scale` times the diagonal is what that step
  /// used, and the diagonal may take over that factor.
  void update(DescentVectors<Scalar>& v, Scalar scale) {
    const auto rate = static_cast<Scalar>(std::clamp(2 * (mismatch_ - 0.55), 0.0, 0.6));
    if (++steps_ > 20 && rate == 0 && steps_ % 8 != 0) {
      return;  // Little is left to learn, and two more passes would show in the time.
    }
    Sweep<Scalar>& sweep = v.sweep;
    Scalar* const diagonal = (in_use_ ? v.diagonal : spare_).data();
    const Scalar* const rival = has_rival_ ? (in_use_ ? spare_ : v.diagonal).data() : nullptr;
    const auto terms_of = [direction = v.ascent.data(), before = v.trial_gradient.data(),
                           after = v.gradient.data()]<class Value>(Cursor<Scalar, Value> at,
                                                                   Value d) {
      using std::abs;
      const Value s = at(direction);
      const Value y = if_less(Value{0}, abs(s), at(after) - at(before), Value{0});
      return std::array{s / d * s, y * d * y};
    };
    const auto terms = [=](auto at) { return terms_of(at, at(diagonal)); };
    const auto [step_total, change_total, rival_step, rival_change] =
        sweep.template sum<4>([=](auto at) {
          const auto own = terms(at);
          const auto other = rival == nullptr ? own : terms_of(at, at(rival));
          return std::array{own[0], own[1], other[0], other[1]};
        });
    if (!std::isnormal(step_total) || !std::isnormal(change_total)) {
      return;
    }
    scale = in_use_ ? scale : 1;
    const auto pull = static_cast<Scalar>(std::max(1.0, 0.2 * std::sqrt(sweep.rows())));
    const Scalar step_unit = pull / step_total;
    const Scalar change_unit = pull / change_total;
    const auto [squares, moved] = sweep.template sum<2>([=]<class Value>(Cursor<Scalar, Value> at) {
      const auto [step_term, change_term] = terms(at);
      const Value a = step_term * step_unit;
      const Value b = change_term * change_unit;
      const Value inverse = 1 / ((a + b + tiny) * (1 + b));  // Serves both divisions.
      const Value r = (a - b) * (1 + b) * inverse;
      const Value gentle = (1 + a) * (a + b + tiny) * inverse;
      at.set(diagonal, within_range(at(diagonal) * scale * gentle * (1 + rate * r)));
      return std::array{r * r, if_less(Value{tiny}, a + b, Value{1}, Value{0})};
    });
    mismatch_ += 0.2 * (squares / moved - mismatch_);
    if (has_rival_) {
      // The product of the two totals is least, for a given pair, when D y is parallel to s.
      advantage_ +=
          0.25 * (std::log(rival_step / step_total * (rival_change / change_total)) - advantage_);
      if (in_use_ ? advantage_ < 0 : advantage_ > std::log(2.5)) {
        in_use_ = !in_use_;
        v.diagonal.swap(spare_);
      }
    }
  }

  /// Keeps an entry of D positive and finite.
  template <Object Value>
  static Value within_range(Value entry) {
    using std::max;
    using std::min;
    return min(max(entry, Value{tiny}), Value{1 / tiny});
  }

 private:
  static constexpr Scalar tiny = 16 * std::numeric_limits<Scalar>::min();

  Vector<Scalar> spare_;   // Whichever of the candidate and the first diagonal is not in use.
  double mismatch_ = 0.5;  // The running mean of r^2.
  double advantage_ = 0;   // The running mean of the logarithm of the candidate's lead.
  Index steps_ = 0;
  bool in_use_ = false;
  bool has_rival_ = false;
};

}  // namespace ravine::detail
