#include "examples/tabular/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <ravine/core/huge_pages.hpp>

#include "examples/tabular/eight_bytes.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {
namespace {

constexpr std::size_t longest_bare = 32;  // So that the count of decimals fits five bits.
constexpr std::size_t exact_digits = 15;

/// The digits that a text begins with, and those after the one byte that interrupts them.
struct Digits {
  std::uint64_t value = 0;  // Of both runs as one number, if they are no more than `exact_digits`.
  std::size_t whole = 0;
  std::size_t decimals = 0;
};

/// For a text of up to eight bytes, with no branch on its length.
inline Digits scan_short(std::string_view text) {
  EightBytes bytes(text.data());
  const std::size_t whole = std::min(bytes.count_digits(), text.size());
  if (whole == text.size() || whole == 0) {
    return {whole == 0 ? 0 : bytes.value(whole), whole};
  }
  bytes.erase(whole);
  const std::size_t count = text.size() - 1;
  return {bytes.value(count), whole, std::min(bytes.count_digits(), count) - whole};
}

Digits scan_long(std::string_view text) {
  static constexpr std::array<std::uint64_t, 9> tens{
      1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  Digits digits;
  const auto scan = [&](std::size_t start) {
    std::size_t next = start;
    for (std::size_t count = EightBytes::size; count == EightBytes::size; next += count) {
      const EightBytes bytes(text.data() + next);
      count = std::min(bytes.count_digits(), text.size() - next);
      if (count > 0 && text.size() <= exact_digits + 1) {
        digits.value = digits.value * tens[count] + bytes.value(count);
      }
    }
    return next - start;
  };
  digits.whole = scan(0);
  digits.decimals = digits.whole < text.size() ? scan(digits.whole + 1) : 0;
  return digits;
}

/// The digits and their power of ten are exact doubles, so their quotient is rounded correctly
/// (Clinger 1990).
inline double convert_exact(const Digits& digits, std::size_t minus) {
  static constexpr auto divisors = [] {
    std::array<double, 2 * exact_digits> powers{1, -1};
    for (std::size_t k = 2; k < powers.size(); ++k) {
      powers[k] = 10 * powers[k - 2];
    }
    return powers;
  }();
  return static_cast<double>(std::int64_t(digits.value)) / divisors[2 * digits.decimals + minus];
}

double convert_rounded(std::string_view cell, bool comma) {
  std::array<char, longest_bare> copy{};
  if (comma) {
    std::replace_copy(cell.begin(), cell.end(), copy.begin(), ',', '.');
    cell = {copy.data(), cell.size()};
  }
  double value = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), value);
  return value;
}

/// Whether this is an exponent as in 1.5e+03.
bool is_exponent(std::string_view text) {
  return text.size() == 4 && (text[0] == 'e' || text[0] == 'E') &&
         (text[1] == '+' || text[1] == '-') && is_digit(text[2]) && is_digit(text[3]);
}

struct Bare {
  double value = 0;
  Notation notation = Notation::text;
  std::size_t decimals = 0;
};

/// Takes only what `Cells::text` can write again, so not "007", "+1" or "1E5", which may be labels.
inline Bare scan_bare(std::string_view cell) {
  if (cell.empty() || cell.size() > longest_bare) {
    return {};
  }
  const std::size_t minus = cell[0] == '-' ? 1 : 0;
  const std::string_view text(cell.data() + minus, cell.size() - minus);
  const Digits digits = text.size() <= EightBytes::size ? scan_short(text) : scan_long(text);
  if (digits.whole == 0 || digits.whole > exact_digits) {
    return {};
  }
  // Sums stand for logic here, where a branch would often miss.
  const int zero = text[0] == '0' ? 1 : 0;
  if (zero + int{digits.whole > 1} == 2) {
    return {};
  }
  if (digits.whole == text.size()) {
    return {convert_exact(digits, minus), Notation::whole};
  }
  const bool comma = text[digits.whole] == ',';
  if (digits.decimals == 0 || (!comma && text[digits.whole] != '.')) {
    return {};
  }
  const std::size_t length = digits.whole + 1 + digits.decimals;
  if (length == text.size()) {
    const int may_group = int{digits.decimals == 3} & int{digits.whole <= 3} & (1 - zero);
    return {
        length <= exact_digits + 1 ? convert_exact(digits, minus) : convert_rounded(cell, comma),
        Notation(static_cast<int>(Notation::point) + int{comma} + 2 * may_group), digits.decimals};
  }
  if (digits.whole == 1 && is_exponent(text.substr(length))) {
    if (const double value = convert_rounded(cell, comma); zero == 0 || value == 0) {
      return {value, comma ? Notation::comma_exponent : Notation::point_exponent, digits.decimals};
    }
  }
  return {};
}

}  // namespace

void Cells::reserve(std::size_t rows) {
  values_.reserve(rows);
  forms_.reserve(rows);
  ravine::detail::ask_for_huge_pages(values_.data(), rows * sizeof(double));
}

void Cells::add_row(std::span<const std::string_view> row, std::span<Cells> columns) {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::string_view cell = j < row.size() ? row[j] : std::string_view();
    if (const Bare bare = scan_bare(cell); bare.notation != Notation::text) [[likely]] {
      columns[j].values_.push_back(bare.value);
      columns[j].forms_.push_back(std::uint8_t(unsigned(bare.notation) + kinds * bare.decimals));
    } else {
      columns[j].add_text(cell);
    }
  }
}

void Cells::add_text(std::string_view cell) {
  values_.push_back(static_cast<double>(bounds_.size()));
  forms_.push_back(std::uint8_t(Notation::text));
  texts_ += cell;
  bounds_.push_back(texts_.size());
}

void Cells::resize(std::size_t rows) {
  while (values_.size() < rows) {
    add_text({});
  }
  values_.resize(rows);
  forms_.resize(rows);
}

std::string_view Cells::kept_text(std::size_t row) const {
  const auto index = static_cast<std::size_t>(values_[row]);
  const std::size_t start = index == 0 ? 0 : bounds_[index - 1];
  return {texts_.data() + start, bounds_[index] - start};
}

std::string Cells::text(std::size_t row) const {
  const Notation kind = notation(row);
  if (kind == Notation::text) {
    return std::string(kept_text(row));
  }
  const auto format = kind == Notation::point_exponent || kind == Notation::comma_exponent
                          ? std::chars_format::scientific
                          : std::chars_format::fixed;
  std::array<char, 2 * longest_bare> room{};
  char* const end = std::to_chars(room.data(), room.data() + room.size(), values_[row], format,
                                  static_cast<int>(forms_[row] / kinds))
                        .ptr;
  if (kind == Notation::comma || kind == Notation::comma_or_thousands ||
      kind == Notation::comma_exponent) {
    std::replace(room.data(), end, '.', ',');
  }
  return {room.data(), end};
}

Number Cells::number(std::size_t row) const {
  const double value = values_[row];
  switch (notation(row)) {
    case Notation::whole:
      return {value, value, {}};
    case Notation::point:
    case Notation::point_exponent:
      return {value, no_number, {}};
    case Notation::comma:
    case Notation::comma_exponent:
      return {no_number, value, {}};
    case Notation::point_or_thousands:
      return {value, std::round(1000 * value), {}};
    case Notation::comma_or_thousands:
      return {std::round(1000 * value), value, {}};
    case Notation::text:
      break;
  }
  return read_number(kept_text(row));
}

}  // namespace tabular
