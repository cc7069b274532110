#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <ravine/core/require.hpp>

namespace example {

/// Reads a text file word by word. Spaces, tabs, commas and semicolons part the words, and a `#`
/// begins a comment. Errors are `std::runtime_error`s that name the file and the line.
class WordReader {
 public:
  /// `format` is what the file should be, such as "a BAL problem".
  WordReader(std::filesystem::path path, std::string format)
      : path_(std::move(path)), format_(std::move(format)) {
    const std::ifstream file(path_, std::ios::binary);
    if (!file || std::filesystem::is_directory(path_)) {
      throw std::runtime_error("cannot open " + path_.string());
    }
    text_ = (std::ostringstream() << file.rdbuf()).str();
    at_ = text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    if (text_.find('\0') != std::string::npos) {
      fail("it is not plain text; unpack it, or save it as UTF-8");
    }
  }

  /// Moves to the next word, on whichever line. False at the end of the file.
  bool more() {
    while (!more_on_line() && at_ < text_.size()) {
      at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
      ++line_;
    }
    return at_ < text_.size();
  }

  /// Moves to the next word. False at the end of the line.
  bool more_on_line() {
    at_ = std::min(text_.find_first_not_of(" \t,;", at_), text_.size());
    if (text_[at_] == '#') {
      skip_line();
    }
    return at_ < text_.size() && text_[at_] != '\n' && text_[at_] != '\r';
  }

  void skip_line() { at_ = std::min(text_.find_first_of("\r\n", at_), text_.size()); }

  /// The word that the reader has moved to.
  [[nodiscard]] std::string_view peek() const {
    return std::string_view{text_}.substr(at_, text_.find_first_of(" \t,;#\r\n", at_) - at_);
  }

  std::string_view word() {
    const std::string_view next = peek();
    at_ += next.size();
    return next;
  }

  /// The next word of the line as a finite number. `what` names it in an error.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Number number(std::string_view what) {
    if (!more_on_line()) {
      fail(at_ < text_.size() ? "the line" : "the file is truncated: it", " ends before ", what);
    }
    const std::string_view digits = word();
    const char* const end = digits.data() + digits.size();
    Number value = 0;
    const auto [stop, error] = std::from_chars(digits.data() + digits.starts_with('+'), end, value);
    if (error != std::errc() || stop != end || !std::isfinite(value)) {
      fail("expected ", what, ", but found ", quoted(digits));
    }
    return value;
  }

  /// The start of a word, fit for a terminal.
  static std::string quoted(std::string_view text) {
    std::string shown(text.substr(0, 24));
    std::ranges::replace_if(shown, [](unsigned char c) { return std::isprint(c) == 0; }, '?');
    return '"' + shown + '"';
  }

  template <ravine::detail::Printable... Parts>
  [[noreturn]] void fail(const Parts&... message) const {
    throw std::runtime_error(ravine::detail::join("cannot read ", path_.string(), " as ", format_,
                                                  ": line ", line_, ": ", message...));
  }

 private:
  std::filesystem::path path_;
  std::string format_;
  std::string text_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
};

}  // namespace example
