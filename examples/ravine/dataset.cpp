#include "examples/ravine/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <ravine/train/training_data.hpp>

#include "examples/tabular/column.hpp"
#include "examples/tabular/text.hpp"

namespace program {
namespace {

using tabular::Column;
using tabular::counted;
using tabular::fail;
using tabular::Table;
using tabular::words;

std::set<std::size_t> find_columns(const Table& table, const std::vector<std::string>& entries) {
  std::set<std::size_t> columns;
  for (std::string_view entry : entries) {
    // A name may hold a comma itself.
    while (!tabular::find_name(table.names(), entry) && entry.find(',') < entry.size()) {
      columns.insert(table.find(entry.substr(0, entry.find(','))));
      entry.remove_prefix(entry.find(',') + 1);
    }
    columns.insert(table.find(entry));
  }
  return columns;
}

/// Classes are numbered 0, 1, ... or 1, 2, ..., and are few. So are some counts and grades, but
/// those thin out towards their ends.
bool looks_like_classes(const Column& column) {
  std::map<double, std::size_t> counts;
  for (const double value : column.values) {
    if (!std::isnan(value) && (++counts[value], value != std::round(value) || counts.size() > 30)) {
      return false;
    }
  }
  if (counts.size() <= 2) {
    return counts.size() == 2;
  }
  const auto [rarest, commonest] = std::minmax_element(
      counts.begin(), counts.end(), [](auto a, auto b) { return a.second < b.second; });
  const double first = counts.begin()->first;
  return (first == 0 || first == 1) &&
         counts.rbegin()->first - first + 1 == static_cast<double>(counts.size()) &&
         rarest->second >= 5 && 4 * rarest->second >= commonest->second;
}

class DatasetBuilder {
 public:
  DatasetBuilder(Table& table, const Roles& roles)
      : table_(table),
        roles_(roles),
        targets_(find_columns(table, roles.targets)),
        ignored_(find_columns(table, roles.ignored)),
        categories_(find_columns(table, roles.categories)) {}

  Dataset build() && {
    std::vector<Column> targets;
    for (const std::size_t column : targets_) {
      targets.push_back(read_target(column));
    }
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const auto is_missing = [&](const Column& target) { return std::isnan(target.values[row]); };
      if (std::none_of(targets.begin(), targets.end(), is_missing)) {
        rows_.push_back(static_cast<Eigen::Index>(row));
      }
    }
    if (rows_.size() < 2) {
      fail("the table has ", counted(rows_.size(), "row"),
           " with a target; training needs at least 2");
    }
    if (const std::size_t lost = table_.rows() - rows_.size(); lost > 0) {
      data_.notes.push_back(words("left out ", counted(lost, "row"), " with no target"));
    }
    data_.targets.resize(std::ssize(rows_), std::ssize(targets));
    for (Eigen::Index k = 0; k < data_.targets.cols(); ++k) {
      data_.targets.col(k) = kept_rows(targets[k]);
    }
    for (std::size_t column = 0; column < table_.columns(); ++column) {
      if (!targets_.contains(column) && !ignored_.contains(column)) {
        add_input(column);
      }
    }
    if (inputs_.empty()) {
      fail("no column is left to predict the target from");
    }
    data_.inputs.resize(std::ssize(rows_), std::ssize(inputs_));
    for (Eigen::Index j = 0; j < data_.inputs.cols(); ++j) {
      data_.inputs.col(j) = std::exchange(inputs_[j], {});
    }
    return std::move(data_);
  }

 private:
  Column read_target(std::size_t column) {
    const bool labels = roles_.classify || categories_.contains(column) ||
                        (!roles_.regress && !holds_numbers(table_, column));
    if (!labels) {
      Column numbers = read_numbers(table_, column);
      if (roles_.regress || targets_.size() > 1 || !looks_like_classes(numbers)) {
        data_.output_variables.push_back(variable(column, numbers));
        return numbers;
      }
      note(column, "a few whole numbers, taken as classes (--regress overrides this)");
    }
    if (targets_.size() > 1) {
      fail(table_.describe(column), " holds classes, so it must be the only target");
    }
    Column classes = read_labels(table_, column);
    if (classes.labels.size() < 2 || is_unique(classes)) {
      fail(table_.describe(column), " holds ", counted(classes.labels.size(), "different label"),
           " in ", counted(table_.rows(), "row"),
           "; a target needs numbers, or classes that recur");
    }
    note_twins(column, classes);
    data_.task = ravine::ModelTask::classification;
    for (const std::string& label : classes.labels) {
      data_.output_variables.push_back(variable(column, classes));
      data_.output_variables.back().category = label;
    }
    return classes;
  }

  void add_input(std::size_t column) {
    const bool chosen = categories_.contains(column);
    const std::string name = tabular::fold(table_.names()[column]);
    if (table_.has_header() && !chosen && (name.empty() || name == "unnamed: 0")) {
      return note(column, "left out, as it has no name (an index, or remarks?)");
    }
    const bool numeric = !chosen && holds_numbers(table_, column);
    Column cells = numeric ? take_numbers(table_, column) : read_labels(table_, column);
    if (cells.labels.size() == 1 && cells.missing > 0) {
      label_gaps(cells);  // A label that stands alone marks its rows, as an "x" does.
    }
    const Eigen::VectorXd values = kept_rows(cells);
    const auto missing = static_cast<std::size_t>(values.array().isNaN().count());
    if (missing == rows_.size() || cells.labels.size() == 1) {
      return note(column,
                  missing > 0 ? "left out, as it is empty" : "left out, as its text never changes");
    }
    if (numeric) {
      add_numbers(column, cells, values);
    } else if (const std::size_t count = cells.labels.size();
               chosen || (count <= 100 && !is_unique(cells))) {
      add_labels(column, cells, values);
    } else {
      return note(column,
                  words("left out, with ", count, " different texts (--categories keeps it)"));
    }
    if (missing > 0) {
      note(column, words(counted(missing, "missing cell"), " filled with the mean"));
    }
  }

  void add_numbers(std::size_t column, const Column& cells, const Eigen::VectorXd& values) {
    ravine::Variable input = variable(column, cells);
    input.low = values.minCoeff<Eigen::PropagateNumbers>();
    input.high = values.maxCoeff<Eigen::PropagateNumbers>();
    if (!input.unit.empty()) {
      note(column, words("read as numbers in ", tabular::excerpt(input.unit)));
    }
    if (const std::string name = tabular::fold(input.name); name == "id" || name == "index") {
      note(column, "used as an input; if it only numbers the rows, --ignore it");
    }
    data_.input_variables.push_back(std::move(input));
    inputs_.push_back(values);
  }

  void add_labels(std::size_t column, const Column& cells, const Eigen::VectorXd& values) {
    constexpr std::size_t most_cells = 500'000'000;
    if (cells.labels.size() * rows_.size() > most_cells) {
      fail(table_.describe(column), " has too many categories, ", cells.labels.size(),
           ", for this many rows; --ignore it");
    }
    note(column, words("text, taken as ", cells.labels.size(), " categories"));
    note_twins(column, cells);
    for (std::size_t label = 0; label < cells.labels.size(); ++label) {
      data_.input_variables.push_back(variable(column, cells));
      data_.input_variables.back().category = cells.labels[label];
      const auto is_label = (values.array() == static_cast<double>(label)).cast<double>();
      inputs_.emplace_back(values.array().isNaN().select(values, is_label));
    }
  }

  /// Whether most labels occur once, as names and dates do.
  static bool is_unique(const Column& cells) {
    return cells.labels.size() > 10 &&
           2 * cells.labels.size() > cells.values.size() - cells.missing;
  }

  void note_twins(std::size_t column, const Column& cells) {
    std::set<std::string> folded;
    for (const std::string& label : cells.labels) {
      if (!folded.insert(tabular::fold(label)).second) {
        return note(column, words("codes such as ", tabular::excerpt(label),
                                  " differ from others only in letter case, and are kept apart"));
      }
    }
  }

  [[nodiscard]] ravine::Variable variable(std::size_t column, const Column& cells) const {
    return {.name = table_.names()[column],
            .unit = cells.unit,
            .column = static_cast<Eigen::Index>(column + 1)};
  }

  [[nodiscard]] Eigen::VectorXd kept_rows(const Column& cells) const {
    return ravine::detail::select_rows(
        Eigen::VectorXd::Map(cells.values.data(), std::ssize(cells.values)), rows_);
  }

  void note(std::size_t column, std::string_view text) {
    data_.notes.push_back(words(table_.describe(column), ": ", text));
  }

  Table& table_;
  const Roles& roles_;
  std::set<std::size_t> targets_, ignored_, categories_;
  std::vector<Eigen::Index> rows_;
  std::vector<Eigen::VectorXd> inputs_;
  Dataset data_;
};

}  // namespace

Dataset make_dataset(Table table, const Roles& roles) {
  return DatasetBuilder(table, roles).build();
}

std::string title(const ravine::Variable& variable) {
  return variable.name.empty() && variable.column > 0 ? words("column ", variable.column)
                                                      : variable.name;
}

}  // namespace program
