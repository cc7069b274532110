#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "examples/tabular/number.hpp"

namespace tabular {

/// How a cell is written. All but text are bare numbers, as `printf` writes them.
enum class Notation : std::uint8_t {
  text,
  whole,
  point,
  comma,
  point_or_thousands,  ///< Such as 1.234, which is held as if its mark were a decimal one.
  comma_or_thousands,
  point_exponent,
  comma_exponent,
};

/// Which notations have occurred.
class Notations {
 public:
  void add(Notation notation) { bits_ |= 1U << static_cast<unsigned>(notation); }

  /// Adds the notation that a cell's digits would have alone, if they have a mark of one meaning.
  void add(const Number& number) {
    if (number.needs_point() || number.needs_comma()) {
      add(number.needs_point() ? Notation::point : Notation::comma);
    }
  }

  [[nodiscard]] bool has(Notation notation) const {
    return (bits_ >> static_cast<unsigned>(notation) & 1U) != 0;
  }

  /// The decimal mark of the unambiguous numbers, or 0 if they have both or neither.
  [[nodiscard]] char mark() const { return point() == comma() ? '\0' : point() ? '.' : ','; }
  [[nodiscard]] bool point() const { return has(Notation::point) || has(Notation::point_exponent); }
  [[nodiscard]] bool comma() const { return has(Notation::comma) || has(Notation::comma_exponent); }

 private:
  unsigned bits_ = 0;
};

/// The cells of one column. A bare number takes nine bytes: its value, and enough of its notation
/// to write it again. Any other cell is kept as text.
class Cells {
 public:
  void reserve(std::size_t rows);

  /// Adds a cell to each column. It reads, and ignores, up to eight bytes after each cell.
  static void add_row(std::span<const std::string_view> row, std::span<Cells> columns);

  /// Drops cells from the end, or adds empty ones.
  void resize(std::size_t rows);

  [[nodiscard]] Notation notation(std::size_t row) const { return Notation(forms_[row] % kinds); }

  /// As in the file, but for a capital E and for digits beyond those of a double.
  [[nodiscard]] std::string text(std::size_t row) const;

  /// The same without a copy, for a cell whose notation is text.
  [[nodiscard]] std::string_view kept_text(std::size_t row) const;

  /// What `read_number` makes of the cell.
  [[nodiscard]] Number number(std::size_t row) const;

  /// The values of the bare numbers. Writing to another cell's entry loses its text.
  [[nodiscard]] std::vector<double>& values() { return values_; }

 private:
  static constexpr unsigned kinds = 8;

  void add_text(std::string_view cell);

  std::vector<double> values_;       // For text, its number in `bounds_`.
  std::vector<std::uint8_t> forms_;  // The notation, plus `kinds` times the count of decimals.
  std::string texts_;
  std::vector<std::size_t> bounds_;
};

}  // namespace tabular
