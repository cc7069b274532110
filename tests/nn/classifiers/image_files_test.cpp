#include "examples/images/image_files.hpp"

#include <random>

#include "tests/support/test.hpp"

namespace image_files_test {

namespace fs = std::filesystem;

/// A folder of files that lasts for one test.
struct Folder {
  fs::path root = fs::temp_directory_path() / ("ravine-" + std::to_string(std::random_device{}()));

  Folder() { fs::create_directory(root); }
  ~Folder() { fs::remove_all(root); }

  [[nodiscard]] fs::path file(const std::string& name, const std::string& bytes) const {
    std::ofstream(root / name, std::ios::binary) << bytes;
    return root / name;
  }
};

std::string header(std::initializer_list<unsigned> words) {
  std::string bytes;
  for (const unsigned word : words) {
    bytes += {0, 0, static_cast<char>(word / 256), static_cast<char>(word % 256)};
  }
  return bytes;
}

void check_complaint(const std::string& text, const std::function<void()>& read) {
  const std::string message = support::message_of<std::runtime_error>(read);
  INFO(message);
  CHECK(message.find(text) != std::string::npos);
}

TEST_CASE("IDX files are read, and a truncated or foreign one is named") {
  const Folder folder;
  const std::string pixels = header({0x803, 2, 28, 28}) + std::string(2 * 784 - 1, 1) + '\xff';
  const fs::path images = folder.file("images", pixels);
  const fs::path labels = folder.file("labels", header({0x801, 2}) + "\x09\x04");
  const images::LabelledImages read = images::read_idx(images, labels);
  CHECK(read.labels == std::vector<std::uint8_t>{9, 4});
  CHECK(read.pixels.size() == 2 * 784);
  CHECK(read.pixels.back() == 255);

  const auto with_images = [&](const std::string& bytes) {
    return [&, bytes] { images::read_idx(folder.file("bad", bytes), labels); };
  };
  check_complaint("bad is truncated", with_images(pixels.substr(0, 900)));
  check_complaint("bad is truncated", with_images(""));
  check_complaint("bad is compressed", with_images("\x1f\x8b\x08" + pixels));
  check_complaint("labels is not an IDX file of images", [&] { images::read_idx(labels, images); });
  check_complaint("few has 1 labels",
                  [&] { images::read_idx(images, folder.file("few", header({0x801, 1}) + '\1')); });
  check_complaint("none cannot be read", [&] { images::read_idx(images, folder.root / "none"); });
}

TEST_CASE("CIFAR-10 batches are read, and a truncated or foreign one is named") {
  const Folder folder;
  const std::string record = '\7' + std::string(3072, 'a');
  const fs::path good = folder.file("good", record + record);
  const images::LabelledImages read = images::read_cifar({good, good}, 2);
  CHECK(read.labels == std::vector<std::uint8_t>(4, 7));
  CHECK(read.pixels == std::vector<std::uint8_t>(4 * 3072, 'a'));
  check_complaint("cut is truncated",
                  [&] { images::read_cifar({good, folder.file("cut", record)}, 2); });
  check_complaint("text is not of this data set",
                  [&] { images::read_cifar({folder.file("text", std::string(3073, 'x'))}, 1); });
}

}  // namespace image_files_test
