#pragma once

#include <array>
#include <concepts>
#include <span>
#include <utility>

#include <ravine/core/dispatch.hpp>
#include <ravine/core/types.hpp>
#include <ravine/search/pack_run.hpp>
#include <ravine/search/sweep.hpp>
#include <ravine/search/tiled_columns.hpp>

namespace ravine::detail {

/// The difference of two vectors, or just the first if the second is null.
template <Real Scalar>
struct Gap {
  const Scalar* to;
  const Scalar* from;
};

/// The columns S and Y of a curvature history, and its passes over them. `slots` names the columns
/// in use, the newest last. Totals stay valid until the next pass.
template <Real Scalar, Real Stored>
class PairSweeps {
  using Columns = TiledColumns<Scalar, Stored>;
  using Unit = typename Columns::Unit;
  using Slots = std::span<const Index>;
  static constexpr bool narrows = !std::same_as<Stored, Scalar>;
  static constexpr Index height = Columns::tile_rows;

 public:
  void resize(Index variables, Index memory, int threads) {
    steps_.resize(variables, memory);
    changes_.resize(variables, memory);
    sweep_.resize(variables, 2 * memory + 2, threads);
    products_room_ = 2 * memory * Index{line_bytes / sizeof(Stored)};
    products_.resize(static_cast<std::size_t>(sweep_.tasks() * products_room_));
    factors_.resize(memory);
    s_unit_ = y_unit_ = v_unit_ = r_unit_ = Unit();
    const Index steps_bytes = memory * variables * Index{sizeof(Stored)};
    const Index tile_bytes = memory * height * Index{sizeof(Stored)};
    ahead_ =
        steps_bytes > 500'000 ? round_up(4096, tile_bytes) : 0;  // Fewer stay in the core's cache.
  }

  [[nodiscard]] Vector<Scalar> read(Index slot, bool step) const {
    Vector<Scalar> whole(sweep_.rows());
    for (Index i = 0; i < whole.size(); ++i) {
      whole[i] = (step ? steps_ : changes_)(i, slot);
    }
    return whole;
  }

  /// Stores a pair, and returns s'y. Like every pass, it is repeated if a unit did not suit.
  Scalar write(Index slot, Gap<Scalar> s, Gap<Scalar> y) {
    const Scalar* totals = nullptr;
    do {
      const Scalar per_s = 1 / s_unit_.value();
      const Scalar per_y = 1 / y_unit_.value();
      totals =
          sum(1, 3, [=, this]<class Run>(Run run, Stored* products, auto& sizes) RAVINE_FLATTEN {
            const auto put = [&](Gap<Scalar> gap, Scalar per_unit, Columns& columns, auto& size) {
              const auto to = run.read(gap.to);
              const auto from = run.read(gap.from);
              const auto packs =
                  measure<Run>(Run::each([&](int p) { return to[p] - from[p]; }), per_unit, size);
              Stored* const column = columns.row(run.row) + slot * height;
              expect_lone<Run>(column);
              Run::store(packs, column);
              return packs;
            };
            Run::add_product(put(s, per_s, steps_, sizes[0]), put(y, per_y, changes_, sizes[1]), 0,
                             products);
          });
    } while (s_unit_.suits(totals[1]) + y_unit_.suits(totals[2]) < 2);
    steps_.unit(slot) = s_unit_;
    changes_.unit(slot) = y_unit_;
    return s_unit_.value() * totals[0] * y_unit_.value();
  }

  /// S'v, followed by S'y for the newest y. A null v counts as zero.
  const Scalar* project(Slots slots, const Scalar* v) {
    return products_with(steps_, slots, v, v_unit_);
  }

  /// Writes r = D (v + Y weights). Returns Y'r, and y'Dy for the newest y.
  std::pair<const Scalar*, Scalar> precondition(Slots slots, const Scalar* weights, const Scalar* v,
                                                const Scalar* diagonal, Scalar* r) {
    const Index count = std::ssize(slots);
    const Scalar unit = changes_.factors_for(slots, weights, factors_.data());
    const Scalar y_unit = changes_.unit(slots.back()).value();
    const Scalar per_r = 1 / r_unit_.value();
    Scalar* const totals = sum(
        count, count, [=, this]<class Run>(Run run, Stored* products, auto& sums) RAVINE_FLATTEN {
          const Stored* const tile = changes_.row(run.row);
          const auto combined = Run::widen(combine<Run>(tile, slots), unit);
          const auto given = run.read(v);
          const auto d = run.read(diagonal, 1);
          const auto result = Run::each([&](int p) { return d[p] * (given[p] + combined[p]); });
          run.write(result, r);
          const auto packs = measure<Run>(result, per_r, sums[0]);
          for (Index k = 0; k < count; ++k) {
            Run::add_product(Run::load(tile + slots[k] * height), packs, k, products);
          }
          const auto y = Run::widen(Run::load(tile + slots.back() * height), y_unit);
          sums[1] = sums[1] + Run::total([&](int p) { return y[p] * d[p] * y[p]; });
        });
    const Scalar norm = totals[count + 1];
    if (!r_unit_.suits(totals[count])) {
      return {products_with(changes_, slots, r, r_unit_), norm};
    }
    restore_units(changes_, slots, r_unit_, totals);
    return {totals, norm};
  }

  /// Replaces r by scale r + S weights.
  void expand(Slots slots, const Scalar* weights, Scalar scale, Scalar* r) {
    const Scalar unit = steps_.factors_for(slots, weights, factors_.data());
    sum(0, std::ssize(slots),
        [=, this]<class Run>(Run run, Stored* /*products*/, auto& /*sums*/) RAVINE_FLATTEN {
          const auto combined = Run::widen(combine<Run>(steps_.row(run.row), slots), unit);
          const auto given = run.read(r);
          run.write(Run::each([&](int p) { return given[p] * scale + combined[p]; }), r);
        });
  }

 private:
  /// The products of the columns with v, followed by those with the newest y.
  const Scalar* products_with(Columns& columns, Slots slots, const Scalar* v, Unit& v_unit) {
    const Index count = std::ssize(slots);
    Scalar* totals = nullptr;
    do {
      const Scalar per_v = 1 / v_unit.value();
      totals = sum(2 * count, count,
                   [=, this, &columns]<class Run>(Run run, Stored* products, auto& sizes)
                       RAVINE_FLATTEN {
                         const auto given = measure<Run>(run.read(v), per_v, sizes[0]);
                         const Stored* const y = changes_.row(run.row) + slots.back() * height;
                         const auto newest = Run::load(y);
                         expect_lone<Run>(y);
                         const Stored* const tile = columns.row(run.row);
                         for (Index k = 0; k < count; ++k) {
                           const auto column = fetch<Run>(tile, slots[k]);
                           Run::add_product(column, given, k, products);
                           Run::add_product(column, newest, count + k, products);
                         }
                       });
    } while (!v_unit.suits(totals[2 * count]));
    restore_units(columns, slots, v_unit, totals);
    restore_units(columns, slots, changes_.unit(slots.back()), totals + count);
    return totals;
  }

  /// Of the products of stored columns with a vector that was held in the `other` unit.
  static void restore_units(Columns& columns, Slots slots, Unit other, Scalar* products) {
    for (std::size_t k = 0; narrows && k < slots.size(); ++k) {
      products[k] = columns.unit(slots[k]).value() * products[k] * other.value();
    }
  }

  /// The values as stored. Adds their magnitudes to `size`, by which their unit is judged.
  template <Object Run, AnyPack P>
  static EIGEN_ALWAYS_INLINE auto measure(const typename Run::Values& values, Scalar per_unit,
                                          P& size) {
    if constexpr (narrows) {
      size = size + Run::total([&](int p) { return abs(values[p]); });
    }
    return Run::narrow(values, per_unit);
  }

  /// For a pass that touches one column of a tile, and so runs through the tiles faster.
  template <Object Run>
  EIGEN_ALWAYS_INLINE void expect_lone(const Stored* column) const {
    Run::expect(column, 4 * ahead_);
  }

  template <Object Run>
  EIGEN_ALWAYS_INLINE auto fetch(const Stored* tile, Index slot) const {
    Run::expect(tile + slot * height, ahead_);
    return Run::load(tile + slot * height);
  }

  /// The sum of the columns times their factors.
  template <Object Run>
  EIGEN_ALWAYS_INLINE auto combine(const Stored* tile, Slots slots) const {
    typename Run::Packs sum;
    RAVINE_UNROLL for (auto& pack : sum) { pack = typename Run::StoredPack(0); }
    for (Index k = 0; k < std::ssize(slots); ++k) {
      Run::add_multiple(factors_[k], fetch<Run>(tile, slots[k]), sum);
    }
    return sum;
  }

  /// Calls `kernel(run, products, sums)` over all rows. Returns the totals of the `width` products,
  /// followed by those of the two sums.
  template <Object Kernel>
  Scalar* sum(Index width, Index columns, const Kernel& kernel) {
    return sweep_.ranges(width + 2, columns + 2, [&](Index first, Index end, Scalar* totals) {
      Stored* const products = &products_[first / sweep_.task_rows * products_room_];
      with_widest_pack<Scalar>([&]<AnyPack P>() RAVINE_FLATTEN {
        using Run = PackRun<Scalar, Stored, P, Columns::tile_lines>;
        using Rest = PackRun<Scalar, Stored, P, 1>;
        using Lanes = typename Run::StoredPack;
        const Kernel local = kernel;
        std::array sums{P(0), P(0)};
        for (Index k = 0; k < width; ++k) {
          Lanes(0).store(products + k * Lanes::size);
        }
        Index row = first;
        for (; row + Run::size <= end; row += Run::size) {
          local(Run{row, end}, products, sums);
        }
        for (; row < end; row += Rest::size) {
          local(Rest{row, end}, products, sums);
        }
        for (Index k = 0; k < width; ++k) {
          totals[k] = Lanes::load(products + k * Lanes::size).sum();
        }
        totals[width] = sums[0].sum();
        totals[width + 1] = sums[1].sum();
      });
    });
  }

  Columns steps_;
  Columns changes_;
  Sweep<Scalar> sweep_;
  LineBuffer<Stored> products_;
  Index products_room_ = 0;  // For each task.
  Vector<Stored> factors_;
  Unit s_unit_;  // These are the last that suited.
  Unit y_unit_;
  Unit v_unit_;
  Unit r_unit_;
  Index ahead_ = 0;  // How many bytes to prefetch.
};

}  // namespace ravine::detail
