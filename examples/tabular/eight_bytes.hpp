#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tabular {

/// Eight bytes of text in one integer, with the first lowest. Cells differ in length, so a loop
/// over single bytes would end in a mispredicted branch.
class EightBytes {
 public:
  static constexpr std::size_t size = 8;

  explicit EightBytes(const char* text) {
    const auto at = [text](unsigned i) { return std::uint64_t{std::uint8_t(text[i])} << 8 * i; };
    bytes_ = at(0) | at(1) | at(2) | at(3) | at(4) | at(5) | at(6) | at(7);
  }

  /// How many come before the first that is `wanted` or a control character.
  [[nodiscard]] std::size_t count_before(char wanted) const {
    // Subtracting n from a byte below n sets its top bit, and spoils only the bytes after it.
    const std::uint64_t others = bytes_ ^ each(wanted);
    return first_marked(((others - each(1)) & ~others) | ((bytes_ - each(' ')) & ~bytes_));
  }

  /// How many digits they begin with.
  [[nodiscard]] std::size_t count_digits() const {
    return first_marked((bytes_ - each('0')) | (bytes_ + each(0x7F - '9')));
  }

  /// Removes one, and moves those after it forward.
  void erase(std::size_t place) {
    const std::uint64_t before = (std::uint64_t{1} << 8 * place) - 1;
    bytes_ = (bytes_ & before) | (bytes_ >> 8U & ~before);
  }

  /// The number that the first `count` spell, which are digits, and at least one.
  [[nodiscard]] std::uint64_t value(std::size_t count) const {
    // Neighbours join into numbers of two digits, then of four, then of eight.
    std::uint64_t sums = (bytes_ & each(0x0F)) << 8 * (size - count);
    sums = (10 * sums + (sums >> 8U)) & 0x00FF'00FF'00FF'00FFU;
    sums = (100 * sums + (sums >> 16U)) & 0x0000'FFFF'0000'FFFFU;
    return (10'000 * sums + (sums >> 32U)) & 0xFFFF'FFFFU;
  }

 private:
  static constexpr std::uint64_t each(std::uint8_t byte) { return 0x0101'0101'0101'0101U * byte; }

  static std::size_t first_marked(std::uint64_t top_bits) {
    return static_cast<std::size_t>(std::countr_zero(top_bits & each(0x80))) / 8;
  }

  std::uint64_t bytes_;
};

}  // namespace tabular
