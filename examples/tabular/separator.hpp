#pragma once

#include <string_view>

namespace tabular {

/// The separator under which the first rows of the text make most sense: a comma, a semicolon, a
/// tab, a bar or a space.
char find_separator(std::string_view text);

}  // namespace tabular
