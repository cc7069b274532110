#include <ravine/io/model_file.hpp>

#include <sys/resource.h>

#include <csignal>

#include "tests/support/scratch_folder.hpp"
#include "tests/support/test.hpp"
#include "tests/train/random_model.hpp"

namespace model_file_test {

using ravine::ModelTask;

const std::string fixtures = RAVINE_FIXTURES;

std::string refusal(const std::string& text) {
  return support::message_of<std::runtime_error>([&] { (void)ravine::model_from_json(text); });
}

TEMPLATE_TEST_CASE("a model's round trip is exact", "", float, double) {
  const ModelTask task = GENERATE(ModelTask::regression, ModelTask::classification);
  const auto model = support::random_model<TestType>(task, 1);
  const support::ScratchFolder folder;
  save_model(model, folder / "model.json");
  const auto loaded = ravine::load_model<TestType>(folder / "model.json");
  const auto& a = model.parts();
  const auto& b = loaded.parts();
  CHECK((a.net == b.net && a.task == b.task && a.members == b.members));
  CHECK((a.inputs == b.inputs && a.outputs == b.outputs && a.noise == b.noise &&
         a.classes == b.classes));
  CHECK((a.table_columns == b.table_columns && a.missing_codes == b.missing_codes));
  const auto inputs = ravine::Random(2).normal<TestType>(9, 3);
  CHECK(model.predict(inputs) == loaded.predict(inputs));
}

TEST_CASE("weights read the same in any layout of the JSON, to the last bit") {
  auto parts = support::random_model(ModelTask::regression, 1).parts();
  parts.members[1].head(6) << -0.0, 3, 1e19, -123456789012345680000.0, 1.7e308, -2.3e-308;
  const std::string text = model_to_json(ravine::Model<double>(parts));
  for (const std::string& layout : {text, text + ' ', nlohmann::json::parse(text).dump()}) {
    const auto members = ravine::model_from_json(layout).parts().members;
    CHECK(members == parts.members);
    CHECK(std::signbit(members[1][0]));
  }
  CHECK_THROWS_AS(ravine::model_from_json<float>(text), std::runtime_error);
  CHECK(refusal(text.substr(0, text.size() - 2)).find("damaged") != std::string::npos);
}

TEST_CASE("files of version 1 open, and mean what they always did") {
  const auto regression = ravine::load_model(fixtures + "/regression_v1.json");
  // Scaled inputs (1, 1); hidden units 4.5 and 0; outputs 8 and 9.
  const auto [values, deviations] = regression.predict_with_errors(Eigen::RowVector2d(14, 1));
  CHECK(values(0) == 100 + 8 * 8.5);
  CHECK(deviations(0) == Approx(std::hypot(3, 8 * 0.5)));
  CHECK(regression.parts().inputs[0] == ravine::Variable{"speed", {}, "m/s", 1, 0, 20});
  CHECK(regression.parts().inputs[1].name == "caf\xE9");
  CHECK(regression.parts().missing_codes == std::vector<std::string>{"-200"});

  const auto classifier = ravine::load_model(fixtures + "/classifier_v1.json");
  const Eigen::MatrixXd input = Eigen::MatrixXd::Constant(1, 1, 3);
  const double odds = 1 + std::exp(1 / (1 + std::exp(-std::tanh(1.0))));
  CHECK(classifier.probabilities(input)(1) == Approx(odds / (1 + odds)));
  CHECK(classifier.predict(input)(0) == 7);
}

TEST_CASE("a damaged, newer or absurd file gets an error that names the cause") {
  const auto [from, to, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"\"version\": 1", "\"version\": 2", "format version 2"},
      {"ravine-model", "other", "no Ravine model"},
      {"\"relu\"", "\"gelu\"", "no activation \"gelu\""},
      {"\"units\": 5", "\"units\": 100000000", "but the model needs"},
      {"\"units\": 5", "\"units\": 2000000000", "more than 2147483648 weights"},
      {"\"units\": 5", "\"units\": -5", "layers[0].units must be a whole number"},
      {"\"mean\"", "\"means\"", "inputs[0].mean is missing"},
      {"\"noise\": ", "\"noise\": -", "noise is negative"},
      {"\"high\": 1e+300", "\"high\": 1e+999", "damaged"},
      {"\"high\": 1e+300", "\"high\": null", "inputs[0].high holds null"},
      {"\"layers\"", "layers", "damaged"},
      {"{", std::string(2'000'000, '['), "arrays and objects"},
  }));
  std::string text = model_to_json(support::random_model(ModelTask::regression, 1));
  const std::string message = refusal(text.replace(text.find(from), from.size(), to));
  INFO(message);
  CHECK(message.find(cause) != std::string::npos);
}

TEST_CASE("a missing or huge file is refused unread") {
  const support::ScratchFolder folder;
  const auto message = [&] {
    return support::message_of<std::runtime_error>([&] { (void)ravine::load_model(folder / "m"); });
  };
  CHECK(message().find("No such file") != std::string::npos);
  std::filesystem::resize_file(folder.write("m", ""), 300'000'000);
  CHECK(message().find("larger than the 256 MB") != std::string::npos);
}

TEST_CASE("a mutated file is refused, or gives a model that predicts") {
  const std::vector<std::string> pieces{"",   "0", "-",    "9999999", "[",    "]",  "{}",
                                        "\"", ",", "null", "[]",      "\xFF", "e99"};
  ravine::Random random(5);
  int loaded = 0;
  for (const char* name : {"/regression_v1.json", "/classifier_v1.json"}) {
    const std::string original = model_to_json(ravine::load_model(fixtures + name));
    for (int trial = 0; trial < 400; ++trial) {
      std::string text = original;
      const ravine::Index span = trial % 4 == 0 ? 60 : 3;
      text.replace(random.below(text.size()), random.below(span),
                   pieces[random.below(pieces.size())]);
      try {
        const auto model = ravine::model_from_json(text);
        loaded += model.predict(random.normal(1, model.parts().net.input_count())).rows();
      } catch (const std::runtime_error&) {  // Any other exception fails the test.
      }
    }
  }
  CHECK(loaded > 25);
  CHECK(loaded < 550);
}

TEST_CASE("a failed save leaves the old file whole, and nothing beside it") {
  const support::ScratchFolder folder;
  const std::string path = folder.write("model.json", "old");
  const auto model = support::random_model(ModelTask::regression, 1);
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tight{100, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message =
      support::message_of<std::runtime_error>([&] { save_model(model, path); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  CHECK(message.find("cannot write") != std::string::npos);
  CHECK(folder.read("model.json") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);
}

TEST_CASE("saving through a link replaces its target, with the same permissions") {
  namespace fs = std::filesystem;
  const support::ScratchFolder folder;
  fs::permissions(folder.write("model.json", "old"), fs::perms::owner_all);
  fs::create_symlink("model.json", folder / "link");
  save_model(support::random_model(ModelTask::regression, 1), folder / "link");
  CHECK(folder.read("model.json") != "old");
  CHECK(fs::status(folder / "model.json").permissions() == fs::perms::owner_all);
}

}  // namespace model_file_test
