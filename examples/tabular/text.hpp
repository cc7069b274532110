#pragma once

#include <cstddef>
#include <optional>
#include <ostream>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

// Text as people type it, and messages about it.

namespace tabular {

template <class T>
concept Printable = requires(std::ostream& out, const T& value) { out << value; };

/// The parts, printed one after another.
template <Printable... Parts>
std::string words(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Reports a file that cannot be read, or that can be read in more than one way.
template <Printable... Parts>
[[noreturn]] void fail(const Parts&... message) {
  throw std::runtime_error(words(message...));
}

/// "1 row" or "2 rows".
std::string counted(std::size_t count, std::string_view noun);

/// The text in quotes, cut short and without control characters, so that it is fit for a terminal.
std::string excerpt(std::string_view text);

/// The length of the space that the text begins with, no-break kinds included, or 0.
std::size_t leading_space(std::string_view text);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether this is printable ASCII, and no space.
inline bool is_visible(char c) { return c > ' ' && c < '\x7F'; }

/// The work of `trim`, which few cells need.
std::string_view strip_spaces(std::string_view text);

/// The text without the spaces, or the padding of zero bytes, around it.
inline std::string_view trim(std::string_view text) {
  const bool tight = text.empty() || (is_visible(text.front()) && is_visible(text.back()));
  return tight ? text : strip_spaces(text);
}

/// What spellings of one name have in common: lower case (Latin, Greek and Cyrillic), with one
/// space for each run of spaces and underscores.
std::string fold(std::string_view text);

/// The position of the name that equals `wanted`, or else of the one that folds to the same text.
/// Empty if there is none, or several.
std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted);

}  // namespace tabular
