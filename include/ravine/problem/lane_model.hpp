#pragma once

#include <concepts>
#include <type_traits>

#include <ravine/problem/autodiff.hpp>
#include <ravine/problem/losses.hpp>

// Evaluates a curve's model in SIMD lanes, which may be data points of one fit or whole fits.

namespace ravine {

/// The `t` of a curve with several predictors: `t[k]` is the k-th, as a pack or as a scalar.
template <Lanewise Number>
class Predictors {
 public:
  using Scalar = ScalarOf<Number>;

  /// Predictor k is at `first[k * stride]`. If `shared`, all lanes hold that one value.
  Predictors(const Scalar* first, Index stride, Index count, bool shared = false)
      : first_(first), stride_(stride), count_(count), shared_(shared) {}

  [[nodiscard]] Index size() const { return count_; }

  Number operator[](Index k) const {
    eigen_assert(k >= 0 && k < count_);
    if constexpr (Packed<Number>) {
      return shared_ ? Number(first_[k * stride_]) : Number::load(first_ + k * stride_);
    } else {
      return first_[k * stride_];
    }
  }
  Number operator()(Index k) const { return (*this)[k]; }

  [[nodiscard]] Predictors<Scalar> lane(int k) const {
    return {first_ + (shared_ ? 0 : k), stride_, count_};
  }

 private:
  const Scalar* first_;
  Index stride_;
  Index count_;
  bool shared_;
};

/// A model with the promise that it may be called from several threads at once.
template <Object Model>
struct Concurrent {
  static constexpr bool thread_safe = true;
  Model model;

  template <Object Parameters, Object Time>
    requires std::invocable<const Model&, const Parameters&, const Time&>
  auto operator()(const Parameters& p, const Time& t) const {
    return model(p, t);
  }
};

/// Lets `curve` and `fit_many` use threads. A model that changes nothing outside itself is safe.
template <Object Model>
Concurrent<Model> concurrent(Model model) {
  return {std::move(model)};
}

namespace detail {

/// Calls the model with all the predictors if there are `Several`, and otherwise with the only one.
template <bool Several, Object Model, Column Parameters, Lanewise Number>
  requires std::invocable<const Model&, const Parameters&,
                          std::conditional_t<Several, Predictors<Number>, Number>>
auto call_model(const Model& model, const Parameters& p, const Predictors<Number>& t) {
  if constexpr (Several) {
    return typename Parameters::Scalar(model(p, t));
  } else {
    return typename Parameters::Scalar(model(p, t[0]));
  }
}

/// Whether the model takes a whole pack of points at once. One that takes `double t` does not.
template <class Model, bool Several, class Parameters, class Number>
concept ModelFor = requires(const Model& model, const Parameters& p, const Predictors<Number>& t) {
  call_model<Several>(model, p, t);
};

/// A model with its parameters seeded as duals, which gives packs of values and derivatives.
/// `Size` is the parameter count, or dynamic; then it takes `width` derivatives from `first` on.
template <Object Model, bool Several, Real Scalar, int Size>
class LaneModel {
 public:
  static constexpr bool fixed = Size != Eigen::Dynamic;
  static constexpr int width = fixed ? Size : 4;  // NOLINT(*-branch-clone)
  using P = Pack<Scalar>;
  using Lanes = Dual<P, width, fixed>;

  /// `values[j]` is parameter j: a scalar that all lanes share, or a pack.
  template <Object Values>
  LaneModel(const Model& model, const Values& values, Index first = 0) : model_(model) {
    const auto count = static_cast<Index>(values.size());
    if constexpr (!fixed) {
      p_.resize(count, in_packs ? 1 : P::size);
    }
    RAVINE_UNROLL for (Index j = 0; j < count; ++j) {
      if constexpr (in_packs) {
        p_(j, 0) = seeded<Lanes>(values[j], j - first);
      } else {
        const auto lanes = P(values[j]).lanes();
        for (int k = 0; k < P::size; ++k) {
          p_(j, k) = seeded<Single>(lanes[k], j - first);
        }
      }
    }
  }

  [[nodiscard]] Lanes residual(const Predictors<P>& t, P y, P weight) const {
    return (value(t) - y) * weight;
  }

 private:
  using Single = Dual<Scalar, width>;
  static constexpr bool in_packs = ModelFor<Model, Several, Eigen::Matrix<Lanes, Size, 1>, P>;

  [[nodiscard]] Lanes value(const Predictors<P>& t) const {
    if constexpr (in_packs) {
      return call_model<Several>(model_, p_, t);
    } else {
      Scalar gathered[width + 1][P::size];
      for (int k = 0; k < P::size; ++k) {
        const Single one = value_in_lane(t, k);
        gathered[width][k] = one.value();
        RAVINE_UNROLL for (int j = 0; j < width; ++j) { gathered[j][k] = one.partial(j); }
      }
      typename Lanes::Partials partials;
      RAVINE_UNROLL for (int j = 0; j < width; ++j) { partials.set(j, P::load(gathered[j])); }
      return {P::load(gathered[width]), partials};
    }
  }

  [[nodiscard]] Single value_in_lane(const Predictors<P>& t, int k) const {
    constexpr bool callable = ModelFor<Model, Several, decltype(p_.col(k)), Scalar>;
    static_assert(
        callable,
        "ravine: a curve's model takes (const auto& p, auto t). To branch, take `double t`, "
        "or `ravine::Predictors<double> t` if the predictors are a matrix");
    if constexpr (callable) {
      return call_model<Several>(model_, p_.col(k), t.lane(k));
    } else {
      return {};
    }
  }

  const Model& model_;
  std::conditional_t<in_packs, Eigen::Matrix<Lanes, Size, 1>,
                     Eigen::Matrix<Single, Size, fixed ? P::size : Eigen::Dynamic>>
      p_;
};

/// The normal equations of a few parameters, summed in each lane apart.
template <Real Scalar, int Size>
class LaneSums {
 public:
  using P = Pack<Scalar>;

  LaneSums() {
    RAVINE_UNROLL for (int j = 0; j <= Size; ++j) {
      RAVINE_UNROLL for (int i = j; i <= Size; ++i) { sums_[j][i] = 0; }
    }
  }

  /// A loss enters by reweighting.
  template <Loss Kind>
  void add(const Dual<P, Size, true>& r, const Kind& loss) {
    const P z = loss_argument(loss, r.value() * r.value());
    P row[Size + 1];  // Of [J r].
    RAVINE_UNROLL for (int j = 0; j <= Size; ++j) { row[j] = j < Size ? r.partial(j) : r.value(); }
    RAVINE_UNROLL for (int j = 0; j <= Size; ++j) {
      const P weighted = row[j] * (j < Size ? Kind::slope(z) : Kind::ratio(z));
      RAVINE_UNROLL for (int i = j; i <= Size; ++i) {
        sums_[j][i] = fma(row[i], weighted, sums_[j][i]);
      }
    }
  }

  /// Fills `out` with `pick(pack)` of each sum: its total, or one of its lanes.
  template <std::invocable<P> Pick>
  void read(Pick pick, NormalEquations<Scalar, Size>& out) const {
    RAVINE_UNROLL for (int j = 0; j < Size; ++j) {
      RAVINE_UNROLL for (int i = 0; i < Size; ++i) {
        out.matrix(i, j) = i < j ? 0 : pick(sums_[j][i]);
      }
      out.gradient[j] = pick(sums_[j][Size]);
    }
    out.cost = pick(sums_[Size][Size]) / 2;
  }

 private:
  P sums_[Size + 1][Size + 1];
};

}  // namespace detail
}  // namespace ravine
