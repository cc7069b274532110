#include <atomic>
#include <chrono>
#include <csignal>
#include <iomanip>
#include <utility>

#include <ravine/io/model_file.hpp>
#include <ravine/stats/metrics.hpp>
#include <ravine/train/train.hpp>

#include "examples/ravine/commands.hpp"
#include "examples/ravine/output_file.hpp"
#include "examples/ravine/report.hpp"
#include "examples/support/progress_bar.hpp"
#include "examples/tabular/number.hpp"
#include "examples/tabular/text.hpp"

namespace program {
namespace {

/// While this lives, the first Ctrl-C only sets a flag. A second one ends the program.
class Interruption {
 public:
  Interruption() {
    requested_ = false;
    previous_ = std::signal(SIGINT, [](int) {
      requested_ = true;
      std::signal(SIGINT, SIG_DFL);
    });
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { std::signal(SIGINT, previous_); }

  [[nodiscard]] static bool requested() { return requested_; }

 private:
  static inline std::atomic<bool> requested_ = false;
  void (*previous_)(int);
};

class TrainSession {
 public:
  TrainSession(const TrainRequest& request, std::ostream& out) : request_(request), out_(out) {}

  bool run() {
    read();
    const Interruption interruption;
    split();
    const ravine::Model<double> model = fit();
    ravine::save_model(described(model), request_.model);
    const Trial trial = score(model);
    out_ << "Saved " << request_.model << '\n';
    if (!request_.report.empty()) {
      const std::string heading =
          "Model of " + title(trial.outputs[0]) + (trial.actual.cols() > 1 ? " and more" : "");
      ravine::detail::replace_file(request_.report, report_page(heading, summary_, model, trial));
      out_ << "Saved " << request_.report << '\n';
    }
    return !(Interruption::requested() && model.report().interrupted);
  }

 private:
  template <tabular::Printable... Parts>
  void say(const Parts&... parts) {
    summary_.push_back(tabular::words(std::setprecision(4), parts...));
    out_ << summary_.back() << std::endl;
  }

  void read() {
    tabular::Table table = tabular::read_table(request_.data, request_.format);
    table_columns_ = static_cast<Eigen::Index>(table.columns());
    say("Read ", tabular::counted(table.rows(), "row"), " and ",
        tabular::counted(table.columns(), "column"),
        table.has_header() ? tabular::words(", with the header on line ", *table.format().header)
                           : ", with no header");
    for (const std::string& note : table.notes()) {
      say("  ", note);
    }
    data_ = make_dataset(std::move(table), request_.roles);
    for (const std::string& note : data_.notes) {
      say("  ", note);
    }
  }

  /// Holds rows out, and fills the gaps with the means of the others.
  void split() {
    const double holdout = request_.holdout.value_or(data_.inputs.rows() < 30 ? 0 : 0.15);
    // Not the seed of the networks' own folds, whose start would then match these.
    rows_ = ravine::detail::Folds(data_.targets.col(0), holdout, ~request_.options.seed).split(0);
    for (auto column : data_.inputs.colwise()) {
      if (column.hasNaN()) {
        const Eigen::ArrayXd fitted = ravine::detail::select_rows(column, rows_.fitted);
        const auto known = static_cast<double>((!fitted.isNaN()).count());
        const double mean = fitted.isNaN().select(0, fitted / known).sum();
        column = column.array().isNaN().select(mean, column);
      }
    }
    say("Training on ", tabular::counted(rows_.fitted.size(), "row"), " with ",
        tabular::counted(data_.input_variables.size(), "input"),
        is_regression() ? "" : tabular::words(" and ", data_.output_variables.size(), " classes"),
        ", holding out ", rows_.held_out.size());
  }

  ravine::Model<double> fit() {
    ravine::TrainOptions options = request_.options;
    options.task = data_.task;
    support::ProgressBar bar("Training");
    const auto start = std::chrono::steady_clock::now();
    ravine::Model<double> model = ravine::train(
        ravine::detail::select_rows(data_.inputs, rows_.fitted),
        ravine::detail::select_rows(data_.targets, rows_.fitted), options,
        [&](const ravine::TrainProgress& progress) {
          bar.update(progress.fraction,
                     tabular::words(std::setprecision(3), "iteration ", progress.iteration,
                                    ", loss ", progress.training_loss));
          return Interruption::requested() ? ravine::Action::stop : ravine::Action::proceed;
        });
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    bar.clear();
    say(model.report(), " (", std::fixed, std::setprecision(1), elapsed.count(), " s)");
    return model;
  }

  Trial score(const ravine::Model<double>& model) {
    const bool held_out = !rows_.held_out.empty();
    const std::vector<Eigen::Index>& rows = held_out ? rows_.held_out : rows_.fitted;
    Trial trial{
        held_out ? "held-out" : "training", data_.output_variables,
        ravine::detail::select_rows(data_.targets, rows),
        model.predict(ravine::detail::select_rows(data_.inputs, rows), request_.options.threads)};
    const char* const which = held_out ? "Held-out" : "Training (no rows held out)";
    if (!is_regression()) {
      const auto right =
          static_cast<std::size_t>((trial.actual.array() == trial.predicted.array()).count());
      say(which, " accuracy ",
          100.0 * static_cast<double>(right) / static_cast<double>(rows.size()), "% (", right,
          " of ", rows.size(), ')');
    }
    for (Eigen::Index k = 0; is_regression() && k < trial.actual.cols(); ++k) {
      say(which, " RMSE ", std::setprecision(5),
          ravine::rmse(trial.predicted.col(k), trial.actual.col(k)), ", R² ",
          ravine::r_squared(trial.predicted.col(k), trial.actual.col(k)),
          trial.actual.cols() > 1 ? " for " + tabular::excerpt(title(trial.outputs[k])) : "");
    }
    return trial;
  }

  /// The model with all that `predict` needs to read a table as this one was read.
  [[nodiscard]] ravine::Model<double> described(const ravine::Model<double>& model) const {
    ravine::ModelParts<double> parts = model.parts();
    parts.inputs = data_.input_variables;
    parts.table_columns = table_columns_;
    parts.missing_codes = request_.format.missing;
    if (is_regression()) {
      parts.outputs = data_.output_variables;
    }
    // A class whose every row was held out has no output. One named by a number keeps that number.
    for (Eigen::Index k = 0; k < parts.classes.size(); ++k) {
      parts.outputs[k] = data_.output_variables[static_cast<std::size_t>(parts.classes[k])];
    }
    const auto number = [](const ravine::Variable& output) {
      return tabular::read_number(*output.category);
    };
    if (!is_regression() &&
        std::all_of(parts.outputs.begin(), parts.outputs.end(),
                    [&](const auto& output) { return number(output).plain(); })) {
      std::transform(parts.outputs.begin(), parts.outputs.end(), parts.classes.begin(),
                     [&](const auto& output) { return number(output).value(); });
    }
    return ravine::Model<double>(std::move(parts));
  }

  [[nodiscard]] bool is_regression() const { return data_.task == ravine::ModelTask::regression; }

  const TrainRequest& request_;
  std::ostream& out_;
  std::vector<std::string> summary_;
  Eigen::Index table_columns_ = 0;
  Dataset data_;
  ravine::detail::Folds::Split rows_;
};

}  // namespace

bool train_command(const TrainRequest& request, std::ostream& out) {
  ravine::detail::validate(request.options);
  check_output(request.model, request.data);
  if (!request.report.empty()) {
    check_output(request.report, request.data);
    check_output(request.report, request.model);
  }
  return TrainSession(request, out).run();
}

}  // namespace program
