#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <vector>

#include <ravine/io/model_file.hpp>

#include "examples/ravine/commands.hpp"
#include "examples/ravine/model_inputs.hpp"
#include "examples/tabular/cutter.hpp"
#include "examples/tabular/text.hpp"

namespace program {
namespace {

/// The shortest text that reads back as this number.
template <std::convertible_to<double> Value>
std::string_view exact(Value value, std::array<char, 32>& room) {
  const char* end = std::to_chars(room.data(), room.data() + room.size(), value).ptr;
  return {room.data(), static_cast<std::size_t>(end - room.data())};
}

/// The columns of the output, apart from the two of counts that end each line.
struct Answers {
  std::vector<std::string> names;
  std::vector<std::string> labels;  // Of the classes, as cells. If any, the likeliest comes first.
  Eigen::MatrixXd numbers;
};

std::string heading(const ravine::Variable& output, std::size_t number) {
  return !output.name.empty() ? output.name
         : number == 0        ? "prediction"
                              : tabular::words("prediction_", number + 1);
}

Answers regress(const ravine::Model<double>& model, const Eigen::MatrixXd& inputs, int threads) {
  constexpr double z95 = 1.959963984540054;
  const auto [values, deviations] = model.predict_with_errors(inputs, threads);
  Answers answers{{}, {}, Eigen::MatrixXd(values.rows(), 3 * values.cols())};
  answers.numbers << values, values - z95 * deviations, values + z95 * deviations;
  for (const char* suffix : {"", "_low95", "_high95"}) {
    for (std::size_t k = 0; k < model.parts().outputs.size(); ++k) {
      answers.names.push_back(heading(model.parts().outputs[k], k) + suffix);
    }
  }
  return answers;
}

Answers classify(const ravine::Model<double>& model, const Eigen::MatrixXd& inputs, int threads) {
  const ravine::ModelParts<double>& parts = model.parts();
  Answers answers{{heading(parts.outputs[0], 0)}, {}, model.probabilities(inputs, threads)};
  std::array<char, 32> room{};
  for (Eigen::Index k = 0; k < parts.classes.size(); ++k) {
    const std::string label =
        parts.outputs[k].category.value_or(std::string(exact(parts.classes[k], room)));
    answers.names.push_back("p_" + label);
    answers.labels.push_back(tabular::csv_cell(label));
  }
  return answers;
}

void write(const Answers& answers, const ModelInputs& inputs, std::ostream& out) {
  constexpr std::size_t block = std::size_t{1} << 16U;
  std::string text;
  for (const std::string& name : answers.names) {
    text.append(tabular::csv_cell(name)) += ',';
  }
  text += "inputs_outside_range,inputs_missing\n";
  std::array<char, 32> room{};
  for (Eigen::Index row = 0; row < answers.numbers.rows(); ++row) {
    if (!answers.labels.empty()) {
      Eigen::Index best = 0;
      answers.numbers.row(row).maxCoeff(&best);
      text.append(answers.numbers.row(row).hasNaN() ? "" : answers.labels[best]) += ',';
    }
    for (const double value : answers.numbers.row(row)) {
      text.append(exact(value, room)) += ',';
    }
    text.append(exact(inputs.outside[row], room)) += ',';
    text.append(exact(inputs.missing[row], room)) += '\n';
    if (text.size() >= block) {
      out << text;
      text.clear();
    }
  }
  out << text;
}

}  // namespace

void predict_command(const PredictRequest& request, std::ostream& out, std::ostream& notes) {
  const ravine::Model<double> model = ravine::load_model(request.model);
  tabular::Format format = request.format;
  format.missing.insert(format.missing.end(), model.parts().missing_codes.begin(),
                        model.parts().missing_codes.end());
  tabular::Table table = tabular::read_table(request.data, format);
  const ModelInputs inputs = read_inputs(table, model.parts());
  const Answers answers = model.parts().task == ravine::ModelTask::regression
                              ? regress(model, inputs.values, request.threads)
                              : classify(model, inputs.values, request.threads);
  for (const auto* list : {&table.notes(), &inputs.notes}) {
    for (const std::string& note : *list) {
      notes << "ravine: " << note << '\n';
    }
  }

  write(answers, inputs, out);
  if (!out.flush()) {
    tabular::fail("cannot write the predictions");
  }
}

}  // namespace program
