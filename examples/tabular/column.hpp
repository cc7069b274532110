#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "examples/tabular/table.hpp"

namespace tabular {

/// What the cells of one column mean.
struct Column {
  std::vector<double> values;       ///< Numbers, or positions in `labels`. NaN where missing.
  std::vector<std::string> labels;  ///< Sorted. Empty in a column of numbers.
  std::size_t missing = 0;
  std::string unit;  ///< What every number carries, such as "%".
};

/// Whether a column is meant as numbers, even if some of its cells are none.
bool holds_numbers(const Table& table, std::size_t column);

/// Throws `std::runtime_error`, with the line, at a cell that is no number or could be either of
/// two.
Column read_numbers(const Table& table, std::size_t column);

/// The same without a copy. The table is left without the column's cells.
Column take_numbers(Table& table, std::size_t column);

/// Spellings that differ only in letter case or spacing are one label, named after the commonest.
/// Codes of one or two characters are the exception: "Aa" is not "AA".
Column read_labels(const Table& table, std::size_t column);

/// Turns the missing cells of a column of labels into one more label, the empty one.
void label_gaps(Column& column);

/// What all spellings of one label share.
std::string label_key(std::string_view label);

}  // namespace tabular
