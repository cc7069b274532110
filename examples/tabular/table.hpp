#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "examples/tabular/cells.hpp"
#include "examples/tabular/records.hpp"
#include "examples/tabular/window.hpp"

namespace tabular {

/// What cannot always be told from a file. Whatever is left unset is detected.
struct Format {
  char separator = 0;                 ///< ' ' stands for any run of spaces and tabs.
  char decimal = 0;                   ///< '.' or ','.
  std::optional<std::size_t> header;  ///< The header's line, from 1; or 0 for none.
  std::vector<std::string> missing;   ///< More codes for a missing value, such as "-200".
};

/// The rows and columns of a file as people save it. column.hpp gives them meaning.
/// A file that is ambiguous or damaged throws `std::runtime_error`, with the line and the cause.
class Table {
 public:
  explicit Table(std::string_view text, Format format = {});
  Table(Window input, Format format);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return names_.size(); }
  [[nodiscard]] bool has_header() const { return format_.header != 0U; }

  /// One for each column. A column without a name has an empty one.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] std::string cell(std::size_t row, std::size_t column) const {
    return column < columns_.size() ? columns_[column].text(row) : "";
  }

  [[nodiscard]] const Cells& cells(std::size_t column) const { return columns_[column]; }

  /// Hands over a column's cells, which must not be asked for again.
  [[nodiscard]] Cells take(std::size_t column) { return std::exchange(columns_[column], {}); }

  /// The line of the file on which a row begins, from 1.
  [[nodiscard]] std::size_t line(std::size_t row) const;

  /// With the separator and the header as found.
  [[nodiscard]] const Format& format() const { return format_; }

  /// The decimal mark of the file's unambiguous numbers, or 0 if they have both or neither.
  [[nodiscard]] char usual_mark() const { return usual_mark_; }

  /// One sentence for each kind of line that was not taken as data.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// The column, from 0, that a user means by a name in any letter case or by a number from 1.
  [[nodiscard]] std::size_t find(std::string_view name_or_number) const;

  /// How messages refer to a column.
  [[nodiscard]] std::string describe(std::size_t column) const;

 private:
  /// Rows of one shape, on lines that follow each other.
  struct Run {
    std::size_t first_row = 0;
    std::size_t line = 0;
    std::size_t width = 0;
    std::size_t used = 0;  // As in a `Record`, but at least the columns that rows above have used.
  };

  void read(Window& input);
  std::size_t read_head(Window& input);
  void read_rows(Window& input, std::size_t first);
  [[nodiscard]] bool is_remark(const Record& record) const;
  void add_row(const Record& record, std::size_t line);
  void drop_footer();
  void settle_columns();
  void find_decimal_mark();

  Format format_;
  char usual_mark_ = 0;
  std::size_t usual_width_ = 0;
  std::size_t expected_rows_ = 0;
  std::size_t rows_ = 0;
  std::vector<Run> runs_;
  std::vector<Cells> columns_;
  std::vector<std::string> names_;
  std::vector<std::string> notes_;
};

/// Reads a file, or standard input for "-".
Table read_table(const std::filesystem::path& path, const Format& format = {});

}  // namespace tabular
