#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <ravine/io/json_field.hpp>
#include <ravine/train/model_parts.hpp>

// Version 1 of the model format, which docs/model-format.md defines. Every release must read it, so
// no name here may change, and none may depend on the order of an enum.

namespace ravine::detail {

inline constexpr std::string_view model_format = "ravine-model";
inline constexpr Index model_version = 1;

template <class T>
concept Enum = std::is_enum_v<T>;

template <Enum Value, std::size_t Size>
using EnumNames = std::array<std::pair<Value, std::string_view>, Size>;

inline constexpr EnumNames<Activation, 5> activation_names{{{Activation::tanh, "tanh"},
                                                            {Activation::sigmoid, "sigmoid"},
                                                            {Activation::relu, "relu"},
                                                            {Activation::softplus, "softplus"},
                                                            {Activation::linear, "linear"}}};

inline constexpr EnumNames<ModelTask, 2> task_names{
    {{ModelTask::regression, "regression"}, {ModelTask::classification, "classification"}}};

template <Enum Value, std::size_t Size>
std::string_view name_of(Value value, const EnumNames<Value, Size>& names) {
  for (const auto& [known, name] : names) {
    if (known == value) {
      return name;
    }
  }
  refuse("the model holds an activation or a task that its file cannot");
}

template <Enum Value, std::size_t Size>
Value named(const JsonField& field, const EnumNames<Value, Size>& names, std::string_view kind) {
  const std::string wanted = field.text();
  for (const auto& [value, name] : names) {
    if (name == wanted) {
      return value;
    }
  }
  refuse("this release knows no ", kind, ' ', text_to_json(wanted.substr(0, 40)));
}

inline nlohmann::ordered_json variable_to_json(const Variable& variable) {
  nlohmann::ordered_json json{{"name", text_to_json(variable.name)}};
  if (variable.category) {
    json["category"] = text_to_json(*variable.category);
  }
  if (!variable.unit.empty()) {
    json["unit"] = text_to_json(variable.unit);
  }
  if (variable.column > 0) {
    json["column"] = variable.column;
  }
  if (std::isfinite(variable.low)) {
    json["low"] = variable.low;
  }
  if (std::isfinite(variable.high)) {
    json["high"] = variable.high;
  }
  return json;
}

inline std::vector<Variable> variables_from_json(const std::vector<JsonField>& fields) {
  std::vector<Variable> variables;
  for (const JsonField& json : fields) {
    Variable& variable = variables.emplace_back(Variable{json["name"].text()});
    if (json.has("category")) {
      variable.category = json["category"].text();
    }
    variable.unit = json.has("unit") ? json["unit"].text() : "";
    variable.column = json.has("column") ? json["column"].count() : 0;
    variable.low = json.has("low") ? json["low"].number<double>() : variable.low;
    variable.high = json.has("high") ? json["high"].number<double>() : variable.high;
  }
  return variables;
}

/// All but the weights.
template <Real Scalar>
nlohmann::ordered_json parts_to_json(const ModelParts<Scalar>& parts) {
  nlohmann::ordered_json json{{"format", model_format},
                              {"version", model_version},
                              {"task", name_of(parts.task, task_names)}};
  for (Index j = 0; j < parts.net.input_count(); ++j) {
    auto& input = json["inputs"][j] = variable_to_json(parts.inputs[j]);
    input["mean"] = parts.input_scaling.mean[j];
    input["scale"] = parts.input_scaling.scale[j];
  }
  for (Index k = 0; k < parts.net.output_count(); ++k) {
    auto& output = json["outputs"][k] = variable_to_json(parts.outputs[k]);
    if (parts.task == ModelTask::regression) {
      output["mean"] = parts.output_scaling.mean[k];
      output["scale"] = parts.output_scaling.scale[k];
      output["noise"] = parts.noise[k];
    } else {
      output["class"] = parts.classes[k];
    }
  }
  json["table"] = {{"columns", parts.table_columns}, {"missing", nlohmann::ordered_json::array()}};
  for (const std::string& code : parts.missing_codes) {
    json["table"]["missing"].push_back(text_to_json(code));
  }
  for (const DenseLayer& layer : parts.net.layers()) {
    json["layers"].push_back(
        {{"units", layer.outputs}, {"activation", name_of(layer.activation, activation_names)}});
  }
  return json;
}

/// One field of each of the objects.
template <Real Scalar>
Vector<Scalar> gather_numbers(const std::vector<JsonField>& objects, const std::string& key) {
  Vector<Scalar> values(objects.size());
  std::transform(objects.begin(), objects.end(), values.begin(),
                 [&](const JsonField& object) { return object[key].number<Scalar>(); });
  return values;
}

/// Allocates only for what the document holds, never for a size that it merely states.
template <Real Scalar>
ModelParts<Scalar> parts_from_json(const JsonField& json) {
  require(json.has("format") && json["format"].text() == model_format, "it is no Ravine model");
  const Index version = json["version"].count();
  require(version >= 1 && version <= model_version, "it has format version ", version,
          ", and this release reads version ", model_version, "; use a newer Ravine");
  const std::vector<JsonField> inputs = json["inputs"].items();
  const std::vector<JsonField> outputs = json["outputs"].items();
  std::vector<Index> widths{std::ssize(inputs)};
  std::vector<Activation> activations;
  for (const JsonField& layer : json["layers"].items()) {
    widths.push_back(layer["units"].count());
    activations.push_back(named(layer["activation"], activation_names, "activation"));
  }
  ModelParts<Scalar> parts{Mlp<Scalar>(widths, activations),
                           named(json["task"], task_names, "task")};
  for (const JsonField& weights : json["weights"].items()) {
    parts.members.push_back(weights.numbers<Scalar>());
  }
  parts.inputs = variables_from_json(inputs);
  parts.outputs = variables_from_json(outputs);
  parts.input_scaling = {gather_numbers<Scalar>(inputs, "mean"),
                         gather_numbers<Scalar>(inputs, "scale")};
  if (parts.task == ModelTask::regression) {
    parts.output_scaling = {gather_numbers<Scalar>(outputs, "mean"),
                            gather_numbers<Scalar>(outputs, "scale")};
    parts.noise = gather_numbers<Scalar>(outputs, "noise");
  } else {
    parts.classes = gather_numbers<Scalar>(outputs, "class");
  }
  if (json.has("table")) {
    parts.table_columns = json["table"]["columns"].count();
    for (const JsonField& code : json["table"]["missing"].items()) {
      parts.missing_codes.push_back(code.text());
    }
  }
  return parts;
}

}  // namespace ravine::detail
