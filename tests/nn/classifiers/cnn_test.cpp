#include <ravine/nn/cnn.hpp>

#include <numeric>

#include <ravine/nn/classification.hpp>

#include "examples/images/networks.hpp"
#include "tests/nn/classifiers/gradient_check.hpp"
#include "tests/nn/register_width.hpp"

namespace cnn_test {

using namespace ravine::layers;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using ravine::Cnn;
using ravine::ImageShape;
using ravine::Index;

/// One image through the layers, straight from their definitions.
struct Reference {
  ImageShape shape;
  VectorXd values;
  const double* weights;

  [[nodiscard]] double at(Index c, Index y, Index x) const {
    const bool inside = y >= 0 && y < shape.height && x >= 0 && x < shape.width;
    return inside ? values[(c * shape.height + y) * shape.width + x] : 0;
  }

  void fill(ImageShape out, const std::function<double(Index, Index, Index)>& value) {
    VectorXd next(out.size());
    for (Index i = 0; i < out.size(); ++i) {
      next[i] = value(i / out.area(), i % out.area() / out.width, i % out.width);
    }
    shape = out;
    values = next;
  }

  void operator()(const Convolution& layer) {
    const Index k = layer.kernel;
    const Index taps = shape.channels * k * k;
    const auto side = [&](Index n) { return (n + 2 * layer.padding - k) / layer.stride + 1; };
    fill({layer.channels, side(shape.height), side(shape.width)}, [&](Index c, Index y, Index x) {
      double sum = weights[taps * layer.channels + c];
      for (Index t = 0; t < taps; ++t) {
        sum += weights[t * layer.channels + c] * at(t / (k * k),
                                                    y * layer.stride + t / k % k - layer.padding,
                                                    x * layer.stride + t % k - layer.padding);
      }
      return sum;
    });
    weights += (taps + 1) * layer.channels;
  }

  void operator()(const MaxPool& layer) {
    const Index k = layer.size;
    fill({shape.channels, shape.height / k, shape.width / k}, [&](Index c, Index y, Index x) {
      double top = at(c, y * k, x * k);
      for (Index t = 0; t < k * k; ++t) {
        top = std::max(top, at(c, y * k + t / k, x * k + t % k));
      }
      return top;
    });
  }

  void operator()(const Linear& layer) {
    shape = {shape.size(), 1, 1};
    (*this)(Convolution{layer.outputs, 1});
  }

  void operator()(const Relu& /*layer*/) { values = values.cwiseMax(0); }
  void operator()(const Dropout& /*layer*/) {}
};

constexpr ImageShape image{2, 7, 9};

/// Each kind of layer stands behind weights, so that its backward pass matters.
const std::vector<std::vector<Layer>> networks = {
    {Linear{7}, Linear{3}},
    {Convolution{7, 3}, Convolution{2, 2}},
    {Convolution{1, 1}, Convolution{13, 3, 2, 1}, Linear{3}},
    {Convolution{3, 2}, MaxPool{2}, Linear{3}},
    {Convolution{3, 3}, Relu{}, MaxPool{3}, Linear{3}},
    {Linear{9}, Relu{}, Dropout{0.3}, Linear{3}},
    {MaxPool{1}, Convolution{4, 3, 1, 2}, Dropout{0.5, true}, MaxPool{2}, Relu{}, Linear{3},
     Relu{}},
    // Wide enough for Winograd's method, whose tiles overhang the odd sides.
    {Convolution{16, 3, 2, 2}, Convolution{17, 3, 1, 1}, MaxPool{5}},
};

TEST_CASE("a Cnn computes what its layers define") {
  const std::size_t which = GENERATE(range<std::size_t>(0, networks.size()));
  CAPTURE(which);
  const support::RegisterWidth width(GENERATE(0, 1, 2));
  const Cnn<double> net(image, networks[which]);
  const VectorXd w = net.initial_weights(which);
  const MatrixXd inputs = ravine::Random(3).normal(19, image.size());
  MatrixXd expected(inputs.rows(), net.output_count());
  for (Index row = 0; row < inputs.rows(); ++row) {
    Reference reference{image, inputs.row(row).transpose(), w.data()};
    for (const Layer& layer : networks[which]) {
      std::visit(reference, layer);
    }
    REQUIRE(reference.weights == w.data() + w.size());
    expected.row(row) = reference.values;
  }
  const Cnn<float> in_float(image, networks[which]);
  for (const Index rows : {19, 2, 1}) {  // A few images take a path of their own.
    const MatrixXd some = inputs.topRows(rows);
    CHECK(support::relative_error(net.predict(w, some), expected.topRows(rows)) < 1e-14);
    CHECK(support::relative_error(in_float.predict(w.cast<float>(), some), expected.topRows(rows)) <
          1e-5);
  }
}

TEST_CASE("the gradient of every layer matches finite differences") {
  const std::size_t which = GENERATE(range<std::size_t>(0, networks.size()));
  CAPTURE(which);
  const support::RegisterWidth width(static_cast<int>(which));
  const Cnn<double> net(image, networks[which]);
  const auto problem = ravine::classification(net, ravine::Random(5).normal(11, image.size()),
                                              support::cycling_labels(11, 3));
  CHECK(support::batch_gradient_error(problem, {3, 1, 4, 1, 5, 9, 2, 6, 10},
                                      net.initial_weights(which)) < 1e-6);
}

TEST_CASE("the gradient over long runs of packs is the sum of its parts, at every register width") {
  const MatrixXd inputs = ravine::Random(5).normal(102, image.size());
  const auto gradient = [&](Index first, int count) {
    const Cnn<double> net(image, networks.back());
    VectorXd g;
    ravine::classification(net, inputs.middleRows(first, count), support::cycling_labels(count, 3))(
        net.initial_weights(), g);
    return g;
  };
  const VectorXd expected = gradient(0, 51) + gradient(51, 51);
  for (const int choice : {0, 1, 2}) {
    const support::RegisterWidth width(choice);
    CHECK(support::relative_error(gradient(0, 102), expected) < 1e-13);
  }
}

TEST_CASE("equal values in a pool pass the gradient on once") {
  const Cnn<double> net(image, {Convolution{2, 2}, MaxPool{2}, Linear{3}});
  const auto problem =
      ravine::classification(net, MatrixXd::Ones(2, image.size()), support::cycling_labels(2, 3));
  CHECK(support::batch_gradient_error(problem, {0, 1}, net.initial_weights()) < 1e-6);
}

TEST_CASE("dropout keeps the mean, and its mask follows the seed and the row") {
  // The gradient by the first class's weights is minus half the masked inputs.
  const bool whole_channels = GENERATE(false, true);
  const ImageShape shape{2000, 1, 2};
  const Cnn<double> net(shape, {Dropout{0.2, whole_channels}, Linear{2}});
  const auto problem =
      ravine::classification(net, MatrixXd::Ones(2, shape.size()), std::vector{0, 0});
  const auto mask = [&](const std::vector<Index>& rows, std::uint64_t seed) -> VectorXd {
    ravine::Workspace workspace;
    VectorXd g;
    problem.batch(rows, VectorXd::Zero(net.parameter_count()), g, {workspace, 1, seed});
    return -2 * g(Eigen::seqN(0, shape.size(), 2));
  };
  const VectorXd first = mask({0}, 1);
  CHECK((first.array() == 0 || (first.array() - 1.25).abs() < 1e-14).all());
  CHECK(first.mean() == Approx(1).margin(0.04));
  CHECK((first(Eigen::seqN(0, 2000, 2)) == first(Eigen::seqN(1, 2000, 2))) == whole_channels);
  CHECK(first != mask({0}, 2));
  CHECK(first != mask({1}, 1));
  CHECK(support::relative_error(mask({1, 0}, 1), (first + mask({1}, 1)) / 2) < 1e-14);
}

TEST_CASE("a Cnn's gradient has the same bits on any number of threads and in any layout") {
  const Cnn<float> net = images::mnist_network();
  const Eigen::MatrixXf inputs = ravine::Random(1).normal<float>(37, net.input_count());
  const Eigen::Matrix<float, -1, -1, Eigen::RowMajor> by_rows = inputs;
  std::vector<Index> rows(37);
  std::iota(rows.begin(), rows.end(), 0);
  const auto gradient = [&](const auto& data, int threads) {
    ravine::Workspace workspace;
    Eigen::VectorXf g;
    ravine::classification(net, data, support::cycling_labels(37, 10))
        .batch(rows, net.initial_weights(), g, {workspace, threads, 7});
    return g;
  };
  const Eigen::VectorXf alone = gradient(inputs, 1);
  CHECK(alone == gradient(inputs, 2));
  CHECK(alone == gradient(by_rows, 5));
}

TEST_CASE("a NaN in an image reaches that image's outputs only") {
  const Cnn<double> net(image, networks[4]);
  MatrixXd inputs = MatrixXd::Ones(3, image.size());
  inputs(1, 0) = NAN;
  const MatrixXd outputs = net.predict(net.initial_weights(), inputs);
  CHECK(outputs.row(1).array().isNaN().all());
  CHECK(outputs.row(0) == outputs.row(2));
  CHECK(net.predict(net.initial_weights(), inputs.row(1)).array().isNaN().all());
}

TEST_CASE("the paper's networks have the paper's numbers of weights") {
  CHECK(images::cifar_network().parameter_count() == 62'006);
  CHECK(images::mnist_network().parameter_count() == 21'840);
}

TEST_CASE("an impossible Cnn is refused with the layer at fault") {
  CHECK_REFUSED("layer 1 (from 0) has a window of 6",
                Cnn<double>(image, {Convolution{2, 3}, MaxPool{6}}));
  CHECK_REFUSED("channels, kernel and stride", Cnn<double>(image, {Convolution{}}));
  CHECK_REFUSED("padding 3", Cnn<double>(image, {Convolution{1, 3, 1, 3}}));
  CHECK_REFUSED("probability 1", Cnn<double>(image, {Dropout{1}, Linear{2}}));
  CHECK_REFUSED("no weights", Cnn<double>(image, {Relu{}}));
  CHECK_REFUSED("image shape", Cnn<double>({0, 2, 2}, {Linear{2}}));
  CHECK_REFUSED("more than", Cnn<double>(image, {Linear{Index{1} << 40}}));
  const Cnn<double> net(image, {Linear{2}});
  CHECK_REFUSED("2 x 7 x 9", net.predict(net.initial_weights(), MatrixXd::Zero(1, 5)));
  CHECK_REFUSED("initial_weights", net.predict(VectorXd::Zero(3), MatrixXd::Zero(1, 126)));
}

}  // namespace cnn_test
