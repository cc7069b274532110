#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <ravine/io/model_json.hpp>
#include <ravine/io/replace_file.hpp>
#include <ravine/io/weights_json.hpp>
#include <ravine/train/model.hpp>

// Model files. This header needs nlohmann/json, so ravine.hpp leaves it out.

namespace ravine {
namespace detail {

inline void require_model_bytes(std::uintmax_t bytes) {
  constexpr std::uintmax_t most = 256'000'000;  // About ten million weights.
  require(bytes <= most, "it is larger than the ", most / 1'000'000, " MB that a model may take");
}

/// A bracket costs the parser far more memory than the byte that it takes, so both are limited.
inline void require_model_size(std::string_view text) {
  constexpr Index most = 1'000'000;
  require_model_bytes(text.size());
  Index count = 0;
  for (const char bracket : {'[', '{'}) {
    for (auto at = text.find(bracket); at < text.size(); at = text.find(bracket, at + 1)) {
      require(++count <= most, "it has more than ", most, " arrays and objects");
    }
  }
}

/// Calls `step`, and reports its refusal as the fault of a file, not of the program.
template <std::invocable Step>
auto blaming(const std::string& context, Step step) {
  const auto fault = [&](std::string_view message, std::string_view prefix_end) {
    message.remove_prefix(message.find(prefix_end) + prefix_end.size());
    return std::runtime_error(join("ravine: ", context, ": ", message));
  };
  try {
    return step();
  } catch (const std::invalid_argument& error) {
    throw fault(error.what(), ": ");
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw fault(join("] it is damaged, or no JSON: ", message.substr(message.find(']') + 2, 200)),
                "] ");
  }
}

template <Real Scalar>
Model<Scalar> parse_model(std::string_view text) {
  require_model_size(text);
  const std::size_t key = text.find(weights_key);
  std::vector<Vector<Scalar>> members;
  if (key < text.size()) {
    members = WeightsReader<Scalar>(text.substr(key + weights_key.size())).read();
  }
  const auto json = members.empty()
                        ? nlohmann::json::parse(text)
                        : nlohmann::json::parse(join(text.substr(0, key), weights_key, "[]}"));
  ModelParts<Scalar> parts = parts_from_json<Scalar>({json, ""});
  if (!members.empty()) {
    parts.members = std::move(members);
  }
  return Model<Scalar>(std::move(parts));
}

}  // namespace detail

/// The text of the model's file. Every number reads back exactly.
template <Real Scalar>
[[nodiscard]] std::string model_to_json(const Model<Scalar>& model) {
  std::string text = detail::parts_to_json(model.parts()).dump(1);
  detail::append_weights(model.parts().members, text);
  detail::blaming("cannot save the model", [&] { detail::require_model_size(text); });
  return text;
}

/// Throws `std::runtime_error` if the text is damaged, too large, or from a newer format.
template <Real Scalar = double>
[[nodiscard]] Model<Scalar> model_from_json(std::string_view text) {
  return detail::blaming("cannot read the model",
                         [&] { return detail::parse_model<Scalar>(text); });
}

/// Throws `std::runtime_error` on failure, and then leaves any old file whole.
template <Real Scalar>
void save_model(const Model<Scalar>& model, const std::filesystem::path& path) {
  detail::replace_file(path, model_to_json(model));
}

/// Throws `std::runtime_error` if the file is unreadable, damaged, too large, or from a newer
/// format.
template <Real Scalar = double>
[[nodiscard]] Model<Scalar> load_model(const std::filesystem::path& path) {
  return detail::blaming("cannot load " + path.string(), [&] {
    std::error_code no_size;
    const std::uintmax_t size = std::filesystem::file_size(path, no_size);
    detail::require_model_bytes(no_size ? 0 : size);
    std::ifstream file(path, std::ios::binary);
    std::string text;
    text.reserve(no_size ? 0 : size);
    std::string block(1U << 16U, '\0');
    while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
      text.append(block, 0, file.gcount());
      detail::require_model_bytes(text.size());  // A pipe has no size to check beforehand.
    }
    detail::require(file.eof(), std::generic_category().message(errno));
    return detail::parse_model<Scalar>(text);
  });
}

}  // namespace ravine
