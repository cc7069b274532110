#pragma once

#include <optional>
#include <ostream>
#include <string>

#include <ravine/train/options.hpp>

#include "examples/ravine/dataset.hpp"
#include "examples/tabular/table.hpp"

// What the program does, apart from its command line. Failures throw.

namespace program {

struct TrainRequest {
  std::string data;
  std::string model;
  std::string report;  ///< Empty for none.
  tabular::Format format;
  Roles roles;
  ravine::TrainOptions options;
  std::optional<double> holdout;
};

/// Writes a summary to `out`. False if Ctrl-C cut the training short; the model is saved even so.
bool train_command(const TrainRequest& request, std::ostream& out);

struct PredictRequest {
  std::string model;
  std::string data;
  tabular::Format format;
  int threads = 0;
};

/// Writes CSV to `out`, and what the user should know about the inputs to `notes`.
void predict_command(const PredictRequest& request, std::ostream& out, std::ostream& notes);

struct ExportRequest {
  std::string model;
  std::string header;
  std::string name = "model";
  bool single = false;
};

void export_command(const ExportRequest& request);

}  // namespace program
