#include "examples/tabular/table.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "examples/tabular/header.hpp"
#include "examples/tabular/number.hpp"
#include "examples/tabular/separator.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {
namespace {

void require_text(std::string_view text) {
  const std::string_view start = text.substr(0, 4096);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || start.find('\0') < 2) {
    fail("the file is in UTF-16 or UTF-32; save it as CSV in UTF-8");
  }
  const auto is_binary = [](char c) { return c >= '\x01' && c <= '\x08'; };
  if (std::any_of(start.begin(), start.end(), is_binary) && start.find('\0') < start.size()) {
    fail("the file is no text (a workbook, or compressed?); save it as CSV in UTF-8");
  }
}

bool is_summary_label(std::string_view cell) {
  const std::string label = fold(cell.substr(0, cell.find(':')));
  return label == "total" || label == "totals" || label == "grand total" || label == "sum" ||
         label == "mean" || label == "average";
}

[[noreturn]] void fail_at_quote(std::size_t line) {
  fail("line ", line, " opens a quote that is not properly closed");
}

}  // namespace

Table::Table(std::string_view text, Format format) : format_(std::move(format)) {
  std::istringstream in{std::string(text)};
  Window input(in, "the text", text.size());
  read(input);
}

Table::Table(Window input, Format format) : format_(std::move(format)) { read(input); }

void Table::read(Window& input) {
  require_text(input.text());
  input.use(input.text().starts_with("\xEF\xBB\xBF") ? 3 : 0);
  read_rows(input, read_head(input));
  drop_footer();
  if (rows_ == 0) {
    fail("the file has no rows of data", has_header() ? " below its header" : "");
  }
  settle_columns();
  find_decimal_mark();
}

/// Finds the layout from the first records, and returns how many of them stand above the data.
std::size_t Table::read_head(Window& input) {
  constexpr std::size_t telling = 40;  // Rows enough to show the separator, if they fill a block.
  const bool given = format_.separator != 0;
  Records head({}, ',', 0);
  do {
    if (!given && head.size() < telling) {
      format_.separator = find_separator(input.text());
    }
    head = Records::sample(input.text(), format_.separator, format_.header.value_or(0));
  } while (head.bytes() == input.text().size() && input.widen());
  if (head.open_quote() != 0) {
    fail_at_quote(head.open_quote());
  }
  if (head.size() == 0) {
    fail("the file is empty");
  }
  Header header = find_header(input.text(), head, format_.separator, format_.header);
  format_.header = header.line;
  names_ = std::move(header.names);
  if (const std::size_t above = header.first_data - (has_header() ? 1 : 0); above > 0) {
    notes_.push_back(words("skipped ", counted(above, "line"), " of titles, comments or units"));
  }
  usual_width_ = head.usual_width();
  expected_rows_ = input.stream_size() / std::max(usual_width_, head.bytes() / head.size()) * 9 / 8;
  return header.first_data;
}

void Table::read_rows(Window& input, std::size_t first) {
  Cutter cutter(format_.separator);
  std::size_t records = 0;
  std::size_t cells = 0;
  std::size_t empty = 0;
  for (std::size_t line = 1;;) {
    const Record record = cutter.cut(input.text());
    if (record.bytes == input.text().size() && input.widen()) {
      continue;  // The record may go on.
    }
    if (record.open_quote) {
      fail_at_quote(line);
    }
    if (record.bytes == 0) {
      break;
    }
    if (record.used == 0) {
      empty += record.cells.empty() ? 0 : 1;
    } else if (records++ >= first && !is_remark(record)) {
      add_row(record, line);
      cells += record.cells.size();
      if (rows_ * columns_.size() > 2 * cells + 1'000'000) {
        settle_columns();  // Refuses the short rows before their padding fills the memory.
      }
    }
    input.use(record.bytes);
    line += record.lines;
  }
  if (const std::size_t skipped = records - first - rows_; skipped > 0) {
    notes_.push_back(words("skipped ", counted(skipped, "comment"), " or repeated header"));
  }
  if (empty > 0) {
    notes_.push_back(words("skipped ", counted(empty, "empty row")));
  }
}

/// Whether a record among the data is a comment, or the header again.
bool Table::is_remark(const Record& record) const {
  const std::string_view start = record.cells[0];
  if (start.starts_with('#') && !is_missing(start) &&
      (record.cells.size() != usual_width_ || start == "#" || start[1] == ' ')) {
    return true;
  }
  return !names_.empty() && record.cells.size() >= names_.size() &&
         std::equal(names_.begin(), names_.end(), record.cells.begin()) &&
         !read_number(names_.back()).valid();
}

void Table::add_row(const Record& record, std::size_t line) {
  const std::size_t used = std::max({record.used, columns_.size(), names_.size()});
  while (columns_.size() < std::min(used, std::max(usual_width_, names_.size()))) {
    columns_.emplace_back().reserve(expected_rows_);
    columns_.back().resize(rows_);
  }
  const std::size_t width = record.cells.size();
  if (runs_.empty() || runs_.back().width != width || runs_.back().used != used ||
      runs_.back().line + rows_ - runs_.back().first_row != line) {
    runs_.push_back({rows_, line, width, used});
  }
  Cells::add_row(record.cells, columns_);
  ++rows_;
}

std::size_t Table::line(std::size_t row) const {
  const auto has_begun = [row](const Run& run) { return run.first_row <= row; };
  const Run& run = *(std::partition_point(runs_.begin(), runs_.end(), has_begun) - 1);
  return run.line + row - run.first_row;
}

/// Drops a row of totals, and remarks below the table.
void Table::drop_footer() {
  while (rows_ > 1) {
    const std::size_t last = rows_ - 1;
    bool footer =
        runs_.back().width == 1 && usual_width_ > 1 && !read_number(cell(last, 0)).valid();
    for (std::size_t column = 0; column < usual_width_ && !footer; ++column) {
      const std::string label = cell(last, column);
      footer = is_summary_label(label);
      for (std::size_t row = 0; footer && row < last; ++row) {
        footer = columns_[column].notation(row) != Notation::text || cell(row, column) != label;
      }
    }
    if (!footer) {
      return;
    }
    notes_.push_back(words("skipped line ", line(last), ", a total or a remark below the table"));
    if (--rows_ == runs_.back().first_row) {
      runs_.pop_back();
    }
  }
}

void Table::settle_columns() {
  const std::size_t width = std::min(runs_.back().used, columns_.size());
  for (const Run& run : runs_) {
    if (run.width < width || run.used > width) {
      fail("line ", run.line, " has ", counted(run.width, "cell"), ", but the table has ",
           counted(width, "column"),
           "; mark missing values, and put quotes around text that holds the separator");
    }
  }
  names_.resize(width);
  columns_.resize(width);
  for (Cells& cells : columns_) {
    cells.resize(rows_);
  }
}

void Table::find_decimal_mark() {
  Notations seen;
  for (const Cells& cells : columns_) {
    for (std::size_t row = 0; row < std::min<std::size_t>(rows_, 1000); ++row) {
      seen.add(cells.notation(row));
      if (cells.notation(row) == Notation::text) {
        seen.add(cells.number(row));
      }
    }
  }
  usual_mark_ = !seen.comma() && format_.separator == ',' ? '.' : seen.mark();
}

std::size_t Table::find(std::string_view name_or_number) const {
  const std::string_view wanted = trim(name_or_number);
  if (const auto named = find_name(names_, wanted); named && !wanted.empty()) {
    return *named;
  }
  std::size_t number = 0;
  const char* const end = wanted.data() + wanted.size();
  if (std::from_chars(wanted.data(), end, number).ptr == end && number >= 1 &&
      number <= columns()) {
    return number - 1;
  }
  std::string choices = has_header() ? " or one of" : " (the table has no header)";
  for (std::size_t column = 0; has_header() && column < std::min<std::size_t>(columns(), 30);
       ++column) {
    choices += words(column == 0 ? " " : ", ", excerpt(names_[column]));
  }
  fail("no single column is called ", excerpt(wanted), "; give a number from 1 to ", columns(),
       choices);
}

std::string Table::describe(std::size_t column) const {
  return names_[column].empty() ? words("column ", column + 1)
                                : words("column ", excerpt(names_[column]));
}

Table read_table(const std::filesystem::path& path, const Format& format) {
  std::ifstream file;
  if (path != "-") {
    file.open(path, std::ios::binary);
  }
  std::error_code no_size;
  const std::uintmax_t size = file.is_open() ? std::filesystem::file_size(path, no_size) : 0;
  return {Window(path == "-" ? std::cin : file, path.string(), no_size ? 0 : size), format};
}

}  // namespace tabular
