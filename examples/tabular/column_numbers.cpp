#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "examples/tabular/column.hpp"
#include "examples/tabular/missing_codes.hpp"

namespace tabular {
namespace {

/// Turns the cells of one column into numbers, where they lie.
class NumberReader {
 public:
  NumberReader(const Table& table, std::size_t column, Cells cells)
      : table_(table), column_(column), cells_(std::move(cells)), codes_(table.format()) {}

  Column read() && {
    std::vector<double>& values = cells_.values();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (unit_ && unit_->empty()) {
        row = pass_bare_numbers(row);
      }
      if (row < values.size()) {
        read_cell(row);
      }
    }
    settle_marks();
    if (codes_.has_values()) {
      for (double& value : values) {
        value = codes_.has(value) ? (++missing_, no_number) : value;
      }
    }
    return {std::move(values), {}, missing_, std::string(unit_.value_or(""))};
  }

 private:
  /// Returns the first row from this one on that holds text.
  std::size_t pass_bare_numbers(std::size_t row) {
    Notations seen = seen_;
    for (; row < cells_.values().size() && cells_.notation(row) != Notation::text; ++row) {
      seen.add(cells_.notation(row));
    }
    seen_ = seen;
    return row;
  }

  void read_cell(std::size_t row) {
    const Number number = cells_.number(row);
    if (!number.valid() || number.unit != unit_) {
      const std::string cell = cells_.text(row);
      if (codes_.has(cell) || is_placeholder(cell) || codes_.has(number.with_point)) {
        cells_.values()[row] = no_number;
        ++missing_;
        return;
      }
      if (!number.valid() || unit_) {
        fail(place(row),
             number.valid() ? " has another unit than the rows above" : " is not a finite number",
             "; correct it, or use --missing, --categories or --ignore");
      }
      unit_ = number.unit;
    }
    if (cells_.notation(row) != Notation::text) {
      seen_.add(cells_.notation(row));
    } else if (number.needs_point() || number.needs_comma()) {
      seen_.add(number);
      cells_.values()[row] = number.value();
    } else if (number.with_point == number.with_comma) {
      note_whole(cells_.values()[row] = number.value());
    } else {
      ambiguous_.push_back(row);
    }
  }

  void note_whole(double value) {
    least_whole_ = codes_.has(value) ? least_whole_ : std::min(least_whole_, std::abs(value));
  }

  void settle_marks() {
    const auto in_doubt = [&](Notation notation) {
      return (notation == Notation::point_or_thousands && seen_.mark() != '.') ||
             (notation == Notation::comma_or_thousands && seen_.mark() != ',');
    };
    const auto occurs_in_doubt = [&](Notation n) { return seen_.has(n) && in_doubt(n); };
    std::vector<double>& values = cells_.values();
    if (occurs_in_doubt(Notation::point_or_thousands) ||
        occurs_in_doubt(Notation::comma_or_thousands) || !ambiguous_.empty()) {
      const auto texts = std::ssize(ambiguous_);
      for (std::size_t row = 0; row < values.size(); ++row) {
        if (cells_.notation(row) == Notation::whole) {
          note_whole(values[row]);
        } else if (in_doubt(cells_.notation(row)) && !std::isnan(values[row])) {
          ambiguous_.push_back(row);
        }
      }
      std::inplace_merge(ambiguous_.begin(), ambiguous_.begin() + texts, ambiguous_.end());
    }
    for (const std::size_t row : ambiguous_) {
      values[row] = settle(row);
    }
  }

  /// The value of a cell like "1.234" or "1,234". The column's other cells know best, and then the
  /// rest of the file.
  [[nodiscard]] double settle(std::size_t row) const {
    const Format& format = table_.format();
    const Number number = cells_.number(row);
    const bool is_point = std::abs(number.with_point) < std::abs(number.with_comma);
    char mark = seen_.mark() != 0 ? seen_.mark() : format.decimal;
    if (mark == 0) {
      mark = table_.usual_mark();
      if (mark == 0 && is_point && !seen_.comma() && format.separator != ';') {
        mark = '.';  // Programs that group thousands by points write semicolons.
      }
      // Among whole numbers like 987, "1,360" looks like thousands whatever other columns use.
      if (mark == ',' && !is_point && std::isfinite(least_whole_) && least_whole_ >= 100 &&
          std::abs(number.with_comma) < 10) {
        mark = 0;
      }
    }
    if (mark == 0) {
      fail(place(row),
           " could have a decimal mark or a thousands mark; give --decimal . or --decimal ,");
    }
    return mark == '.' ? number.with_point : number.with_comma;
  }

  [[nodiscard]] std::string place(std::size_t row) const {
    return words("line ", table_.line(row), ", ", table_.describe(column_), ": ",
                 excerpt(cells_.text(row)));
  }

  const Table& table_;
  std::size_t column_;
  Cells cells_;
  MissingCodes codes_;
  std::optional<std::string_view> unit_;
  std::size_t missing_ = 0;
  std::vector<std::size_t> ambiguous_;
  Notations seen_;
  double least_whole_ = HUGE_VAL;  // The smallest size of a number with no mark at all.
};

}  // namespace

bool holds_numbers(const Table& table, std::size_t column) {
  const MissingCodes codes(table.format());
  constexpr std::size_t plenty = 20;
  const Cells& cells = table.cells(column);
  std::set<std::string> different;
  std::set<std::string_view> units;
  std::size_t numbers = 0;
  std::size_t plain = 0;
  std::size_t others = 0;
  for (std::size_t row = 0; row < table.rows() && numbers + others < 5000; ++row) {
    if (different.size() > plenty && cells.notation(row) != Notation::text) {
      ++numbers;
      ++plain;
    } else if (const Number number = cells.number(row); number.valid()) {
      ++numbers;
      plain += number.plain() ? 1 : 0;
      if (different.size() <= plenty) {
        different.insert(cells.text(row));
        units.insert(number.unit);
      }
    } else if (const std::string cell = cells.text(row);
               !codes.has(cell) && !is_placeholder(cell)) {
      ++others;
    }
  }
  // A few labels such as "1st" and "2nd" are no measurements, and neither are codes that happen to
  // be all digits now and then.
  const std::size_t measured = units.size() == 1 || different.size() > plenty ? numbers : plain;
  return 2 * measured >= numbers + others || (different.size() > plenty && 10 * plain > others);
}

Column read_numbers(const Table& table, std::size_t column) {
  return NumberReader(table, column, table.cells(column)).read();
}

Column take_numbers(Table& table, std::size_t column) {
  return NumberReader(table, column, table.take(column)).read();
}

}  // namespace tabular
