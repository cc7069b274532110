#pragma once

#include <algorithm>

#include <ravine/core/product_tiles.hpp>

// Matrix products on panels, on the calling thread and without allocation. They are fastest when
// the left operand's rows are a multiple of the pack size. Under EIGEN_USE_BLAS, all but the
// smallest go to BLAS, unless the tiles have AVX2 or more: on thin products they then outrun it.

namespace ravine::detail {

#ifdef EIGEN_USE_BLAS
inline constexpr bool uses_blas = product_lanes<float> < 8;
#else
inline constexpr bool uses_blas = false;
#endif

constexpr bool suits_blas(Index rows, Index columns, Index depth) {
  return uses_blas && rows * columns * depth >= 4096;
}

template <Dense Product, Real Scalar>
void apply_through_eigen(Update update, const Product& product, Panel<Scalar> c) {
  if (update == Update::assign) {
    c.map().setZero();
  }
  if (update == Update::subtract) {
    c.map().noalias() -= product;
  } else {
    c.map().noalias() += product;
  }
}

/// The rows of a b that fill no whole pack.
template <Real Scalar>
void multiply_last_rows(Input<Scalar> a, Strided<Scalar> b, Update update, Panel<Scalar> c) {
  constexpr Index lanes = Pack<Scalar>::size;
  for (Index j = 0; j < c.columns; j += tile_columns) {
    const Index width = std::min<Index>(tile_columns, c.columns - j);
    const Index first = c.rows - lanes;  // The last pack overlaps rows that are done.
    Scalar values[lanes * tile_columns] = {};
    const Panel<Scalar> tile{values, lanes, width, lanes};
    if (first >= 0) {
      outer_tiles(a.middle_rows(first, lanes), b.from(0, j), Update::assign, tile);
    }
    for (Index column = 0; column < width; ++column) {
      for (Index i = c.rows - c.rows % lanes; i < c.rows; ++i) {
        Scalar value = tile(i - first, column);
        for (Index k = 0; first < 0 && k < a.columns; ++k) {
          value += a(i, k) * *b.from(k, j + column).data;
        }
        apply(update, value, c(i, j + column));
      }
    }
  }
}

template <Real Scalar>
void multiply_strided(Input<Scalar> a, Strided<Scalar> b, Update update, Panel<Scalar> c) {
  constexpr Index max_depth = 256;  // Keeps a tile's rows of `a` in cache.
  for (Index k = 0; k < a.columns; k += max_depth) {
    const Input<Scalar> slice = a.middle_columns(k, std::min(max_depth, a.columns - k));
    outer_tiles(slice, b.from(k, 0), update, c);
    if (c.rows % Pack<Scalar>::size != 0) {
      multiply_last_rows(slice, b.from(k, 0), update, c);
    }
    update = update == Update::assign ? Update::add : update;
  }
}

/// c = a b, or c += a b, or c -= a b. To assign, `a` needs at least one column.
template <Real Scalar>
void multiply(Input<Scalar> a, Input<Scalar> b, Update update, Panel<Scalar> c) {
  if constexpr (uses_blas) {
    if (suits_blas(c.rows, c.columns, a.columns)) {
      return apply_through_eigen(update, a.map() * b.map(), c);
    }
  }
  multiply_strided(a, {b.data, 1, b.stride}, update, c);
}

/// The same for a b'.
template <Real Scalar>
void multiply_by_transpose(Input<Scalar> a, Input<Scalar> b, Update update, Panel<Scalar> c) {
  if constexpr (uses_blas) {
    if (suits_blas(c.rows, c.columns, a.columns)) {
      return apply_through_eigen(update, a.map() * b.map().transpose(), c);
    }
  }
  multiply_strided(a, {b.data, b.stride, 1}, update, c);
}

/// Assigns or adds `count` values of another precision. Eigen 3.4 would take them one at a time.
template <Real From, Real To>
void convert(const From* source, Index count, Update update, To* target) {
  with_widest_pack<To>([=]<AnyPack P>() RAVINE_FLATTEN {
    constexpr Index group = 16;  // Compilers vectorise loops of a known length even at -O2.
    const auto sweep = [&](auto combined) {
      Index i = 0;
      for (; i + group <= count; i += group) {
        To values[group];
        for (Index k = 0; k < group; ++k) {
          values[k] = combined(i + k);
        }
        RAVINE_UNROLL for (Index k = 0; k < group; k += P::size) {
          P::load(values + k).store(target + i + k);
        }
      }
      for (; i < count; ++i) {
        target[i] = combined(i);
      }
    };
    if (update == Update::assign) {
      sweep([&](Index i) { return static_cast<To>(source[i]); });
    } else {
      sweep([&](Index i) { return target[i] + static_cast<To>(source[i]); });
    }
  });
}

/// target = source'.
template <Real Scalar>
void transpose(Input<Scalar> source, Panel<Scalar> target) {
  with_widest_pack<Scalar>([=]<AnyPack P>() {
    const Index rows = source.rows - source.rows % P::size;
    const Index columns = source.columns - source.columns % P::size;
    for (Index j = 0; j < columns; j += P::size) {
      for (Index i = 0; i < rows; i += P::size) {
        P square[P::size];
        RAVINE_UNROLL for (int k = 0; k < P::size; ++k) { square[k] = P::load(&source(i, j + k)); }
        transpose_square(square);
        RAVINE_UNROLL for (int k = 0; k < P::size; ++k) { square[k].store(&target(j, i + k)); }
      }
    }
    for (Index j = 0; j < source.columns; ++j) {
      for (Index i = j < columns ? rows : 0; i < source.rows; ++i) {
        target(j, i) = source(i, j);
      }
    }
  });
}

/// Products a' b with one `a`, which should fit the second-level cache.
///
/// Dot products need no copy, but each ends in a sum across lanes. Where b has enough columns to
/// pay for it, whole packs of a's columns are transposed once, and take outer products instead.
template <Real Scalar>
class TransposedFactor {
 public:
  /// `a` must outlive its products, whose b's will have `uses` columns in all.
  void set(Input<Scalar> a, Index uses) {
    a_ = a;
    lanes_ = widest_lanes<Scalar>();
    const bool pays = !uses_blas && lanes_ * uses * 4 >= a.rows * 3 && uses >= 12;
    transposed_ = pays ? a.columns - a.columns % lanes_ : 0;
    strips_ = buffer_.shape(height, a.rows * block_count(transposed_, height), height);
    for (Index i = 0; i < transposed_; i += height) {
      transpose(a.middle_columns(i, strip(i).rows), strip(i));
    }
  }

  /// c = a' b, or c += a' b, or c -= a' b. A c with fewer rows gets the first ones.
  void multiply(Input<Scalar> b, Update update, Panel<Scalar> c) const {
    if constexpr (uses_blas) {
      if (suits_blas(c.rows, c.columns, b.rows)) {
        return apply_through_eigen(update, a_.middle_columns(0, c.rows).map().transpose() * b.map(),
                                   c);
      }
    }
    const Index whole = std::min(transposed_, c.rows - c.rows % lanes_);
    for (Index i = 0; i < whole; i += height) {
      outer_tiles(strip(i), {b.data, 1, b.stride}, update,
                  c.middle_rows(i, std::min(height, whole - i)));
    }
    inner_tiles(a_, b, update, c, whole);
  }

 private:
  static constexpr Index height = tile_rows<Scalar>;

  /// One tile's rows of a', from row i on.
  [[nodiscard]] Panel<Scalar> strip(Index i) const {
    return strips_.block(0, i / height * a_.rows, std::min(height, transposed_ - i), a_.rows);
  }

  Panel<const Scalar> a_;
  Index lanes_ = 1;
  Index transposed_ = 0;
  PanelBuffer<Scalar> buffer_;
  Panel<Scalar> strips_;
};

}  // namespace ravine::detail
