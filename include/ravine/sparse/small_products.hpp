#pragma once

#include <array>
#include <cmath>

#include <ravine/core/pack.hpp>
#include <ravine/core/panel.hpp>

// Work on blocks with a few rows and columns, whose sizes are known only at run time. Columns
// go by threes, and each is covered by ever narrower registers, since most are shorter than one
// `Pack`.

// For a lambda, which a function's own inlining does not reach.
#ifdef __GNUC__
#define RAVINE_INLINE_LAMBDA __attribute__((always_inline))
#else
#define RAVINE_INLINE_LAMBDA
#endif

namespace ravine::detail {

/// A few scalars in the register that suits them best, with the part of `Pack` that is needed here.
template <Real Scalar, int Lanes>
class Stretch {
  using Best = typename Eigen::internal::find_best_packet<Scalar, Lanes>::type;

 public:
  static constexpr int size = Lanes;
  static constexpr bool exists = Lanes == 1 || sizeof(Best) == Lanes * sizeof(Scalar);

  Stretch() = default;
  EIGEN_ALWAYS_INLINE explicit Stretch(Scalar value)
      : value_(Eigen::internal::pset1<Register>(value)) {}

  static EIGEN_ALWAYS_INLINE Stretch load(const Scalar* source) {
    Stretch loaded;
    loaded.value_ = Eigen::internal::ploadu<Register>(source);
    return loaded;
  }
  EIGEN_ALWAYS_INLINE void store(Scalar* target) const { Eigen::internal::pstoreu(target, value_); }

  friend EIGEN_ALWAYS_INLINE Stretch operator*(Stretch a, Stretch b) {
    a.value_ = Eigen::internal::pmul(a.value_, b.value_);
    return a;
  }
  friend EIGEN_ALWAYS_INLINE Stretch fma(Stretch a, Stretch b, Stretch c) {
    a.value_ = Eigen::internal::pmadd(a.value_, b.value_, c.value_);
    return a;
  }

 private:
  static auto register_type() {
    if constexpr (Lanes == 1) {
      return Scalar{};
    } else {
      return Best{};
    }
  }
  using Register = decltype(register_type());

  Register value_;
};

/// Covers the entries from i to `count` with calls of `visit<Stretch>(i)`.
template <Real Scalar, int Lanes = Pack<Scalar>::size, Object Visit>
EIGEN_ALWAYS_INLINE void for_each_stretch(Index count, const Visit& visit, Index i = 0) {
  if constexpr (Stretch<Scalar, Lanes>::exists) {
    for (; i + Lanes <= count; i += Lanes) {
      visit.template operator()<Stretch<Scalar, Lanes>>(i);
    }
  }
  if constexpr (Lanes > 1) {
    for_each_stretch<Scalar, Lanes / 2>(count, visit, i);
  }
}

/// Covers `count` columns with calls of `visit<Columns>(first)`, for up to three at a time.
template <Object Visit>
EIGEN_ALWAYS_INLINE void by_threes(Index count, const Visit& visit) {
  Index k = 0;
  for (; k + 3 <= count; k += 3) {
    visit.template operator()<3>(k);
  }
  if (k + 2 == count) {
    visit.template operator()<2>(k);
  } else if (k + 1 == count) {
    visit.template operator()<1>(k);
  }
}

/// out += a v, for the first columns of a. Unless `squares` is null, it gains their rows' squares.
template <Real Scalar, std::size_t Columns>
EIGEN_ALWAYS_INLINE void add_columns(Input<Scalar> a, const std::array<Scalar, Columns>& v,
                                     Scalar* out, std::type_identity_t<Scalar*> squares = nullptr) {
  for_each_stretch<Scalar>(a.rows, [&]<Object S>(Index i) RAVINE_INLINE_LAMBDA {
    S entries[Columns];
    S sum = S::load(out + i);
    RAVINE_UNROLL for (std::size_t k = 0; k < Columns; ++k) {
      entries[k] = S::load(&a(i, k));
      sum = fma(entries[k], S(v[k]), sum);
    }
    sum.store(out + i);
    if (squares != nullptr) {
      sum = S::load(squares + i);
      RAVINE_UNROLL for (const S entry : entries) { sum = fma(entry, entry, sum); }
      sum.store(squares + i);
    }
  });
}

/// The first row of the pack that holds row i.
template <Real Scalar, Index Lanes = Pack<Scalar>::size>
constexpr Index pack_top(Index i) {
  return i / Lanes * Lanes;
}

/// Finishes some columns of a Cholesky factor in place, which lack only each other's shares. It
/// spoils entries above the diagonal. False if a pivot is not positive and finite.
template <Real Scalar>
EIGEN_ALWAYS_INLINE bool factor_columns(Index first, Index end, Panel<Scalar> a) {
  for (Index j = first; j < end; ++j) {
    Scalar pivot = a(j, j);
    for (Index k = first; k < j; ++k) {
      pivot -= a(j, k) * a(j, k);
    }
    if (!(pivot > 0 && pivot < infinity<Scalar>)) {
      return false;
    }
    const Scalar inverse = 1 / std::sqrt(pivot);
    const auto finish = [&]<Object S>(Index i) RAVINE_INLINE_LAMBDA {
      S sum = S::load(&a(i, j));
      for (Index k = first; k < j; ++k) {
        sum = fma(S(-a(j, k)), S::load(&a(i, k)), sum);
      }
      (sum * S(inverse)).store(&a(i, j));
    };
    for_each_stretch<Scalar>(a.rows, finish, pack_top<Scalar>(j));
    a(j, j) = pivot * inverse;  // Positive, however the packs rounded.
  }
  return true;
}

/// Sums of a' v for the first columns of many a's. Whole packs are summed across only at the end.
template <Real Scalar, int Columns>
class DotSums {
 public:
  EIGEN_ALWAYS_INLINE DotSums() {
    RAVINE_UNROLL for (int k = 0; k < Columns; ++k) {
      packs_[k] = 0;
      rest_[k] = 0;
    }
  }

  EIGEN_ALWAYS_INLINE void add(Input<Scalar> a, const Scalar* v) {
    Index i = 0;
    for (; i + P::size <= a.rows; i += P::size) {
      RAVINE_UNROLL for (int k = 0; k < Columns; ++k) {
        packs_[k] = fma(P::load(&a(i, k)), P::load(v + i), packs_[k]);
      }
    }
    for (; i < a.rows; ++i) {
      RAVINE_UNROLL for (int k = 0; k < Columns; ++k) { rest_[k] += a(i, k) * v[i]; }
    }
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar operator[](int k) const {
    return packs_[k].sum() + rest_[k];
  }

 private:
  using P = Pack<Scalar>;

  P packs_[Columns];
  Scalar rest_[Columns];
};

}  // namespace ravine::detail
