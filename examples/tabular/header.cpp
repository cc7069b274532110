#include "examples/tabular/header.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "examples/tabular/number.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {
namespace {

constexpr std::string_view header_advice = "; --header gives the header's line, or 0 for none";

/// A header is known by having words where the rows below it have numbers.
class HeaderSearch {
 public:
  HeaderSearch(std::string_view text, const Records& records, char separator)
      : text_(text),
        records_(records),
        separator_(separator),
        sample_(std::min<std::size_t>(records.size(), 1000)),
        numeric_(records.usual_width()) {
    constexpr int clear_lead = 50;
    std::vector<int> votes(numeric_.size());
    for (std::size_t record = 0; record < sample_; ++record) {
      if (records.width(record) != numeric_.size()) {
        continue;
      }
      if (record >= sample_ / 2) {
        width_ = std::max(width_, records.used_width(record));
        for (std::size_t column = 0; column < numeric_.size(); ++column) {
          if (std::abs(votes[column]) < clear_lead) {
            const std::string_view cell = records.cell(record, column);
            votes[column] += read_number(cell).valid() ? 1 : is_word(cell) ? -1 : 0;
          }
        }
      }
    }
    std::transform(votes.begin(), votes.end(), numeric_.begin(), [](int v) { return v > 0; });
  }

  [[nodiscard]] Header at_line(std::size_t line) const {
    if (line == 0) {
      std::size_t first = 0;
      while (first < records_.size() && !is_filled(first) && !is_data(first)) {
        ++first;
      }
      return {0, {}, first};
    }
    for (std::size_t record = 0; record < records_.size(); ++record) {
      if (records_.line(record) == line) {
        return at(record);
      }
    }
    fail("--header is ", line, ", but no row begins on that line");
  }

  [[nodiscard]] Header find() const {
    if (std::find(numeric_.begin(), numeric_.end(), true) == numeric_.end()) {
      return find_among_words();
    }
    std::size_t first = 0;
    while (first < sample_ && !is_data(first)) {
      ++first;
    }
    const std::optional<std::size_t> best = best_above(first);
    if (best && (!has_number(*best) || is_numbered(*best))) {
      return at(*best);
    }
    if (best || first == records_.size()) {
      fail("line ", records_.line(best.value_or(0)), " has both words and numbers where the rows ",
           "below have numbers; correct it", header_advice);
    }
    if (first + 1 < sample_ && is_numbered(first) && !is_numbered(first + 1)) {
      const auto is_fraction = [](auto cell) { return cell.find_first_of(".,") < cell.size(); };
      if (any_numeric_column(first + 1, is_fraction)) {
        return at(first);
      }
      fail("line ", records_.line(first), " could be a header or data", header_advice);
    }
    if (first > 0 && !is_comment(first - 1)) {
      check_title(first - 1);
    }
    return {0, {}, first};
  }

 private:
  static bool is_word(std::string_view cell) {
    return !read_number(cell).valid() && !is_missing(cell) && !is_placeholder(cell);
  }

  template <std::predicate<std::string_view> Test>
  [[nodiscard]] bool any_numeric_column(std::size_t record, Test test) const {
    for (std::size_t column = 0; column < numeric_.size(); ++column) {
      if (numeric_[column] && test(records_.cell(record, column))) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool has_number(std::size_t record) const {
    return any_numeric_column(record, [](auto cell) { return read_number(cell).valid(); });
  }

  [[nodiscard]] bool is_comment(std::size_t record) const {
    return records_.cell(record, 0).starts_with('#') && !is_missing(records_.cell(record, 0));
  }

  [[nodiscard]] bool is_filled(std::size_t record) const {
    return records_.used_width(record) >= width_ && !is_comment(record);
  }

  [[nodiscard]] bool is_data(std::size_t record) const {
    return records_.width(record) >= width_ && !is_comment(record) && has_number(record) &&
           !any_numeric_column(record, is_word);
  }

  /// Whether the record's numbers could name columns: 0, 1, 2 as in pandas, years or wavelengths.
  [[nodiscard]] bool is_numbered(std::size_t record) const {
    std::vector<double> values;
    for (std::size_t column = 0; column < records_.width(record); ++column) {
      if (const Number number = read_number(records_.cell(record, column)); number.plain()) {
        values.push_back(number.needs_point() ? no_number : number.with_point);
      }
    }
    if (values.size() < 3 || !(values[0] == 0 ? values[1] == 1 : values[0] >= 100)) {
      return false;
    }
    const double step = values[1] - values[0];
    const auto uneven = [&](double a, double b) { return b - a != step; };
    return step != 0 && std::adjacent_find(values.begin(), values.end(), uneven) == values.end();
  }

  /// The record's cells as names. A '#' is no part of the first, and hides its quotes from libcsv.
  [[nodiscard]] std::vector<std::string> names(std::size_t record) const {
    std::string_view rest = text_.substr(records_.offset(record));
    rest.remove_prefix(rest.find_first_not_of(' '));
    if (rest.size() > 1 && rest[0] == '#' && (rest[1] != separator_ || separator_ == ' ')) {
      rest.remove_prefix(1);
    }
    Records cut(rest, separator_, 1);
    if (cut.size() == 1 && cut.used_width(0) == 1 && width_ > (separator_ == '\t' ? 1 : 2)) {
      cut = Records(cut.cell(0, 0), ' ', 1);  // Names typed with spaces, whatever the data have.
      if (cut.size() == 0 || cut.width(0) != width_) {
        return {};
      }
    }
    std::vector<std::string> found;
    for (std::size_t i = 0; cut.size() == 1 && cut.line(0) == 1 && i < cut.used_width(0); ++i) {
      found.emplace_back(is_blank(cut.cell(0, i)) ? "" : cut.cell(0, i));
    }
    // R writes no name for its column of row numbers.
    if (found.size() + 1 == width_ && width_ > 2 && record + 2 < records_.size() &&
        records_.width(record) < width_ && records_.cell(record + 1, 0) == "1" &&
        records_.cell(record + 2, 0) == "2") {
      found.insert(found.begin(), "");
    }
    return found;
  }

  /// Of the records above `end`, the likeliest names. Titles and group names fill few cells, units
  /// repeat and follow the names, and details of an export tend to be comments or to stand apart.
  [[nodiscard]] std::optional<std::size_t> best_above(std::size_t end) const {
    std::optional<std::size_t> best;
    std::tuple<bool, bool, std::size_t, std::size_t> best_rank;
    std::size_t block = 0;
    for (std::size_t record = 0; record < end; ++record) {
      const bool apart = record > 0 && records_.line(record) > records_.line(record - 1) + 1;
      block += apart || (record > 0 && is_comment(record - 1)) ? 1 : 0;
      const std::vector<std::string> found = names(record);
      const std::size_t filled = found.size() - std::count(found.begin(), found.end(), "");
      const bool fits = found.size() <= numeric_.size() &&
                        (found.size() >= width_ || (records_.width(record) >= width_ &&
                                                    !is_comment(record) && separator_ != ' '));
      const std::tuple rank(!has_number(record), records_.used_width(record) > 1, block,
                            std::set(found.begin(), found.end()).size());
      if (fits && (2 * filled > width_ || found.size() == width_) && (!best || rank > best_rank)) {
        best = record;
        best_rank = rank;
      }
    }
    return best;
  }

  /// With no numbers to go by, the first full row is a header unless one of its cells recurs.
  [[nodiscard]] Header find_among_words() const {
    const std::size_t first = at_line(0).first_data;
    const std::optional<std::size_t> above = best_above(first);
    for (std::size_t record = first + 1; record < sample_; ++record) {
      for (std::size_t column = 0; column < width_; ++column) {
        const std::string_view cell = records_.cell(record, column);
        if (!cell.empty() && cell == records_.cell(first, column)) {
          return above ? at(*above) : Header{0, {}, first};
        }
      }
    }
    return at(above.value_or(std::min(first, sample_ - 1)));
  }

  /// Refuses to skip what could as well be a header or a row, with cells too many or too few.
  void check_title(std::size_t record) const {
    const std::size_t cells = records_.used_width(record);
    if (separator_ == ' ' ? !any_numeric_column(record, is_word) : cells > 1) {
      fail("line ", records_.line(record), " has ", counted(cells, "cell"), ", but the rows below ",
           "have ", width_, header_advice);
    }
    if (separator_ == ',' && width_ == 2 && records_.width(record) == 1 &&
        read_number(words(records_.cell(record + 1, 0), ',', records_.cell(record + 1, 1)))
            .plain()) {
      fail("line ", records_.line(record + 1), " could be two columns, or one with a decimal ",
           "comma; give --separator ';' for one, or --header 0 for two");
    }
  }

  [[nodiscard]] Header at(std::size_t record) const {
    const auto is_unit = [](auto cell) { return !is_missing(cell); };
    std::size_t first = record + 1;
    if (first + 1 < records_.size() && !has_number(first) && any_numeric_column(first, is_unit)) {
      ++first;
    }
    return {records_.line(record), names(record), first};
  }

  std::string_view text_;
  const Records& records_;
  char separator_;
  std::size_t sample_;         // How many records are looked at.
  std::vector<bool> numeric_;  // For each cell of a usual row, whether it is mostly a number.
  std::size_t width_ = 0;      // Of a usual row, without trailing empty cells.
};

}  // namespace

Header find_header(std::string_view text, const Records& records, char separator,
                   std::optional<std::size_t> line) {
  const HeaderSearch search(text, records, separator);
  return line ? search.at_line(*line) : search.find();
}

}  // namespace tabular
