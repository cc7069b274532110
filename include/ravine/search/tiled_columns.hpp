#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <ravine/core/types.hpp>
#include <ravine/search/large_buffers.hpp>

namespace ravine::detail {

/// The unit in which a vector of `Scalar` is held as `Stored`, so that float's narrow range does no
/// harm. It is a power of two, which changes no digit, and so a guess will do until it proves
/// wrong.
template <Real Scalar, Real Stored>
class StorageUnit {
 public:
  [[nodiscard]] Scalar value() const { return narrows ? value_ : 1; }

  /// Whether it suited a vector whose magnitudes sum to `size`. If not, it does now.
  bool suits(Scalar size) {
    if (!narrows || !std::isnormal(size) || (size >= value_ && size <= 0x1p40 * value_)) {
      return true;
    }
    const Scalar guess = value_;
    set(size * 0x1p-20);
    return value_ == guess;
  }

  /// To the largest power of two up to `size`, and at least the least normal one.
  void set(double size) {
    const auto exponent = std::bit_cast<std::uint64_t>(size) & (std::uint64_t{0x7ff} << 52U);
    value_ = std::max(std::bit_cast<double>(exponent), std::numeric_limits<double>::min());
  }

 private:
  static constexpr bool narrows = !std::same_as<Stored, Scalar>;

  double value_ = 0x1p-20;
};

/// A tall matrix stored a few rows at a time, so that a sweep over all its columns reads memory in
/// order. It can keep doubles as floats, which halves both that traffic and the arithmetic.
template <Real Scalar, Real Stored>
class TiledColumns {
 public:
  using Unit = StorageUnit<Scalar, Stored>;
  static constexpr int tile_lines = 4;
  static constexpr Index tile_rows = tile_lines * line_bytes / sizeof(Stored);

  void resize(Index rows, Index columns) {
    data_.clear();  // Or a larger buffer would copy it.
    data_.resize(static_cast<std::size_t>(round_up(rows, tile_rows) * columns));
    units_.assign(static_cast<std::size_t>(columns), Unit());
  }

  /// Column k has its entry of this row `k * tile_rows` further on.
  [[nodiscard]] Stored* row(Index i) { return data_.data() + offset(i); }

  [[nodiscard]] Scalar operator()(Index i, Index column) const {
    return units_[column].value() * data_[offset(i) + column * tile_rows];
  }

  [[nodiscard]] Unit& unit(Index column) { return units_[column]; }

  /// Writes the factors for the stored columns that give the sum of `weights[k]` times
  /// `columns[k]`, and returns the unit of that sum.
  Scalar factors_for(std::span<const Index> columns, const Scalar* weights, Stored* factors) const {
    Scalar size = 0;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      size += std::abs(weights[k] * units_[columns[k]].value());
    }
    Unit common;
    common.set(size);
    const Scalar inverse = 1 / common.value();
    for (std::size_t k = 0; k < columns.size(); ++k) {
      factors[k] = static_cast<Stored>(weights[k] * units_[columns[k]].value() * inverse);
    }
    return common.value();
  }

 private:
  [[nodiscard]] std::size_t offset(Index i) const {
    const std::size_t within = static_cast<std::size_t>(i) % tile_rows;
    return (i - within) * units_.size() + within;
  }

  LineBuffer<Stored> data_;
  std::vector<Unit> units_;
};

}  // namespace ravine::detail
