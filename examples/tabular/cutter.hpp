#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tabular {

/// Whether a cell holds nothing but stray separators, as a spreadsheet leaves that took the wrong
/// one.
inline bool is_blank(std::string_view cell) {
  return std::all_of(cell.begin(), cell.end(), [](char c) { return c == ',' || c == ';'; });
}

/// The text as one cell of a CSV file. What a spreadsheet would run as a formula gets an apostrophe
/// in front, and so stays text.
std::string csv_cell(std::string_view text);

/// One row of a file, which quotes may spread over several lines.
struct Record {
  std::span<const std::string_view> cells;  ///< Trimmed. An empty line has none.
  std::size_t used = 0;                     ///< How many, up to the last that is not blank.
  std::size_t bytes = 0;
  std::size_t lines = 1;
  bool open_quote = false;  ///< Whether cutting ended at a quote that is not properly closed.
};

/// Cuts text into cells. The separator ' ' stands for any run of spaces and tabs.
class Cutter {
 public:
  explicit Cutter(char separator) : separator_(separator) {}

  /// The text's first record. Its cells last as long as the text, or until the next call.
  /// If eight more bytes may be read after the text, so they may after each cell.
  Record cut(std::string_view text);

 private:
  bool cut_in_place(std::string_view text, Record& record);
  void cut_by_libcsv(std::string_view text, Record& record);

  char separator_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> copies_;  // Of the cells that libcsv has unquoted.
};

}  // namespace tabular
