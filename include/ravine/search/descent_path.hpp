#pragma once

#include <array>
#include <cmath>
#include <utility>

#include <ravine/core/types.hpp>
#include <ravine/search/breakpoints.hpp>
#include <ravine/search/sweep.hpp>

namespace ravine::detail {

/// The vectors of a descent, which a solver keeps from one call to the next.
template <Real Scalar>
struct DescentVectors {
  Vector<Scalar> gradient;
  Vector<Scalar> trial;
  Vector<Scalar> trial_gradient;
  Vector<Scalar> ascent;    ///< The path is x - step ascent, stopped at the breakpoints.
  Vector<Scalar> diagonal;  ///< Of the initial inverse Hessian.
  Vector<Scalar> origin;    ///< Where the descent began.
  Sweep<Scalar> sweep;

  void resize(Index size, int threads) {
    for (Vector<Scalar>* vector :
         {&gradient, &trial, &trial_gradient, &ascent, &diagonal, &origin}) {
      resize_large(*vector, size);
    }
    sweep.resize(size, 4, threads);
  }
};

/// The arithmetic of moving x along a direction. Each operation is one pass over memory.
///
/// With breakpoints this is a two-metric projection (Bertsekas 1982): a variable that a breakpoint
/// holds is left out of the quasi-Newton model, and the others stop at the first one they meet.
template <Real Scalar>
class DescentPath {
 public:
  DescentPath(Vector<Scalar>& x, DescentVectors<Scalar>& vectors, Breakpoints<Scalar> breaks)
      : x_(x), home_(x.data()), v_(vectors), breaks_(breaks) {}
  DescentPath(const DescentPath&) = delete;
  DescentPath& operator=(const DescentPath&) = delete;

  /// Steps swap x's buffer with the trial's. The caller gets its own back.
  ~DescentPath() {
    if (x_.data() != home_) {
      v_.trial = x_;
      x_.swap(v_.trial);
    }
  }

  [[nodiscard]] const Vector<Scalar>& x() const { return x_; }
  [[nodiscard]] DescentVectors<Scalar>& vectors() const { return v_; }

  [[nodiscard]] auto place(Index i) const {
    return breaks_.place(Cursor<Scalar, Scalar>{i}, x_.data());
  }
  [[nodiscard]] Scalar reduced_gradient(Index i) const { return place(i).reduced(v_.gradient[i]); }

  /// The largest entry of the reduced gradient.
  [[nodiscard]] Scalar steepest() const {
    if (!breaks_.any()) {
      return v_.gradient.cwiseAbs().maxCoeff();
    }
    Scalar largest = 0;
    for (Index i = 0; i < x_.size(); ++i) {
      largest = std::max(largest, std::abs(reduced_gradient(i)));
    }
    return largest;
  }

  /// Aims along the model's step, and returns the scale that the model gave the diagonal.
  template <Object Model>
  Scalar aim(Model& model) {
    if (!breaks_.any()) {
      return model.multiply_fitted(v_.gradient, v_.diagonal, v_.ascent);
    }
    sum<0>([]<class Value>(Cursor<Scalar, Value> at, const Pointers& p) {
      const auto place = p.breaks.place(at, p.x);
      const Value reduced = place.reduced(at(p.gradient));
      const Value freedom = place.clearance() + place.magnitude(reduced);
      at.set(p.ascent, reduced);
      at.set(p.trial, if_less(Value{0}, freedom, at(p.diagonal), Value{0}));
    });
    const Scalar scale = model.multiply_fitted(v_.ascent, v_.trial, v_.ascent);
    sum<0>([]<class Value>(Cursor<Scalar, Value> at, const Pointers& p) {
      const auto place = p.breaks.place(at, p.x);
      const Value ascent = at(p.ascent);  // It may leave a breakpoint only downhill.
      const Value downhill = place.clearance() + ascent * place.reduced(at(p.gradient));
      const Value allowed = if_less(Value{0}, place.clearance(), Value{1}, downhill);
      at.set(p.ascent, if_less(Value{0}, allowed, ascent, Value{0}));
    });
    return scale;
  }

  struct Departure {
    Scalar slope;     ///< Along the path, at x.
    Scalar promised;  ///< The change in cost up to the trial point, by the gradient at x.
    Scalar penalty;   ///< The L1 term at the trial point; NaN if that point is not finite.
  };

  /// Puts the trial point at this step length.
  Departure move(Scalar step) {
    const auto [slope, promised, penalty] =
        !breaks_.any() ? sum<3>([step]<class Value>(Cursor<Scalar, Value> at, const Pointers& p) {
          const Value x = at(p.x);
          const Value gradient = at(p.gradient);
          const Value ascent = at(p.ascent);
          const Value trial = x - step * ascent;
          at.set(p.trial, trial);
          return std::array{gradient * ascent, gradient * (trial - x), 0 * trial};
        })
                       : sum<3>([step]<class Value>(Cursor<Scalar, Value> at, const Pointers& p) {
                           const auto place = p.breaks.place(at, p.x);
                           const Value ascent = at(p.ascent);
                           const Value gradient = at(p.gradient) + place.penalty_slope(-ascent);
                           const Value trial = place.clamp(place.x - step * ascent);
                           at.set(p.trial, trial);
                           return std::array{gradient * ascent, gradient * (trial - place.x),
                                             place.weight * place.magnitude(trial)};
                         });
    departure_ = {-slope, promised, penalty};
    moved_ = promised != 0 ? promised / -slope : 0;
    return departure_;
  }

  struct Arrival {
    Scalar slope;   ///< Along the path, at the trial point.
    Scalar change;  ///< In cost, by the trapezoid rule; NaN if the gradient is not finite.
  };

  /// Reads the trial point's gradient.
  Arrival arrive() {
    if (!breaks_.any()) {
      const auto [slope] = sum<1>([](auto at, const Pointers& p) {
        return std::array{at(p.trial_gradient) * at(p.ascent)};
      });
      return {-slope, (departure_.promised - slope * moved_) / 2};
    }
    const auto [slope, chord] =
        sum<2>([]<class Value>(Cursor<Scalar, Value> at, const Pointers& p) {
          const auto place = p.breaks.place(at, p.x);
          const Value ascent = at(p.ascent);
          const Value trial = at(p.trial);
          const Value gradient = at(p.trial_gradient) + place.penalty_slope(-ascent);
          const Value room = if_less(Value{0}, ascent, trial - place.low, place.high - trial);
          return std::array{if_less(Value{0}, room, gradient * ascent, Value{0}),
                            gradient * (trial - place.x)};
        });
    return {-slope, (departure_.promised + chord) / 2};
  }

  /// For a cost that is not finite on a bound. If the trial point ran into one, this makes steps
  /// stop short until `allow_bounds`, so that one variable does not hold back all the others.
  bool keep_off_bounds() {
    for (Index i = 0; breaks_.lower != nullptr && breaks_.margin == 0 && i < x_.size(); ++i) {
      if (v_.trial[i] != x_[i] &&
          (v_.trial[i] == breaks_.lower[i] || v_.trial[i] == breaks_.upper[i])) {
        breaks_.margin = Scalar{1} / 16;
        return true;
      }
    }
    return false;
  }

  void allow_bounds() { breaks_.margin = 0; }

  /// A root has a value on its bound but no slope. Where the trial's infinite slope holds it there,
  /// the last finite one will do as well.
  void mend_slopes_on_bounds() {
    for (Index i = 0; breaks_.lower != nullptr && i < x_.size(); ++i) {
      Scalar& slope = v_.trial_gradient[i];
      if (std::isinf(slope) && slope * v_.gradient[i] > 0 &&
          v_.trial[i] == (slope > 0 ? breaks_.lower : breaks_.upper)[i]) {
        slope = v_.gradient[i];
      }
    }
  }

  /// Makes the trial point the current one, and the current one the trial point.
  void advance() {
    x_.swap(v_.trial);
    v_.gradient.swap(v_.trial_gradient);
  }

  /// Gives the model the pair of the last advance.
  template <Object Model>
  bool teach(Model& model) const {
    return model.push(v_.trial, v_.trial_gradient, x_, v_.gradient);
  }

  /// How finely variable i can be placed.
  [[nodiscard]] Scalar resolution(Index i) const {
    return precision_ * extent(x_[i], v_.origin[i]);
  }

  /// For an objective that rounds x more coarsely than its scalar does.
  void set_precision(Scalar precision) { precision_ = precision; }

  /// The change in cost from moving every variable by its resolution.
  Scalar rounding() {
    return precision_ * sum<1>([](auto at, const Pointers& p) {
             const auto place = p.breaks.place(at, p.x);
             const auto gradient = p.breaks.any() ? place.reduced(at(p.gradient)) : at(p.gradient);
             return std::array{place.magnitude(gradient) * extent(place.x, at(p.origin))};
           })[0];
  }

 private:
  /// The size that a variable's rounding goes by. One that tends to zero would have no limit, and
  /// is taken to have arrived once it is negligible beside its start.
  template <Object Value>
  [[nodiscard]] static Value extent(Value x, Value origin) {
    using std::abs;
    return abs(x) + std::sqrt(epsilon<Scalar>) * abs(origin);
  }

  /// A pass takes these by value, so that its stores cannot seem to change them.
  struct Pointers {
    Breakpoints<Scalar> breaks;
    const Scalar* x;
    const Scalar* gradient;
    const Scalar* trial_gradient;
    const Scalar* diagonal;
    const Scalar* origin;
    Scalar* trial;
    Scalar* ascent;
  };

  template <std::size_t Width, Object Body>
  EIGEN_ALWAYS_INLINE std::array<Scalar, Width> sum(Body body) {
    return v_.sweep.template sum<Width>(
        [body, pointers = Pointers{breaks_, x_.data(), v_.gradient.data(), v_.trial_gradient.data(),
                                   v_.diagonal.data(), v_.origin.data(), v_.trial.data(),
                                   v_.ascent.data()}](auto at) { return body(at, pointers); });
  }

  Vector<Scalar>& x_;
  const Scalar* home_;
  DescentVectors<Scalar>& v_;
  Breakpoints<Scalar> breaks_;
  Departure departure_{};
  Scalar precision_ = epsilon<Scalar>;
  Scalar moved_ = 0;  // The step length, as rounding left it.
};

}  // namespace ravine::detail
