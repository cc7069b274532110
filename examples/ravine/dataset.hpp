#pragma once

#include <string>
#include <vector>

#include <ravine/train/model_parts.hpp>

#include "examples/tabular/table.hpp"

namespace program {

/// What the user said about a table's columns. Each entry is a name, a number from 1, or a list of
/// those with commas between them.
struct Roles {
  std::vector<std::string> targets;
  std::vector<std::string> ignored;
  std::vector<std::string> categories;
  bool classify = false;
  bool regress = false;
};

/// The rows of a table that have a target, as numbers.
struct Dataset {
  Eigen::MatrixXd inputs;   ///< NaN where missing. A text column becomes one for each label.
  Eigen::MatrixXd targets;  ///< For classes, positions in `output_variables`.
  ravine::ModelTask task = ravine::ModelTask::regression;
  std::vector<ravine::Variable> input_variables;
  std::vector<ravine::Variable> output_variables;
  std::vector<std::string> notes;  ///< Every decision that the user did not make.
};

Dataset make_dataset(tabular::Table table, const Roles& roles);

/// The variable's name, or "column 3" if it has none.
std::string title(const ravine::Variable& variable);

}  // namespace program
