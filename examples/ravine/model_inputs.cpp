#include "examples/ravine/model_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <set>
#include <span>

#include <ravine/core/huge_pages.hpp>

#include "examples/tabular/column.hpp"
#include "examples/tabular/text.hpp"

namespace program {
namespace {

/// The inputs that one column feeds: one for numbers, or one for each category.
using Feed = std::span<const ravine::Variable>;

std::vector<Feed> find_feeds(const std::vector<ravine::Variable>& inputs) {
  std::vector<Feed> feeds;
  for (auto first = inputs.begin(); first != inputs.end();) {
    const auto last = std::find_if(first + 1, inputs.end(), [&](const ravine::Variable& next) {
      return !first->category || !next.category || next.column != first->column ||
             next.name != first->name;
    });
    feeds.emplace_back(&*first, last - first);
    first = last;
  }
  return feeds;
}

std::size_t column_by_name(const tabular::Table& table, const ravine::Variable& input) {
  if (const auto found = tabular::find_name(table.names(), input.name)) {
    return *found;
  }
  const auto place = static_cast<std::size_t>(input.column - 1);
  if (place < table.columns() && tabular::fold(table.names()[place]) == tabular::fold(input.name)) {
    return place;  // One of several with that name, and where it was in training.
  }
  tabular::fail("the model needs one column called ", tabular::excerpt(input.name),
                ", and the header on line ", *table.format().header, " has none, or several");
}

/// A table may be laid out as in training, or lack the targets, or hold nothing but the inputs.
std::size_t column_by_position(const tabular::Table& table, const ravine::ModelParts<double>& model,
                               const std::vector<Feed>& feeds, std::size_t feed) {
  const auto width = static_cast<Eigen::Index>(table.columns());
  const Eigen::Index column = feeds[feed][0].column;
  std::set<Eigen::Index> targets;
  for (const ravine::Variable& output : model.outputs) {
    targets.insert(output.column);
  }
  if (column > 0 && width == model.table_columns) {
    return column - 1;
  }
  if (width == std::ssize(feeds)) {
    return feed;
  }
  const auto earlier =
      std::distance(targets.upper_bound(0), targets.lower_bound(std::max<Eigen::Index>(column, 1)));
  if (column > 0 && width == model.table_columns - std::ssize(targets) &&
      column - earlier <= width) {
    return column - 1 - earlier;
  }
  tabular::fail(
      "the table has ", tabular::counted(table.columns(), "column"),
      ", and no names to match; the model needs its ", tabular::counted(feeds.size(), "input"),
      model.table_columns > 0
          ? tabular::words(", or all ", model.table_columns, " columns that it was trained on")
          : "");
}

class InputReader {
 public:
  InputReader(tabular::Table& table, const ravine::ModelParts<double>& model)
      : table_(table), model_(model) {
    inputs_.values.resize(static_cast<Eigen::Index>(table.rows()), std::ssize(model.inputs));
    ravine::detail::ask_for_huge_pages(inputs_.values.data(),
                                       sizeof(double) * inputs_.values.size());
    inputs_.outside.resize(table.rows());
    inputs_.missing.resize(table.rows());
  }

  ModelInputs read() && {
    const std::vector<Feed> feeds = find_feeds(model_.inputs);
    const bool named =
        std::none_of(feeds.begin(), feeds.end(), [](Feed feed) { return feed[0].name.empty(); });
    if (named != table_.has_header()) {
      inputs_.notes.emplace_back(
          named ? "the table has no header, so columns are matched by position"
                : "the model has no names, so columns are matched by position");
    }
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      columns.push_back(named && table_.has_header()
                            ? column_by_name(table_, feeds[i][0])
                            : column_by_position(table_, model_, feeds, i));
    }
    std::multiset<std::size_t> unread(columns.begin(), columns.end());
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      const std::size_t column = columns[i];
      unread.erase(unread.find(column));
      for (const ravine::Variable& input : feeds[i]) {
        inputs_.values.col(place_of(input)).fill(model_.input_scaling.mean[place_of(input)]);
      }
      if (feeds[i][0].category) {
        read_categories(column, feeds[i]);
      } else {
        read_measurements(
            column, feeds[i][0],
            unread.contains(column) ? read_numbers(table_, column) : take_numbers(table_, column));
      }
    }
    return std::move(inputs_);
  }

 private:
  [[nodiscard]] Eigen::Index place_of(const ravine::Variable& input) const {
    return &input - model_.inputs.data();
  }

  void read_measurements(std::size_t column, const ravine::Variable& input,
                         const tabular::Column& cells) {
    if (cells.unit != input.unit && cells.missing < table_.rows()) {
      const std::string message =
          tabular::words(table_.describe(column), " has the unit ", tabular::excerpt(cells.unit),
                         ", but had ", tabular::excerpt(input.unit), " in training");
      if (!cells.unit.empty() && !input.unit.empty()) {
        tabular::fail(message);
      }
      inputs_.notes.push_back(message);
    }
    const Eigen::Index j = place_of(input);
    each_cell(column, cells,
              tabular::words("outside the training range, ", input.low, " to ", input.high),
              [&](Eigen::Index row, double value) {
                inputs_.values(row, j) = value;
                return value >= input.low && value <= input.high;
              });
  }

  void read_categories(std::size_t column, Feed feed) {
    tabular::Column cells = read_labels(table_, column);
    if (feed.back().category->empty()) {
      label_gaps(cells);
    }
    std::vector<std::string> known;
    for (const ravine::Variable& input : feed) {
      known.push_back(tabular::label_key(*input.category));
    }
    std::vector<std::optional<std::size_t>> places;
    for (const std::string& label : cells.labels) {
      places.push_back(tabular::find_name(known, tabular::label_key(label)));
    }
    const Eigen::Index first = place_of(feed[0]);
    each_cell(column, cells, "with a category unseen in training, taken as missing",
              [&](Eigen::Index row, double label) {
                const std::optional<std::size_t> place = places[static_cast<std::size_t>(label)];
                for (std::size_t k = 0; place && k < feed.size(); ++k) {
                  inputs_.values(row, first + static_cast<Eigen::Index>(k)) = k == *place ? 1 : 0;
                }
                return place.has_value();
              });
  }

  /// Passes on each value that is there. `use` returns false for one that is `strange`.
  template <std::predicate<Eigen::Index, double> Use>
  void each_cell(std::size_t column, const tabular::Column& cells, std::string_view strange,
                 Use use) {
    std::size_t count = 0;
    std::size_t first = 0;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (std::isnan(cells.values[row])) {
        ++inputs_.missing[row];
      } else if (!use(static_cast<Eigen::Index>(row), cells.values[row])) {
        ++inputs_.outside[row];
        first = count++ == 0 ? row : first;
      }
    }
    if (cells.missing > 0) {
      inputs_.notes.push_back(tabular::words(table_.describe(column), ": ",
                                             tabular::counted(cells.missing, "missing cell"),
                                             " filled with the training mean"));
    }
    if (count > 0) {
      const std::string shown = cells.labels.empty()
                                    ? tabular::words(std::setprecision(15), cells.values[first])
                                    : table_.cell(first, column);
      inputs_.notes.push_back(tabular::words(
          table_.describe(column), ": ", tabular::counted(count, "cell"), ' ', strange, " (first ",
          tabular::excerpt(shown), " on line ", table_.line(first), ')'));
    }
  }

  tabular::Table& table_;
  const ravine::ModelParts<double>& model_;
  ModelInputs inputs_;
};

}  // namespace

ModelInputs read_inputs(tabular::Table& table, const ravine::ModelParts<double>& model) {
  return InputReader(table, model).read();
}

}  // namespace program
