#pragma once

#include <cmath>
#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <ravine/core/types.hpp>

namespace ravine::detail {

template <class T>
concept Printable = requires(std::ostream& out, const T& value) { out << value; };

/// The parts, printed one after another.
template <Printable... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Reports misuse. The message should name the argument and the remedy.
template <Printable... Parts>
[[noreturn]] EIGEN_DONT_INLINE void refuse(Parts... message) {
  throw std::invalid_argument(join("ravine: ", message...));
}

/// Refuses unless `condition` holds. The message is built only on failure.
template <Printable... Parts>
inline void require(bool condition, const Parts&... message) {
  if (!condition) [[unlikely]] {
    refuse(message...);
  }
}

/// Refuses data that hold a NaN or an infinity, and says where.
template <Dense Data>
void require_finite(const Data& data, std::string_view name) {
  // x - x is zero exactly for finite x, and unlike allFinite() the sum is vectorised.
  if ((data.array() - data.array()).sum() == 0) {
    return;
  }
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index column = 0; column < data.cols(); ++column) {
      require(std::isfinite(data(row, column)), name, " holds ", data(row, column), " at row ", row,
              ", column ", column, " (from 0); remove the row or fill in a finite value");
    }
  }
}

}  // namespace ravine::detail
