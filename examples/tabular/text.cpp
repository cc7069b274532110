#include "examples/tabular/text.hpp"

#include <algorithm>
#include <array>

namespace tabular {
namespace {

constexpr std::array<std::string_view, 8> spaces = {
    " ", "\t", "\n", "\r", std::string_view("\0", 1), "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"};

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// The small letter for a capital that takes two bytes in UTF-8.
unsigned lower(unsigned code) {
  const auto within = [code](unsigned first, unsigned last) {
    return code >= first && code <= last;
  };
  if ((within(0xC0, 0xDE) && code != 0xD7) || within(0x391, 0x3AB) || within(0x410, 0x42F)) {
    return code + 0x20;
  }
  if (within(0x100, 0x137) || within(0x14A, 0x177)) {
    return code | 1U;
  }
  if (within(0x139, 0x148) || within(0x179, 0x17E)) {
    return code + code % 2;
  }
  return within(0x400, 0x40F) ? code + 0x50 : code;
}

}  // namespace

std::string counted(std::size_t count, std::string_view noun) {
  return words(count, ' ', noun, count == 1 ? "" : "s");
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length > 0 && length < text.size() && is_continuation(text[length])) {
    --length;
  }
  std::string shown(text.substr(0, length));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return words('"', shown, length < text.size() ? "...\"" : "\"");
}

std::size_t leading_space(std::string_view text) {
  for (const std::string_view space : spaces) {
    if (text.starts_with(space)) {
      return space.size();
    }
  }
  return 0;
}

std::string_view strip_spaces(std::string_view text) {
  while (!text.empty() && !is_visible(text.front()) && leading_space(text) > 0) {
    text.remove_prefix(leading_space(text));
  }
  while (!text.empty() && !is_visible(text.back())) {
    const auto space = std::find_if(spaces.begin(), spaces.end(),
                                    [&](std::string_view s) { return text.ends_with(s); });
    if (space == spaces.end()) {
      break;
    }
    text.remove_suffix(space->size());
  }
  return text;
}

std::string fold(std::string_view text) {
  std::string folded;
  for (text = trim(text); !text.empty();) {
    const auto first = static_cast<unsigned char>(text[0]);
    std::size_t used = first == '_' ? 1 : is_visible(text[0]) ? 0 : leading_space(text);
    if (used > 0) {
      folded += folded.ends_with(' ') ? "" : " ";
    } else if ((first & 0xE0U) == 0xC0U && text.size() > 1 && is_continuation(text[1])) {
      const unsigned code = lower((first & 0x1FU) << 6U | (text[1] & 0x3FU));
      folded += {static_cast<char>(0xC0U | code >> 6U), static_cast<char>(0x80U | (code & 0x3FU))};
      used = 2;
    } else {
      folded += static_cast<char>(first >= 'A' && first <= 'Z' ? first + ('a' - 'A') : first);
      used = 1;
    }
    text.remove_prefix(used);
  }
  return folded;
}

std::optional<std::size_t> find_name(std::span<const std::string> names, std::string_view wanted) {
  const auto only = [&](const auto& matches) -> std::optional<std::size_t> {
    if (std::count_if(names.begin(), names.end(), matches) != 1) {
      return std::nullopt;
    }
    return std::find_if(names.begin(), names.end(), matches) - names.begin();
  };
  if (const auto exact = only([&](const std::string& name) { return name == wanted; })) {
    return exact;
  }
  const auto key = [](std::string_view name) {
    return fold(name.substr(name.starts_with("# ") ? 2 : 0));
  };
  return only([&, folded = key(wanted)](const std::string& name) { return key(name) == folded; });
}

}  // namespace tabular
