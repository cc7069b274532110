#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <ravine/core/types.hpp>

// The weights are nearly all of a model's file, and its last field. The standard library converts
// them several times as fast as the JSON library, and needs no tree for them.

namespace ravine::detail {

inline constexpr std::string_view weights_key = ",\n \"weights\": ";

/// Adds the weights to the text of a JSON object that has other fields.
template <Real Scalar>
void append_weights(const std::vector<Vector<Scalar>>& members, std::string& text) {
  constexpr std::size_t longest = 32;
  text.resize(text.find_last_not_of("\n}") + 1);
  text.reserve(text.size() + longest * members.size() * (members[0].size() + 1));
  text += weights_key;
  for (const Vector<Scalar>& weights : members) {
    text += &weights == members.data() ? "[\n  [\n" : ",\n  [\n";
    for (const double weight : weights) {
      std::array<char, longest> line{' ', ' ', ' '};
      char* end = std::to_chars(line.data() + 3, line.data() + longest, weight).ptr;
      if (weight == 0) {
        end = std::copy_n(".0", 2, end);  // As a whole number, -0 would lose its sign.
      }
      text.append(line.data(), std::copy_n(",\n", 2, end) - line.data());
    }
    text.resize(text.size() - 2);
    text += "\n  ]";
  }
  text += "\n ]\n}\n";
}

/// Reads the weights from the end of a file that is laid out as `append_weights` leaves it.
template <Real Scalar>
class WeightsReader {
 public:
  /// `tail` follows the key.
  explicit WeightsReader(std::string_view tail) : rest_(tail) {}

  /// Empty if the text is anything else, for the JSON library to read or to refuse.
  std::vector<Vector<Scalar>> read() && {
    std::vector<Vector<Scalar>> members;
    for (std::vector<Scalar> weights; take(members.empty() ? "[\n  [" : ",\n  [");
         weights.clear()) {
      do {
        if (!take("\n   ") || !take_number(weights.emplace_back())) {
          return {};
        }
      } while (take(","));
      if (!take("\n  ]")) {
        return {};
      }
      members.emplace_back(Vector<Scalar>::Map(weights.data(), std::ssize(weights)));
    }
    members.resize(rest_ == "\n ]\n}\n" ? members.size() : 0);
    return members;
  }

 private:
  bool take(std::string_view expected) {
    const bool found = rest_.starts_with(expected);
    rest_.remove_prefix(found ? expected.size() : 0);
    return found;
  }

  bool take_number([[maybe_unused]] Scalar& weight) {
#ifdef __cpp_lib_to_chars  // Older releases of libc++ can write a double, but not read one.
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || !(std::abs(value) <= std::numeric_limits<Scalar>::max())) {
      return false;
    }
    rest_.remove_prefix(end - rest_.data());
    weight = static_cast<Scalar>(value);
    return true;
#else
    return false;
#endif
  }

  std::string_view rest_;
};

}  // namespace ravine::detail
