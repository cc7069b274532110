#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "examples/images/networks.hpp"

namespace images {

template <class Entry>
  requires std::is_arithmetic_v<Entry>
using ByRows = Eigen::Matrix<Entry, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Split {
  ByRows<float> inputs;
  std::vector<std::uint8_t> labels;

  /// `mean` and `deviation` are of pixels that run from 0 to 1.
  Split(LabelledImages read, float mean, float deviation) : labels(std::move(read.labels)) {
    const Index count = std::ssize(labels);
    const Eigen::Map<const ByRows<std::uint8_t>> bytes(read.pixels.data(), count,
                                                       std::ssize(read.pixels) / count);
    inputs = (bytes.cast<float>().array() - 255 * mean) * (1 / (255 * deviation));
  }
};

/// A data set, with the network that the paper trains on it.
struct DataSet {
  std::string name;
  ravine::Cnn<float> net;
  Split train;
  Split test;
};

/// Reads whichever of the two data sets the folder holds.
inline DataSet read_data_set(const std::filesystem::path& folder) {
  if (exists(folder / "data_batch_1.bin")) {
    std::vector<std::filesystem::path> batches;
    for (int batch = 1; batch <= 5; ++batch) {
      batches.push_back(folder / ("data_batch_" + std::to_string(batch) + ".bin"));
    }
    return {"cifar10", cifar_network(), Split(read_cifar(batches), 0.5F, 0.5F),
            Split(read_cifar({folder / "test_batch.bin"}), 0.5F, 0.5F)};
  }
  for (const std::string mark : {"-", "."}) {  // Some archivers restore the names with a dot.
    const auto split = [&](const std::string& part) {
      return Split(read_idx(folder / (part + "-images" + mark + "idx3-ubyte"),
                            folder / (part + "-labels" + mark + "idx1-ubyte")),
                   0.1307F, 0.3081F);
    };
    if (exists(folder / ("train-images" + mark + "idx3-ubyte"))) {
      return {"mnist", mnist_network(), split("train"), split("t10k")};
    }
  }
  throw std::runtime_error(folder.string() +
                           " holds neither CIFAR-10's data_batch_1.bin nor MNIST's "
                           "train-images-idx3-ubyte; unpack the data set's files into it");
}

}  // namespace images
