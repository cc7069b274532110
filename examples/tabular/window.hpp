#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <istream>
#include <string>
#include <string_view>
#include <utility>

#include "examples/tabular/eight_bytes.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {

/// The part of a stream that has been read and not yet used.
class Window {
 public:
  static constexpr std::size_t block = std::size_t{1} << 17U;

  /// `name` is for messages. `size` is the stream's length if that is known, or 0.
  Window(std::istream& in, std::string name, std::size_t size)
      : in_(in), name_(std::move(name)), size_(size) {
    widen();
  }

  /// Eight more bytes may be read after it.
  [[nodiscard]] std::string_view text() const { return {buffer_.data() + used_, filled_ - used_}; }
  [[nodiscard]] std::size_t stream_size() const { return size_; }

  void use(std::size_t bytes) { used_ += bytes; }

  /// Adds at least as much as there is, so that starting over on the text takes linear time in all.
  /// False, with the text where it was, at the end of the stream.
  bool widen() {
    if (in_.eof()) {
      return false;
    }
    const std::size_t kept = text().size();
    std::memmove(buffer_.data(), buffer_.data() + std::exchange(used_, 0), kept);
    const std::size_t wanted = std::max(block, kept);
    buffer_.resize(kept + wanted + EightBytes::size);
    if (!in_.read(buffer_.data() + kept, static_cast<std::streamsize>(wanted)) && !in_.eof()) {
      fail("cannot read ", name_, ": ", std::strerror(errno));
    }
    filled_ = kept + in_.gcount();
    return true;
  }

 private:
  std::istream& in_;
  std::string name_;
  std::size_t size_;
  std::string buffer_;
  std::size_t used_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace tabular
