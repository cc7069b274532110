#pragma once

#include <array>
#include <concepts>
#include <span>

#include <ravine/core/types.hpp>
#include <ravine/search/pair_sweeps.hpp>

namespace ravine::detail {

/// The columns S and Y of a curvature history whose vectors each fit in a few registers. There the
/// two-loop recursion itself is the shortest way to H v. Its time is that of waiting for one sum
/// after another, so it works in 16-byte packs, which are the quickest to sum.
template <Real Scalar>
class TinyPairs {
  static constexpr int lanes = 16 / sizeof(Scalar);
  static constexpr int max_packs = 8;

 public:
  static constexpr int max_variables = max_packs * lanes;

  void resize(Index variables, Index memory, int /*threads*/) {
    variables_ = variables;
    pairs_.resize(rows, memory);
  }

  [[nodiscard]] Vector<Scalar> read(Index slot, bool of_step) const {
    return pairs_.col(slot).segment(of_step ? step : change, variables_);
  }

  /// Stores a pair, and returns s'y.
  Scalar write(Index slot, Gap<Scalar> s, Gap<Scalar> y) {
    return with_count([&]<int Count>() {
      Scalar* const pair = &pairs_(0, slot);
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
        Lanes::Map(pair + step + p * lanes) = padded(s.to, p, 0) - padded(s.from, p, 0);
        Lanes::Map(pair + change + p * lanes) = padded(y.to, p, 0) - padded(y.from, p, 0);
      }
      const Scalar curvature =
          dot<Count>([&](int p) -> Lanes { return pack(pair + step, p) * pack(pair + change, p); });
      pair[inverse] = 1 / curvature;
      return curvature;
    });
  }

  /// out = H v, for H0 = `scale_for(y'Dy)` times the diagonal D. Returns that scale.
  template <std::invocable<Scalar> Scale>
  Scalar multiply(std::span<const Index> slots, const Scalar* v, const Scalar* diagonal,
                  Scale scale_for, Scalar* out) {
    return with_count([&]<int Count>() {
      std::array<Lanes, Count> q;
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) { q[p] = padded(v, p, 0); }
      const auto product_with = [&](const Scalar* vector) {
        return dot<Count>([&](int p) -> Lanes { return pack(vector, p) * q[p]; });
      };
      // The division by s'y goes with the vector, which waits for nothing.
      const auto add = [&](Scalar product, const Scalar* pair, Part part) {
        RAVINE_UNROLL for (int p = 0; p < Count; ++p) {
          q[p] += product * (pair[inverse] * pack(pair + part, p));
        }
      };
      for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) {
        Scalar* const pair = &pairs_(0, *slot);
        pair[first_product] = product_with(pair + step);
        add(-pair[first_product], pair, change);
      }
      const Scalar* const newest = &pairs_(change, slots.back());
      const Scalar scale = scale_for(dot<Count>([&](int p) -> Lanes {
        return pack(newest, p) * padded(diagonal, p, 1) * pack(newest, p);
      }));
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) { q[p] *= scale * padded(diagonal, p, 1); }
      for (const Index slot : slots) {
        const Scalar* const pair = &pairs_(0, slot);
        add(pair[first_product] - product_with(pair + change), pair, step);
      }
      RAVINE_UNROLL for (int p = 0; p < Count; ++p) { put(q[p], p, out); }
      return scale;
    });
  }

 private:
  using Lanes = Eigen::Array<Scalar, lanes, 1>;

  // Where a column holds s, y, 1 / s'y, and the first loop's product with s.
  enum Part : int { step, change = max_variables, inverse = 2 * max_variables, first_product };
  static constexpr int rows = 2 * max_variables + lanes;

  /// Calls `use<Count>()` with enough packs.
  template <Object Use>
  RAVINE_FLATTEN Scalar with_count(const Use& use) const {
    switch (block_count(variables_, 2 * Index{lanes})) {
      case 1:
        return variables_ <= lanes ? use.template operator()<1>() : use.template operator()<2>();
      case 2:
        return use.template operator()<4>();
      case 3:
        return use.template operator()<6>();
      default:
        return use.template operator()<max_packs>();
    }
  }

  static Lanes pack(const Scalar* vector, int p) { return Lanes::Map(vector + p * lanes); }

  /// `absent` stands in for the entries of a null vector.
  [[nodiscard]] Lanes padded(const Scalar* vector, int p, Scalar absent) const {
    if (vector == nullptr) {
      return Lanes::Constant(absent);
    }
    if (Index{p + 1} * lanes <= variables_) {
      return pack(vector, p);
    }
    const auto entry = [&](int k) {
      return p * lanes + k < variables_ ? vector[p * lanes + k] : 0;
    };
    if constexpr (lanes == 2) {
      return {entry(0), 0};
    } else {
      return {entry(0), entry(1), entry(2), 0};
    }
  }

  void put(const Lanes& values, int p, Scalar* vector) const {
    if (Index{p + 1} * lanes <= variables_) {
      Lanes::Map(vector + p * lanes) = values;
      return;
    }
    for (int k = 0; k < lanes - 1 && p * lanes + k < variables_; ++k) {
      vector[p * lanes + k] = values[k];
    }
  }

  /// The sum of all lanes of `term(0)` to `term(Count - 1)`, in two chains.
  template <int Count, std::invocable<int> Term>
  static Scalar dot(const Term& term) {
    if constexpr (Count == 1) {
      return term(0).sum();
    } else {
      std::array<Lanes, 2> sums{term(0), term(1)};
      RAVINE_UNROLL for (int p = 2; p < Count; ++p) { sums[p % 2] += term(p); }
      return (sums[0] + sums[1]).sum();
    }
  }

  Matrix<Scalar, rows> pairs_;
  Index variables_ = 0;
};

}  // namespace ravine::detail
