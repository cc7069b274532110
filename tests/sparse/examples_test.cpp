#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <tuple>

#include <ravine/solvers/levenberg_marquardt.hpp>

#include "examples/sparse/relative_pose.hpp"
#include "examples/sparse/reprojection.hpp"
#include "tests/support/test.hpp"

namespace examples_test {

struct TemporaryFile {
  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               ("ravine-sparse-" + std::to_string(std::random_device()()));

  explicit TemporaryFile(const std::string& text) { std::ofstream(path, std::ios::binary) << text; }
  ~TemporaryFile() { std::filesystem::remove(path); }
};

template <std::invocable<std::filesystem::path> Read>
void check_refused(Read read, const std::string& text, const std::string& cause) {
  const TemporaryFile file(text);
  const std::string message = support::message_of<std::runtime_error>([&] { read(file.path); });
  INFO(message);
  CHECK(message.find(file.path.string()) != std::string::npos);
  CHECK(message.find(cause) != std::string::npos);
}

const std::string bal = "1 1 1\n0 0 1.5 -2\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n";
const std::string vertices = "VERTEX_SE2 7 0 0 0\nVERTEX_SE2 3 1 2 3\n";
const std::string g2o = vertices + "EDGE_SE2 7 3 1 0 0.5 4 2 0 10 0 16\n";

TEST_CASE("A BAL file reads the same however it was saved") {
  const std::string saved =
      "\xEF\xBB\xBFMy scene\r\n\r\n1,1,1\r\n0\t0\t+1.5\t-2E0 # seen\r\n1 2 3 4 5 6 7 8 9\r10;11;12";
  for (const std::string& text : {bal, saved}) {
    const example::Bundle bundle = example::read_bundle(TemporaryFile(text).path);
    CHECK(bundle.parameters == Eigen::VectorXd::LinSpaced(12, 1, 12));
    REQUIRE(bundle.observations.size() == 1);
    CHECK(bundle.observations[0].u == 1.5);
    CHECK(bundle.observations[0].v == -2);
  }
}

TEST_CASE("A g2o file reads the same however it was saved") {
  const std::string saved =
      "My lab\r\nvertex_se2,7,0,0,0\r\n\r\nVertex_SE2\t3 1 2 3 \r\nedge_se2 7 3 1 0 .5 4 2 0 10 0 "
      "16";
  for (const std::string& text : {g2o, saved}) {
    const example::PoseGraph graph = example::read_pose_graph(TemporaryFile(text).path);
    CHECK(graph.poses == Eigen::VectorXd{{0, 0, 0, 1, 2, 3}});
    REQUIRE(graph.edges.size() == 1);
    CHECK(graph.edges[0].to == 1);
    CHECK(graph.edges[0].whitening == Eigen::Matrix3d{{2, 1, 0}, {0, 3, 0}, {0, 0, 4}});
  }
  const auto bounds = example::anchors(example::read_pose_graph(TemporaryFile(g2o + "FIX 3").path));
  CHECK((bounds.lower.array() == bounds.upper.array()).tail(3).all());
  CHECK(bounds.upper[0] == ravine::infinity<double>);
}

TEST_CASE("A truncated, foreign or faulty file gets an error that names it and the cause") {
  // A cut within the very last number leaves a whole file.
  for (std::size_t size = 0; size < bal.size() - 3; ++size) {
    check_refused(example::read_bundle, bal.substr(0, size), size == 15 ? "\"-\"" : "truncated");
  }
  for (std::size_t size = 0; size < g2o.size() - 3; ++size) {
    check_refused(example::read_pose_graph, g2o.substr(0, size), "as a 2-D pose graph");
  }
  check_refused(example::read_bundle, g2o,
                "as a BAL problem: line 2: expected the number of cameras");
  check_refused(example::read_bundle, std::string("BZh9\0\1", 6), "not plain text");
  check_refused(example::read_bundle, "9 99999999 99999999\n", "truncated");
  check_refused(example::read_bundle, "1 1 1\n0 1 2 3\n", "line 2: an observation's point is 1");
  check_refused(example::read_bundle, "1 1 1\n0 0 2,5 3,5\n", "goes on with \"3\"");
  check_refused(example::read_bundle, "1 1 1\n0 0 nan 3\n", "found \"nan\"");
  check_refused(example::read_bundle, bal + "13\n", "more numbers");
  check_refused(example::read_pose_graph, bal, "line 2: expected VERTEX_SE2");
  check_refused(example::read_pose_graph, vertices, "no edge for vertex 3");
  check_refused(example::read_pose_graph, "VERTEX_SE3:QUAT 0", "found \"VERTEX_SE3:QUAT\"");
  check_refused(example::read_pose_graph, vertices + vertices, "vertex 7 is given twice");
  check_refused(example::read_pose_graph, vertices + "EDGE_SE2 7 4", "vertex 4 has no VERTEX_SE2");
  check_refused(example::read_pose_graph, vertices + "EDGE_SE2 7 3 0 0 0 1 2 0 1 0 1", "definite");
  CHECK(support::message_of<std::runtime_error>([] { example::read_bundle("no/such/file"); }) ==
        "cannot open no/such/file");
}

// The costs below are those of Ceres 2.1 on its default tolerances.

TEST_CASE("Bundle adjustment comes within 0.1% of Ceres's cost", "[data][large]") {
  const auto folder = support::data_dir();
  if (!folder) {
    return;
  }
  for (const auto& [name, initial, final] :
       {std::tuple{"problem-21-11315-pre.txt", 4.413239e6, 3.037865e4},
        std::tuple{"problem-39-18060-pre.txt", 8.408809e6, 6.043894e4}}) {
    example::Bundle bundle = example::read_bundle(*folder / "bal" / name);
    const auto result = ravine::LevenbergMarquardt({.max_iterations = 8})
                            .minimize(example::bundle_problem(bundle), bundle.parameters);
    CHECK(result.initial_cost == Approx(initial).epsilon(1e-6));
    CHECK(result.cost == Approx(final).epsilon(1e-3));
    CHECK(result.method == "Schur complement");
  }
}

TEST_CASE("Pose graphs converge to no more than Ceres's cost", "[data][large]") {
  const auto folder = support::data_dir();
  if (!folder) {
    return;
  }
  for (const auto& [name, initial, final] : {std::tuple{"intel.g2o", 275.8679, 22.502364},
                                             std::tuple{"MIT.g2o", 2.207091e9, 385.33206}}) {
    const example::PoseGraph graph = example::read_pose_graph(*folder / "bal" / name);
    Eigen::VectorXd x = graph.poses;
    const auto result = ravine::LevenbergMarquardt{}.minimize(example::pose_problem(graph), x,
                                                              example::anchors(graph));
    CHECK(result.initial_cost == Approx(initial).epsilon(1e-6));
    CHECK(result.converged());
    CHECK(result.cost <= final);
    CHECK(x.head(3) == graph.poses.head(3));
  }
}

}  // namespace examples_test
