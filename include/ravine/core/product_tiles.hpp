#pragma once

#include <ravine/core/dispatch.hpp>
#include <ravine/core/pack_shuffles.hpp>
#include <ravine/core/panel.hpp>

// The register tiles behind core/product.hpp. They read their operands where they lie. A network's
// products are thin, so the packing that a general product begins with would not pay.

namespace ravine::detail {

/// What a product does to its target.
enum class Update { assign, add, subtract };

inline constexpr int tile_columns = 6;

/// The packs in a column of the largest tile, for packs of this many bytes.
constexpr int tile_packs(std::size_t bytes) { return has_many_registers(bytes) ? 4 : 2; }

/// The rows of the largest tile.
template <Real Scalar>
inline constexpr Index tile_rows =
    tile_packs(product_lanes<Scalar> * sizeof(Scalar)) * product_lanes<Scalar>;

/// The side of the largest tile of dot products, for packs of this many bytes.
constexpr int dot_side(std::size_t bytes) { return has_many_registers(bytes) ? 4 : 3; }

inline constexpr int dot_tile = dot_side(product_lanes<float> * sizeof(float));

/// The right operand of a product. Its entries are read one by one, so any layout will do.
template <Real Scalar>
struct Strided {
  const Scalar* data;
  Index down;
  Index across;

  [[nodiscard]] Strided from(Index i, Index j) const {
    return {data + i * down + j * across, down, across};
  }
};

template <Real Scalar>
EIGEN_ALWAYS_INLINE void apply(Update update, Scalar value, Scalar& target) {
  target = update == Update::assign ? value : target + (update == Update::add ? value : -value);
}

/// For a pack that several products share. GCC would load it anew for each of them.
template <AnyPack P>
EIGEN_ALWAYS_INLINE P in_register(P pack) {
#if defined(__GNUC__) && !defined(__clang__) && defined(EIGEN_VECTORIZE_AVX2)
  auto value = pack.raw();
  __asm__("" : "+v"(value));
  return P::from(value);
#else
  return pack;
#endif
}

/// What `outer_tile` reads and writes.
template <Real Scalar>
struct TileOperands {
  const Scalar* a;
  Index a_stride;
  Strided<Scalar> b;
  Index depth;
  Update update;
  Scalar* c;
  Index c_stride;
};

/// `Packs` packs of type P by `Columns` columns of a b, as a sum of outer products.
template <AnyPack P, int Packs, int Columns, Real Scalar>
EIGEN_DONT_INLINE void outer_tile(const TileOperands<Scalar>& operands) {
  InstructionsFor<P>::run([&] {
    auto [a, a_stride, b, depth, update, c, c_stride] = operands;
    P sums[Columns][Packs];
    RAVINE_UNROLL for (int j = 0; j < Columns; ++j) {
      RAVINE_UNROLL for (int i = 0; i < Packs; ++i) { sums[j][i] = P(Scalar{0}); }
    }
    for (Index k = 0; k < depth; ++k, a += a_stride, b.data += b.down) {
      P left[Packs];
      RAVINE_UNROLL for (int i = 0; i < Packs; ++i) {
        left[i] = in_register(P::load(a + i * P::size));
      }
      RAVINE_UNROLL for (int j = 0; j < Columns; ++j) {
        const P factor(b.data[j * b.across]);
        RAVINE_UNROLL for (int i = 0; i < Packs; ++i) {
          sums[j][i] = fma(left[i], factor, sums[j][i]);
        }
      }
    }
    const P sign(static_cast<Scalar>(update == Update::subtract ? -1 : 1));
    RAVINE_UNROLL for (int j = 0; j < Columns; ++j) {
      RAVINE_UNROLL for (int i = 0; i < Packs; ++i) {
        Scalar* const target = c + j * c_stride + i * P::size;
        if (update != Update::assign) {
          sums[j][i] = fma(sign, sums[j][i], P::load(target));
        }
        sums[j][i].store(target);
      }
    }
  });
}

/// The tiles of one height, from the widest to a single column.
template <Real Scalar>
struct TileRow {
  void (*tiles[4])(const TileOperands<Scalar>&);
  Index widths[4];

  EIGEN_DONT_INLINE void sweep(TileOperands<Scalar> operands, Index columns) const {
    for (int kind = 0; columns > 0; ++kind) {
      for (const Index width = widths[kind]; columns >= width; columns -= width) {
        tiles[kind](operands);
        operands.b = operands.b.from(0, width);
        operands.c += width * operands.c_stride;
      }
    }
  }
};

/// The rows of a b from i on, in whole packs, by the largest tiles that fit. Returns their end.
template <AnyPack P, int Packs = tile_packs(sizeof(P)), Real Scalar>
Index sweep_tiles(Input<Scalar> a, Strided<Scalar> b, Update update, Panel<Scalar> c, Index i) {
  constexpr Index height = Index{Packs} * P::size;
  // A single pack needs more columns, or its few sums would wait for one another.
  constexpr int widest = Packs == 1 ? 2 * tile_columns : tile_columns;
  static constexpr TileRow<Scalar> row{
      {outer_tile<P, Packs, widest>, outer_tile<P, Packs, tile_columns>, outer_tile<P, Packs, 2>,
       outer_tile<P, Packs, 1>},
      {widest, tile_columns, 2, 1}};
  for (; i + height <= c.rows; i += height) {
    row.sweep({a.data + i, a.stride, b, a.columns, update, c.data + i, c.stride}, c.columns);
  }
  if constexpr (Packs > 1) {
    return sweep_tiles<P, Packs - 1>(a, b, update, c, i);
  } else {
    return i;
  }
}

/// The rows of a b that fill whole packs.
template <Real Scalar>
void outer_tiles(Input<Scalar> a, Strided<Scalar> b, Update update, Panel<Scalar> c) {
  const Index done =
      choose_pack<Scalar>([&]<AnyPack P>() { return sweep_tiles<P>(a, b, update, c, 0); });
  if (c.rows - done >= Pack<Scalar>::size) {
    sweep_tiles<Pack<Scalar>>(a, b, update, c, done);
  }
}

/// `Rows` by `Columns` entries of a' b from (row, column) on, as dot products.
template <AnyPack P, int Rows, int Columns, Real Scalar>
EIGEN_DONT_INLINE void inner_tile(const Input<Scalar>& a, const Input<Scalar>& b, Index row,
                                  Index column, Update update, const Panel<Scalar>& c) {
  InstructionsFor<P>::run([&] {
    P sums[Columns][Rows];
    RAVINE_UNROLL for (int j = 0; j < Columns; ++j) {
      RAVINE_UNROLL for (int i = 0; i < Rows; ++i) { sums[j][i] = 0; }
    }
    const Index whole = a.rows - a.rows % P::size;
    for (Index k = 0; k < whole; k += P::size) {
      P left[Rows];
      RAVINE_UNROLL for (int i = 0; i < Rows; ++i) {
        left[i] = in_register(P::load(&a(k, row + i)));
      }
      RAVINE_UNROLL for (int j = 0; j < Columns; ++j) {
        const P right = in_register(P::load(&b(k, column + j)));
        RAVINE_UNROLL for (int i = 0; i < Rows; ++i) {
          sums[j][i] = fma(left[i], right, sums[j][i]);
        }
      }
    }
    Scalar totals[round_up(Rows * Columns, P::size)];
    RAVINE_UNROLL for (int first = 0; first < Rows * Columns; first += P::size) {
      P group[P::size];
      RAVINE_UNROLL for (int k = first; k < first + P::size; ++k) {
        group[k - first] = k < Rows * Columns ? sums[k / Rows][k % Rows] : P(0);
      }
      sum_each(group).store(totals + first);
    }
    for (Index k = whole; k < a.rows; ++k) {
      for (int e = 0; e < Rows * Columns; ++e) {
        totals[e] += a(k, row + e % Rows) * b(k, column + e / Rows);
      }
    }
    const Panel<Scalar> target = c.block(row, column, Rows, Columns);
    const Scalar sign = update == Update::subtract ? -1 : 1;
    const bool keeps = update != Update::assign;
    RAVINE_UNROLL for (int e = 0; e < Rows * Columns; ++e) {
      Scalar& entry = target(e % Rows, e / Rows);
      entry = keeps ? entry + sign * totals[e] : totals[e];
    }
  });
}

/// The rows of a' b from i on, by the largest tiles that fit.
template <AnyPack P, int Rows = dot_side(sizeof(P)), Real Scalar>
void sweep_inner_tiles(Input<Scalar> a, Input<Scalar> b, Update update, Panel<Scalar> c, Index i) {
  constexpr int widest = dot_side(sizeof(P));
  for (; i + Rows <= c.rows; i += Rows) {
    Index j = 0;
    for (; j + widest <= c.columns; j += widest) {
      inner_tile<P, Rows, widest>(a, b, i, j, update, c);
    }
    for (; j < c.columns; ++j) {
      inner_tile<P, Rows, 1>(a, b, i, j, update, c);
    }
  }
  if constexpr (Rows > 1) {
    sweep_inner_tiles<P, Rows - 1>(a, b, update, c, i);
  }
}

/// The rows of a' b from i on.
template <Real Scalar>
void inner_tiles(Input<Scalar> a, Input<Scalar> b, Update update, Panel<Scalar> c, Index i = 0) {
  choose_pack<Scalar>([&]<AnyPack P>() { sweep_inner_tiles<P>(a, b, update, c, i); });
}

}  // namespace ravine::detail
