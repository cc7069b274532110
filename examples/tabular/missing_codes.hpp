#pragma once

#include <cmath>
#include <set>
#include <string>
#include <string_view>

#include "examples/tabular/number.hpp"
#include "examples/tabular/table.hpp"
#include "examples/tabular/text.hpp"

namespace tabular {

/// The user's codes for a missing value. -200 also stands for -200.0 and -200,0.
class MissingCodes {
 public:
  explicit MissingCodes(const Format& format) {
    for (const std::string& code : format.missing) {
      texts_.insert(fold(code));
      if (const Number number = read_number(code); number.plain()) {
        values_.insert(number.value());
      }
    }
  }

  [[nodiscard]] bool has_values() const { return !values_.empty(); }
  [[nodiscard]] bool has(double value) const {
    return !std::isnan(value) && values_.contains(value);
  }
  [[nodiscard]] bool has(std::string_view cell) const {
    return is_missing(cell) || (!texts_.empty() && texts_.contains(fold(cell)));
  }

 private:
  std::set<std::string> texts_;
  std::set<double> values_;
};

}  // namespace tabular
