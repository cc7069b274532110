#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "examples/tabular/column.hpp"
#include "examples/tabular/missing_codes.hpp"

namespace tabular {

std::string label_key(std::string_view label) {
  if (const Number number = read_number(label); number.plain() && label.size() < 16) {
    const double value = number.value();
    if (value == std::round(value) && std::abs(value) < 1e15) {
      return std::to_string(static_cast<long long>(value));  // A spreadsheet turns "1.0" into "1".
    }
  }
  return label.size() <= 2 ? std::string(label) : fold(label);
}

Column read_labels(const Table& table, std::size_t column) {
  struct Spelling {
    std::size_t count = 0;
    double position = no_number;
  };
  const Cells& cells = table.cells(column);
  std::unordered_map<std::string_view, Spelling> spellings;
  std::unordered_set<std::string> numerals;  // The text of cells that are held as numbers.
  std::vector<Spelling*> spelled(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    spelled[row] = &spellings[cells.notation(row) == Notation::text
                                  ? cells.kept_text(row)
                                  : std::string_view(*numerals.insert(cells.text(row)).first)];
    ++spelled[row]->count;
  }
  const MissingCodes codes(table.format());
  std::map<std::pair<double, std::string>, std::set<std::string_view>> groups;  // Numbers in order.
  for (const auto& [cell, spelling] : spellings) {
    const std::string key = label_key(cell);
    const Number number = read_number(key);
    if (!codes.has(cell) && !codes.has(number.with_point)) {
      const bool ordered = number.plain() && !number.needs_comma();
      groups[{ordered ? number.with_point : HUGE_VAL, key}].insert(cell);
    }
  }
  Column result;
  for (const auto& [key, group] : groups) {
    for (const std::string_view cell : group) {
      spellings[cell].position = static_cast<double>(result.labels.size());
    }
    result.labels.emplace_back(*std::max_element(group.begin(), group.end(), [&](auto a, auto b) {
      return spellings[a].count < spellings[b].count;
    }));
  }
  result.values.reserve(table.rows());
  for (const Spelling* spelling : spelled) {
    result.values.push_back(spelling->position);
    result.missing += std::isnan(result.values.back()) ? 1 : 0;
  }
  return result;
}

void label_gaps(Column& column) {
  std::replace_if(
      column.values.begin(), column.values.end(), [](double value) { return std::isnan(value); },
      static_cast<double>(column.labels.size()));
  column.labels.emplace_back();
  column.missing = 0;
}

}  // namespace tabular
