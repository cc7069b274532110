#pragma once

#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

#include <ravine/io/c_export.hpp>
#include <ravine/io/model_file.hpp>

#include "tests/support/scratch_folder.hpp"

namespace everyday {

using Widths = std::vector<ravine::Index>;

/// With several outputs, a classifier.
template <ravine::Real Scalar>
ravine::Model<Scalar> model_of(const Widths& widths, int networks) {
  using enum ravine::ModelTask;
  const ravine::Mlp<Scalar> net(widths);
  auto parts = ravine::Model<Scalar>(net, widths.back() > 1 ? classification : regression).parts();
  parts.members.clear();
  for (int seed = 0; seed < networks; ++seed) {
    parts.members.push_back(net.initial_weights(seed));
  }
  return ravine::Model<Scalar>(parts);
}

template <ravine::Real Scalar>
void predict(benchmark::State& state, const Widths& widths, int networks, int rows) {
  const ravine::Model<Scalar> model = model_of<Scalar>(widths, networks);
  const ravine::Matrix<Scalar> inputs = ravine::Random().normal<Scalar>(rows, widths[0]);
  for ([[maybe_unused]] const auto once : state) {
    benchmark::DoNotOptimize(model.predict(inputs, 1));
  }
}

inline void predict_in_c(benchmark::State& state, const Widths& widths, int networks) {
  const support::ScratchFolder folder;
  const std::string source = folder.write(
      "model.c", model_to_c(model_of<double>(widths, networks)) +
                     "void predict(const double *x, double *y) { model_predict(x, y); }\n");
  const std::string library = folder / "model.so";
  const std::string command =
      RAVINE_COMPILER " -x c -O2 -fPIC -shared '" + source + "' -o '" + library + "' -lm";
  void* const code =
      std::system(command.c_str()) == 0 ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
  if (code == nullptr) {
    return state.SkipWithError("the C did not compile");
  }
  const auto call = reinterpret_cast<void (*)(const double*, double*)>(dlsym(code, "predict"));
  const Eigen::MatrixXd samples = ravine::Random().normal(widths[0], 1024);
  double output = 0;
  int next = 0;
  for ([[maybe_unused]] const auto once : state) {
    call(samples.col(next++ % samples.cols()).data(), &output);
  }
  dlclose(code);
}

inline void save(benchmark::State& state, const Widths& widths) {
  const ravine::Model<double> model = model_of<double>(widths, 5);
  const support::ScratchFolder folder;
  for ([[maybe_unused]] const auto once : state) {
    save_model(model, folder / "model.json");
  }
}

inline void load(benchmark::State& state, const Widths& widths) {
  const support::ScratchFolder folder;
  save_model(model_of<double>(widths, 5), folder / "model.json");
  for ([[maybe_unused]] const auto once : state) {
    benchmark::DoNotOptimize(ravine::load_model(folder / "model.json"));
  }
}

inline void add_models() {
  const auto add = [](const char* name, auto... arguments) {
    benchmark::RegisterBenchmark(name, arguments...)->MinTime(0.1)->UseRealTime();
  };
  const Widths usual{8, 50, 1};
  const Widths large{100, 300, 300, 1};
  add("using a model/1 row, 1 network/ravine", predict<double>, usual, 1, 1);
  add("using a model/1 row/ravine", predict<double>, usual, 5, 1);
  add("using a model/1 row/ravine, exported C", predict_in_c, usual, 5);
  add("using a model/100,000 rows, 1 network/ravine", predict<double>, usual, 1, 100'000);
  add("using a model/100,000 rows/ravine", predict<double>, usual, 5, 100'000);
  add("using a model/1,000,000 rows/ravine", predict<double>, usual, 5, 1'000'000);
  add("using a model/1 row, float/ravine", predict<float>, usual, 5, 1);
  add("using a model/100,000 rows, float/ravine", predict<float>, usual, 5, 100'000);
  add("using a model/10,000 rows, 64-100-10 classes/ravine", predict<double>, Widths{64, 100, 10},
      5, 10'000);
  add("model files/save 2,505 weights/ravine", save, usual);
  add("model files/load 2,505 weights/ravine", load, usual);
  add("model files/save 604,505 weights/ravine", save, large);
  add("model files/load 604,505 weights/ravine", load, large);
}

}  // namespace everyday
