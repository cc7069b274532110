#pragma once

#include <iostream>
#include <string>
#include <vector>

#include "examples/images/results.hpp"
#include "examples/support/plot.hpp"

// The paper's two figures. `base` gives the epochs, the seed and whatever else a figure holds
// fixed.

namespace images {

/// Test accuracy and training loss by epoch, side by side.
class CurvePlots {
 public:
  CurvePlots(support::Figure& figure, const std::string& title)
      : accuracy_(figure.add({.title = title, .x_label = "epoch", .y_label = "test accuracy, %"})),
        loss_(figure.add({.title = title, .x_label = "epoch", .y_label = "training loss"})) {}

  void add(const std::string& label, const std::vector<Epoch>& curve) {
    const auto column = [&](double Epoch::* field) {
      std::vector<double> values;
      for (const Epoch& epoch : curve) {
        values.push_back(epoch.*field);
      }
      return values;
    };
    accuracy_.line(column(&Epoch::number), column(&Epoch::accuracy), {.label = label});
    loss_.line(column(&Epoch::number), column(&Epoch::loss), {.label = label});
  }

 private:
  support::Plot& accuracy_;
  support::Plot& loss_;
};

inline void save(const support::Figure& figure, const std::filesystem::path& path) {
  figure.save(path.string());
  std::cout << "drew " << path.string() << '\n';
}

inline void draw_methods(const DataSet& data, const Results& results, Run base) {
  struct Contestant {
    const char* label;
    const char* method;
    double cifar_rate = -1;  // Chosen on held-out training rows.
    double mnist_rate = -1;
  };
  support::Figure figure;
  CurvePlots plots(figure, data.name);
  for (const Contestant& contestant : {Contestant{"ImprovedLBFGS", "default"},
                                       {"paper()", "paper"},
                                       {"Adam", "adam", 0.001, 0.004},
                                       {"SGD with momentum", "sgd", 0.03, 0.03},
                                       {"AdaGrad", "adagrad", 0.02, 0.02},
                                       {"L-BFGS", "lbfgs", 0.03, 0.03}}) {
    base.method = contestant.method;
    base.rate = data.name == "mnist" ? contestant.mnist_rate : contestant.cifar_rate;
    plots.add(contestant.label, results.curve(base));
  }
  save(figure, results.path("methods.svg"));
}

/// Each sweep varies one setting of `base.method`, from memory 100 and batch 64.
inline void draw_sweeps(const DataSet& data, const Results& results, Run base) {
  base.memory = 100;
  base.batch = 64;
  support::Figure figure;
  const auto sweep = [&](const std::string& setting, Index Run::* field,
                         const std::vector<Index>& values) {
    CurvePlots plots(figure, data.name + ", " + base.method + ": " + setting);
    Run run = base;
    for (const Index value : values) {
      run.*field = value;
      plots.add(setting + ' ' + std::to_string(value), results.curve(run));
    }
  };
  sweep("memory", &Run::memory, {50, 100, 150});
  sweep("batch", &Run::batch, {64, 128, 256});
  save(figure, results.path("sweeps.svg"));
}

}  // namespace images
