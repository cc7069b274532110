#include "examples/tabular/number.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>
#include <utility>

#include "examples/tabular/text.hpp"

namespace tabular {
namespace {

/// The value of a text in C's own notation, or NaN.
double convert(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole && std::isfinite(value) ? value : no_number;
}

/// Removes one of the prefixes from the text, and returns it.
std::string_view take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.starts_with(prefix)) {
      text.remove_prefix(prefix.size());
      return prefix;
    }
  }
  return {};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

/// The value of an unsigned number with this decimal mark, or NaN.
double convert_grouped(std::string_view text, char mark) {
  std::string plain(take_digits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  bool grouped = false;
  while (may_group && !text.empty()) {
    const bool divider = text[0] == (mark == '.' ? ',' : '.') || text[0] == '\'';
    const std::size_t skipped = divider ? 1 : leading_space(text);
    if (skipped == 0) {
      break;
    }
    text.remove_prefix(skipped);
    const std::string_view group = take_digits(text);
    if (group.size() != 3) {
      return no_number;
    }
    plain += group;
    grouped = true;
  }
  if (text.starts_with(mark) && (mark == '.' || !plain.empty())) {
    text.remove_prefix(1);
    plain += '.';
    plain += take_digits(text);
  }
  if (!grouped && !take(text, {"e", "E"}).empty()) {
    plain += 'e';
    plain += std::exchange(text, {});
  }
  return text.empty() ? convert(plain) : no_number;
}

/// What a number in C's notation is worth where the point groups thousands.
double with_decimal_comma(std::string_view text, double value) {
  text.remove_prefix(text[0] == '-' ? 1 : 0);
  const std::string_view whole = take_digits(text);
  if (text.empty() || text[0] != '.') {
    return value;
  }
  const bool grouped = text.size() == 4 && !whole.empty() && whole.size() <= 3 && whole[0] != '0' &&
                       std::all_of(text.begin() + 1, text.end(), is_digit);
  return grouped ? std::round(1000 * value) : no_number;
}

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> spellings) {
  return cell.size() <= 8 &&
         std::find(spellings.begin(), spellings.end(), fold(cell)) != spellings.end();
}

}  // namespace

Number read_number(std::string_view cell) {
  if (cell.empty()) {
    return {};
  }
  if (const double value = convert(cell); !std::isnan(value)) {
    return {value, with_decimal_comma(cell, value), {}};
  }
  if (std::none_of(cell.begin(), cell.end(), is_digit)) {
    return {};
  }
  int minuses = 0;
  if (cell.starts_with('(') && cell.ends_with(')')) {
    cell = cell.substr(1, cell.size() - 2);
    ++minuses;
  }
  const auto take_minus = [&] {
    minuses += take(cell, {"-", "\xE2\x88\x92", "\xE2\x80\x93"}).empty() ? 0 : 1;
  };
  if (take(cell, {"+"}).empty()) {
    take_minus();
  }
  std::string_view unit = take(cell, {"$", "\xE2\x82\xAC", "\xC2\xA3", "\xC2\xA5"});
  cell = trim(cell);
  take_minus();

  const std::size_t end = cell.find_last_of("0123456789") + 1;
  const std::string_view suffix = trim(cell.substr(end));
  if (suffix == "-") {
    ++minuses;
  } else if (unit.empty() && !suffix.starts_with(',') && !suffix.starts_with(';')) {
    unit = suffix == "." ? "" : suffix;
  } else if (!suffix.empty()) {
    return {};
  }
  if (minuses > 1) {
    return {};
  }
  const double sign = minuses == 1 ? -1 : 1;
  cell = cell.substr(0, end);
  return {sign * convert_grouped(cell, '.'), sign * convert_grouped(cell, ','), unit};
}

bool is_missing(std::string_view cell) {
  return cell.empty() ||
         is_one_of(cell, {"?", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#n/a",
                          "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"});
}

bool is_placeholder(std::string_view cell) {
  return is_one_of(cell, {"-", "--", "\xE2\x80\x93", "\xE2\x80\x94", ".", "none", "missing"});
}

}  // namespace tabular
