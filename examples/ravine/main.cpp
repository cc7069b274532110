// ravine train DATA --target NAME_OR_NUMBER --out MODEL
// ravine predict MODEL DATA
// ravine export MODEL --c FILE

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <new>

#include <ravine/io/model_json.hpp>

#include "examples/ravine/commands.hpp"
#include "examples/tabular/number.hpp"

namespace {

/// An option whose value is one of some words.
template <std::copyable Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&value, choices](const std::string& word) { value = choices.at(word); }, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void add_format_options(CLI::App& command, tabular::Format& format) {
  const std::string group = "Reading the table (detected unless given)";
  const auto add_codes = [&format](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      std::istringstream list(entry);
      const char between = tabular::read_number(entry).plain() ? '\n' : ',';  // -200,0 is one code.
      for (std::string code; std::getline(list, code, between);) {
        format.missing.push_back(code);
      }
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--missing", add_codes,
                                                     "More codes for a missing value, such as -200")
      ->group(group);
  add_choice(command, "--separator", format.separator,
             {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"space", ' '}},
             "What stands between cells")
      ->group(group);
  add_choice(command, "--decimal", format.decimal, {{".", '.'}, {",", ','}}, "The decimal mark")
      ->group(group);
  command.add_option("--header", format.header, "The line with the column names, or 0 for none")
      ->check(CLI::NonNegativeNumber.description(""))
      ->group(group);
}

void add_training_options(CLI::App& train, ravine::TrainOptions& options) {
  using ravine::TrainMethod;
  train.option_defaults()->group("Training (chosen from the data unless given)");
  const auto set_hidden = [&options](const std::vector<Eigen::Index>& widths) {
    options.hidden = widths == std::vector<Eigen::Index>{0} ? std::vector<Eigen::Index>() : widths;
  };
  train
      .add_option_function<std::vector<Eigen::Index>>(
          "--hidden", set_hidden, "Hidden layers' widths, such as 50,20; 0 for a linear model [32]")
      ->delimiter(',');
  std::map<std::string, ravine::Activation> activations;
  for (const auto& [activation, name] : ravine::detail::activation_names) {
    activations.emplace(name, activation);
  }
  add_choice(train, "--activation", options.activation, activations, "Of the hidden layers [tanh]");
  add_choice(train, "--method", options.method,
             {{"lm", TrainMethod::levenberg_marquardt},
              {"lbfgs", TrainMethod::lbfgs},
              {"mini-batch", TrainMethod::mini_batch}},
             "The solver");
  train.add_option("--restarts", options.restarts, "How many networks to train");
  train.add_flag_callback(
      "--no-average", [&options] { options.average = false; }, "Keep only the best network");
  train.add_option("--weight-decay", options.weight_decay, "A fixed weight decay");
  train.add_option("--validation-fraction", options.validation_fraction,
                   "Share of the training rows to stop each network on");
  train.add_option("--patience", options.patience,
                   "Iterations to wait for a new low on those rows");
  train.add_option("--max-iterations", options.max_iterations, "For each network");
  train.add_option("--max-seconds", options.max_seconds, "Then keep the best model so far");
  train.add_option("--seed", options.seed, "The same seed gives the same model [1]");
  train.add_option("--threads", options.threads, "0 for every core; does not change the model [0]");
}

CLI::App* add_train(CLI::App& app, program::TrainRequest& request) {
  CLI::App& train = *app.add_subcommand("train", "Train a model on a table");
  train.add_option("DATA", request.data, "The table, or - for standard input")->required();
  train
      .add_option("--target", request.roles.targets,
                  "The columns to predict: names, or numbers from 1")
      ->required();
  train.add_option("--out", request.model, "The model file to write")->required();
  train.add_option("--report", request.report, "An HTML page to write, with plots");
  train.add_option("--ignore", request.roles.ignored, "Columns to leave out");
  train.add_option("--categories", request.roles.categories,
                   "Columns to take as labels, even if they hold numbers");
  CLI::Option* classify =
      train.add_flag("--classify", request.roles.classify, "Take the target as classes");
  train.add_flag("--regress", request.roles.regress, "Take the target as a measurement")
      ->excludes(classify);
  train
      .add_option("--holdout", request.holdout,
                  "Share of the rows to score on and not train on [0.15]")
      ->check(CLI::Range(0.0, 0.9));
  add_format_options(train, request.format);
  add_training_options(train, request.options);
  return &train;
}

CLI::App* add_predict(CLI::App& app, program::PredictRequest& request) {
  CLI::App& predict =
      *app.add_subcommand("predict", "Print a model's predictions for a table, as CSV");
  predict.add_option("MODEL", request.model, "The model file")->required();
  predict.add_option("DATA", request.data, "The table, or - for standard input")->required();
  predict.add_option("--threads", request.threads, "0 for every core [0]");
  add_format_options(predict, request.format);
  return &predict;
}

void add_export(CLI::App& app, program::ExportRequest& request) {
  CLI::App& command = *app.add_subcommand("export", "Write a model as one C99 header");
  command.add_option("MODEL", request.model, "The model file")->required();
  command.add_option("--c", request.header, "The header to write")->required();
  command.add_option("--name", request.name, "What its identifiers begin with [model]");
  command.add_flag("--float", request.single, "Compute in float, not in double");
}

int complain(std::string_view message) {
  std::cerr << (message.starts_with("ravine: ") ? "" : "ravine: ") << message << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  CLI::App app("Trains small neural networks on tables, predicts with them, and exports them as C.",
               "ravine");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", RAVINE_VERSION_TEXT);
  program::TrainRequest training;
  program::PredictRequest prediction;
  program::ExportRequest exporting;
  const CLI::App* train = add_train(app, training);
  const CLI::App* predict = add_predict(app, prediction);
  add_export(app, exporting);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 2;
  }
  if (train->parsed()) {
    constexpr int interrupted = 130;  // What shells report for Ctrl-C, so that scripts stop too.
    return program::train_command(training, std::cout) ? 0 : interrupted;
  }
  if (predict->parsed()) {
    program::predict_command(prediction, std::cout, std::cerr);
  } else {
    program::export_command(exporting);
  }
  return 0;
} catch (const std::bad_alloc&) {
  return complain("there is not enough memory");
} catch (const std::exception& error) {
  return complain(error.what());
}
