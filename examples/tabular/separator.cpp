#include "examples/tabular/separator.hpp"

#include <algorithm>
#include <tuple>

#include "examples/tabular/number.hpp"
#include "examples/tabular/records.hpp"

namespace tabular {
namespace {

/// How well a separator suits a text. A wrong one cuts numbers in two or leaves them joined, so
/// less of the text then reads as numbers.
struct Fit {
  char separator = ';';  // What a single column gets, because it leaves decimal commas whole.
  std::size_t numeric_bytes = 0;
  std::size_t regular_rows = 0;
};

Fit try_separator(std::string_view text, char separator) {
  const auto occurs = [&](char c) { return text.find(c) != std::string_view::npos; };
  if (!occurs(separator) && !(separator == ' ' && occurs('\t'))) {
    return {separator};
  }
  const Records sample(text, separator, 200);
  const std::size_t width = sample.usual_width();
  Fit fit{separator};
  for (std::size_t record = 0; width > 1 && record < sample.size(); ++record) {
    fit.regular_rows += sample.width(record) == width ? 1 : 0;
    for (std::size_t column = 0; column < sample.width(record); ++column) {
      const std::string_view cell = sample.cell(record, column);
      const bool spaced =
          std::any_of(cell.begin(), cell.end(), [](char c) { return c == ' ' || c == '\t'; });
      fit.numeric_bytes += !spaced && read_number(cell).plain() ? cell.size() : 0;
    }
  }
  return fit;
}

}  // namespace

char find_separator(std::string_view text) {
  if (text.size() > 5 && text.starts_with("sep=") && (text[5] == '\r' || text[5] == '\n')) {
    return text[4];  // Excel's convention.
  }
  Fit best;
  for (const char separator : {'\t', ';', ',', '|'}) {
    const Fit fit = try_separator(text, separator);
    if (std::tie(fit.numeric_bytes, fit.regular_rows) >
        std::tie(best.numeric_bytes, best.regular_rows)) {
      best = fit;
    }
  }
  // Spaces also occur within cells, so they have to win on both counts.
  const Fit spaces = try_separator(text, ' ');
  const bool wins = spaces.numeric_bytes > best.numeric_bytes || best.regular_rows == 0;
  return wins && spaces.regular_rows >= best.regular_rows && spaces.regular_rows > 0
             ? ' '
             : best.separator;
}

}  // namespace tabular
