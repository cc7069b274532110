#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "examples/tabular/cutter.hpp"

namespace tabular {

/// The first records of a text, from which its layout is told. Empty ones are left out.
class Records {
 public:
  /// Reads at most `limit` records.
  Records(std::string_view text, char separator, std::size_t limit);

  /// Reads on until one width has clearly won among the rows below line `header`.
  static Records sample(std::string_view text, char separator, std::size_t header);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// The number of cells.
  [[nodiscard]] std::size_t width(std::size_t record) const { return entries_[record].width; }

  /// The number of cells up to the last that is not blank.
  [[nodiscard]] std::size_t used_width(std::size_t record) const { return entries_[record].used; }

  /// Empty beyond the record's width.
  [[nodiscard]] std::string_view cell(std::size_t record, std::size_t column) const {
    if (column >= width(record)) {
      return {};
    }
    const std::size_t index = entries_[record].first_cell + column;
    return {cells_.data() + bounds_[index], bounds_[index + 1] - bounds_[index]};
  }

  /// The line on which the record begins, from 1.
  [[nodiscard]] std::size_t line(std::size_t record) const { return entries_[record].line; }

  /// Where in the text the record begins.
  [[nodiscard]] std::size_t offset(std::size_t record) const { return entries_[record].offset; }

  /// How much of the text has been read.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// The line of a quote that is never properly closed, where reading ended; or 0.
  [[nodiscard]] std::size_t open_quote() const { return open_quote_; }

  /// The commonest width.
  [[nodiscard]] std::size_t usual_width() const { return usual_width_; }

 private:
  struct Entry {
    std::size_t first_cell = 0;
    std::size_t width = 0;
    std::size_t used = 0;
    std::size_t line = 0;
    std::size_t offset = 0;
  };

  bool add_next(std::string_view text, Cutter& cutter);

  std::string cells_;
  std::vector<std::size_t> bounds_ = {0};
  std::vector<Entry> entries_;
  std::map<std::size_t, std::size_t> width_counts_;
  std::size_t usual_width_ = 0;
  std::size_t bytes_ = 0;
  std::size_t lines_ = 0;
  std::size_t open_quote_ = 0;
};

}  // namespace tabular
