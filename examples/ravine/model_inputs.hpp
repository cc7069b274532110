#pragma once

#include <string>
#include <vector>

#include <ravine/train/model_parts.hpp>

#include "examples/tabular/table.hpp"

namespace program {

/// Every row of a table, as a model's inputs.
struct ModelInputs {
  Eigen::MatrixXd values;    ///< With the training mean for whatever is missing or unknown.
  std::vector<int> outside;  ///< For each row, how many cells lie outside what training saw.
  std::vector<int> missing;  ///< For each row, how many cells are missing.
  std::vector<std::string> notes;
};

/// Finds the columns by name, or by position if the table or the model has no names.
/// The table is left without its numbers.
ModelInputs read_inputs(tabular::Table& table, const ravine::ModelParts<double>& model);

}  // namespace program
