#include "examples/tabular/cutter.hpp"

#include <csv.h>

#include <memory>
#include <new>

#include "examples/tabular/eight_bytes.hpp"
#include "examples/tabular/number.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {
namespace {

bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// The first line with its end, which is LF, CR or both.
std::string_view first_line(std::string_view text) {
  const std::size_t end = std::find_if(text.begin(), text.end(), ends_line) - text.begin();
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

/// The first byte that is `wanted` or a control character, or `end`.
[[gnu::always_inline]] inline const char* find_stop(const char* next, const char* end,
                                                    char wanted) {
  for (; end - next >= int{EightBytes::size}; next += EightBytes::size) {
    if (const std::size_t count = EightBytes(next).count_before(wanted); count < EightBytes::size) {
      return next + count;
    }
  }
  while (next != end && *next != wanted && static_cast<unsigned char>(*next) >= ' ') {
    ++next;
  }
  return next;
}

}  // namespace

std::string csv_cell(std::string_view text) {
  const bool formula =
      text.size() > 1 && text.find_first_of("=+-@\t\r") == 0 && !read_number(text).plain();
  std::string cell = std::string(formula ? "'" : "").append(text);
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) {
    return cell;
  }
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

Record Cutter::cut(std::string_view text) {
  Record record;
  if (!cut_in_place(text, record)) {
    cut_by_libcsv(text, record);
  }
  record.cells = cells_;
  record.used = cells_.size();
  while (record.used > 0 && is_blank(cells_[record.used - 1])) {
    --record.used;
  }
  return record;
}

/// Nearly all lines need no copy, for each of their cells stands in them as it is. False for the
/// others, whose quotes do more than enclose a cell.
bool Cutter::cut_in_place(std::string_view text, Record& record) {
  const char separator = separator_;
  const bool spaced = separator == ' ';
  const char* next = text.data();
  const char* const end = next + text.size();
  const auto divides = [&](char c) { return c == separator || (spaced && c == '\t'); };
  const auto ends_cell = [&] { return next == end || divides(*next) || ends_line(*next); };
  cells_.clear();
  for (;; ++next) {
    while (next != end && (*next == ' ' || *next == '\t') && (spaced || *next != separator)) {
      ++next;
    }
    const char* const start = next;
    if (next != end && *next == '"') {
      next = find_stop(next + 1, end, '"');
      if (next == end || *next++ != '"' || !ends_cell()) {
        return false;
      }
      cells_.push_back(trim({start + 1, next - 1}));
    } else {
      for (next = find_stop(next, end, separator); !ends_cell();) {
        next = find_stop(next + 1, end, separator);
      }
      if (next == start && (next == end || !divides(*next)) && (spaced || cells_.empty())) {
        break;
      }
      const std::string_view cell = trim({start, next});
      cells_.emplace_back(cell.data(), cell.size());
    }
    if (next == end || !divides(*next)) {
      break;
    }
  }
  record.bytes = (next - text.data()) + first_line({next, end}).size();
  return true;
}

void Cutter::cut_by_libcsv(std::string_view text, Record& record) {
  constexpr unsigned char lenient = CSV_EMPTY_IS_NULL | CSV_REPALL_NL;
  constexpr unsigned char strict = lenient | CSV_STRICT | CSV_STRICT_FINI;
  csv_parser storage{};
  csv_init(&storage, lenient);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> parser(&storage, csv_free);
  csv_set_delim(parser.get(), separator_);
  struct Sink {
    Cutter& cutter;
    bool ended = false;
  } sink{*this};
  const auto on_cell = [](void* cell, std::size_t size, void* to) {
    if (Cutter& self = static_cast<Sink*>(to)->cutter; cell != nullptr || self.separator_ != ' ') {
      const std::string_view kept = trim({static_cast<char*>(cell), size});
      const std::string& copy = self.copies_.emplace_back(kept).append(EightBytes::size, '\0');
      self.cells_.emplace_back(copy.data(), kept.size());
    }
  };
  const auto on_end = [](int /*end*/, void* to) { static_cast<Sink*>(to)->ended = true; };

  // A stray quote within a line does no harm, but one that spans lines could swallow rows, so from
  // the second line on the rules are strict.
  cells_.clear();
  copies_.clear();
  for (record.lines = 0; !sink.ended && record.bytes < text.size(); ++record.lines) {
    std::string line(first_line(text.substr(record.bytes)));
    record.bytes += line.size();
    if (separator_ == ' ') {
      std::replace(line.begin(), line.end(), '\t', ' ');
    }
    csv_set_blk_size(parser.get(), record.bytes);  // The buffer for a cell grows by this much.
    if (csv_parse(parser.get(), line.data(), line.size(), on_cell, on_end, &sink) < line.size()) {
      if (csv_error(parser.get()) != CSV_EPARSE) {
        throw std::bad_alloc();
      }
      record.open_quote = true;
      return;
    }
    csv_set_opts(parser.get(), strict);
  }
  record.open_quote = csv_fini(parser.get(), on_cell, on_end, &sink) != 0;
}

}  // namespace tabular
