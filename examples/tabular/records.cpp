#include "examples/tabular/records.hpp"

namespace tabular {

Records::Records(std::string_view text, char separator, std::size_t limit) {
  Cutter cutter(separator);
  while (size() < limit && add_next(text, cutter)) {
  }
}

Records Records::sample(std::string_view text, char separator, std::size_t header) {
  constexpr std::size_t plenty = 100'000;
  Records records(text, separator, 0);
  Cutter cutter(separator);
  std::map<std::size_t, std::size_t> row_counts;
  while (records.size() < header + plenty && records.add_next(text, cutter)) {
    const std::size_t last = records.size() - 1;
    if (records.line(last) > header && !records.cell(last, 0).starts_with('#')) {
      const std::size_t width = records.width(last);
      const std::size_t rows = ++row_counts[width];
      if (width == records.usual_width() &&
          rows >= std::clamp<std::size_t>(plenty / width, 100, 1000)) {
        break;
      }
    }
  }
  return records;
}

bool Records::add_next(std::string_view text, Cutter& cutter) {
  while (bytes_ < text.size()) {
    const Record record = cutter.cut(text.substr(bytes_));
    const Entry entry{bounds_.size() - 1, record.cells.size(), record.used, lines_ + 1, bytes_};
    bytes_ += record.bytes;
    lines_ += record.lines;
    if (record.open_quote) {
      open_quote_ = entry.line;
      return false;
    }
    if (record.used > 0) {
      entries_.push_back(entry);
      for (const std::string_view cell : record.cells) {
        cells_ += cell;
        bounds_.push_back(cells_.size());
      }
      // Ties go to the later record, since titles come first.
      const std::size_t count = ++width_counts_[entry.width];
      usual_width_ = count >= width_counts_[usual_width_] ? entry.width : usual_width_;
      return true;
    }
  }
  return false;
}

}  // namespace tabular
