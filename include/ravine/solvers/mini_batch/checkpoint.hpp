#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <istream>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>

namespace ravine {
namespace detail {

/// Copies state to bytes or back. A type takes part through one member that serves both ways:
/// `void visit(Archive& archive) { archive(first_, second_); }`.
class Archive {
 public:
  /// An archive that writes.
  Archive() = default;
  /// An archive that reads these bytes, which must outlive it.
  explicit Archive(std::string_view bytes) : unread_(bytes), reading_(true) {}

  template <Object... Fields>
  void operator()(Fields&... fields) {
    (transfer(fields), ...);
  }

  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

 private:
  template <Object Field>
  void transfer(Field& field) {
    if constexpr (std::is_arithmetic_v<Field>) {
      copy(&field, sizeof field);
    } else if constexpr (Dense<Field>) {
      const Index rows = count(field.rows());
      const Index columns = count(field.cols());
      field.resize(rows, columns);
      copy(field.data(), sizeof(typename Field::Scalar) * static_cast<std::size_t>(field.size()));
    } else if constexpr (requires { field.visit(*this); }) {
      field.visit(*this);
    } else {
      field.resize(static_cast<std::size_t>(count(std::ssize(field))));
      for (auto& item : field) {
        transfer(item);
      }
    }
  }

  Index count(Index present) {
    copy(&present, sizeof present);
    return present;
  }

  void copy(void* data, std::size_t size) {
    if (size == 0) {
      return;
    }
    if (reading_) {
      require(size <= unread_.size(), "the checkpoint is from another version of Ravine");
      unread_.remove_prefix(unread_.copy(static_cast<char*>(data), size));
    } else {
      bytes_.append(static_cast<const char*>(data), size);
    }
  }

  std::string bytes_;
  std::string_view unread_;
  bool reading_ = false;
};

}  // namespace detail

/// The whole state of a mini-batch solver between two steps, x included. A solver makes one with
/// `checkpoint()`, and goes on from it after `resume(checkpoint)`.
class Checkpoint {
 public:
  /// `run` names the method and each setting that a resumed run must share.
  Checkpoint(std::string run, std::string state) : run_(std::move(run)), state_(std::move(state)) {}

  [[nodiscard]] const std::string& run() const { return run_; }
  [[nodiscard]] const std::string& state() const { return state_; }

  /// Writes to a stream opened in binary mode. Throws `std::runtime_error` if that fails.
  void save(std::ostream& out) const {
    out << title << run_ << '\n'
        << std::to_string(state_.size()) << '\n'
        << std::to_string(checksum()) << '\n'
        << state_ << std::flush;
    if (!out) {
      throw std::runtime_error("ravine: cannot write the checkpoint; check the path and the disk");
    }
  }

  /// Reads what `save` wrote. Throws `std::invalid_argument` for anything else.
  static Checkpoint load(std::istream& in) {
    detail::require(in.good(), "cannot read the checkpoint; check that its file was opened");
    detail::require(read(in, title.size()) == title,
                    "the stream holds no checkpoint of this version; give it one from save()");
    std::string run;
    std::string size;
    std::string sum;
    std::getline(std::getline(std::getline(in, run), size), sum);
    Checkpoint loaded(std::move(run), read(in, std::strtoull(size.c_str(), nullptr, 10)));
    detail::require(std::to_string(loaded.checksum()) == sum,
                    "the checkpoint is truncated or damaged; write and read it in binary mode");
    return loaded;
  }

 private:
  static constexpr std::string_view title = "ravine checkpoint 2\n";

  /// Up to `size` bytes, in pieces, so that a damaged size cannot exhaust memory.
  static std::string read(std::istream& in, std::size_t size) {
    std::string bytes;
    while (in && bytes.size() < size) {
      const std::size_t done = bytes.size();
      bytes.resize(std::min(size, done + (1U << 20U)));
      in.read(bytes.data() + done, static_cast<std::streamsize>(bytes.size() - done));
      bytes.resize(done + static_cast<std::size_t>(in.gcount()));
    }
    return bytes;
  }

  /// 64-bit FNV-1a.
  [[nodiscard]] std::uint64_t checksum() const {
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const std::string* part : {&run_, &state_}) {
      for (const char byte : *part) {
        hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
      }
    }
    return hash;
  }

  std::string run_;
  std::string state_;
};

}  // namespace ravine
