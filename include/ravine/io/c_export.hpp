#pragma once

#include <algorithm>
#include <filesystem>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include <ravine/io/c_syntax.hpp>
#include <ravine/io/replace_file.hpp>
#include <ravine/train/model.hpp>

namespace ravine {
namespace detail {

/// Writes a model as C. In the pieces of code below, `@` stands for the model's name, `^` for that
/// in capitals, `$` for the scalar, and `~` for the suffix of its functions in <math.h>.
template <Real Scalar>
class CWriter {
 public:
  CWriter(const ModelParts<Scalar>& parts, std::string_view name) : parts_(parts), name_(name) {
    require(!name.empty() && is_c_letter(name[0]) &&
                std::all_of(name.begin(), name.end(), is_c_name_part),
            "the name ", c_string(name), " is no C identifier; use a letter, then letters, digits ",
            "and underscores");
  }

  std::string write() && {
    const bool regression = parts_.task == ModelTask::regression;
    code(regression ? regression_summary : classifier_summary);
    code("#ifndef ^_RAVINE_H\n#define ^_RAVINE_H\n\n#include <math.h>\n\n");
    code("#define ^_INPUTS ", parts_.net.input_count(), "\n#define ^_OUTPUTS ",
         parts_.net.output_count(), "\n#define ^_NETWORKS ", parts_.members.size(), "\n\n");
    names("input", parts_.inputs);
    names("output", parts_.outputs);
    array("input_mean", parts_.input_scaling.mean);
    array("input_scale", parts_.input_scaling.scale);
    if (regression) {
      array("output_mean", parts_.output_scaling.mean);
      array("output_scale", parts_.output_scaling.scale);
      array("noise", parts_.noise);
    } else {
      array("classes", parts_.classes);
    }
    code("static const $ @_weights[^_NETWORKS][", parts_.net.parameter_count(), "] = {");
    for (const Vector<Scalar>& weights : parts_.members) {
      text_ += c_numbers(weights) + ", ";
    }
    code("};\n", layer_function);
    network();
    code(regression ? regression_functions : classifier_functions, "\n#endif\n");
    return std::move(text_);
  }

 private:
  static constexpr std::string_view regression_summary =
      R"(/* A neural network from Ravine, in C99. It uses no heap, and only <math.h>.
 *
 *   @_predict(input, output)                         in the units of the training data
 *   @_predict_with_errors(input, output, deviation)  95% within 1.96 deviations
 *   @_input_name(i), @_output_name(k)
 *
 * An input named "column=label" is 1 for that label and 0 for the others.
 * For a missing input i, pass @_input_mean[i].
 */
)";

  static constexpr std::string_view classifier_summary =
      R"(/* A neural network from Ravine, in C99. It uses no heap, and only <math.h>.
 *
 *   k = @_classify(input, probability)  the likeliest class, from 0
 *   value = @_predict(input)            that class as it was numbered in training
 *   @_input_name(i), @_output_name(k)
 *
 * An input named "column=label" is 1 for that label and 0 for the others.
 * For a missing input i, pass @_input_mean[i].
 */
)";

  static constexpr std::string_view layer_function = R"(
/* w holds the inputs x outputs matrix row by row, then the biases. */
static inline void @_layer(const $ *w, long inputs, long outputs, const $ *in, $ *out) {
  long i, j;
  for (j = 0; j < outputs; ++j) out[j] = w[inputs * outputs + j];
  for (i = 0; i < inputs; ++i)
    for (j = 0; j < outputs; ++j) out[j] += in[i] * w[i * outputs + j];
}
)";

  static constexpr std::string_view regression_functions = R"(
static inline void @_predict_with_errors(const $ *input, $ *output, $ *deviation) {
  $ one[^_OUTPUTS], mean[^_OUTPUTS] = {0}, squares[^_OUTPUTS] = {0};
  long n, k;
  for (n = 0; n < ^_NETWORKS; ++n) {
    @_network(@_weights[n], input, one);
    for (k = 0; k < ^_OUTPUTS; ++k) {
      const $ change = one[k] - mean[k];
      mean[k] += change / ($)(n + 1);
      squares[k] += change * (one[k] - mean[k]);
    }
  }
  for (k = 0; k < ^_OUTPUTS; ++k) {
    output[k] = mean[k] * @_output_scale[k] + @_output_mean[k];
    if (deviation) deviation[k] = hypot~(@_noise[k], sqrt~(squares[k] / ^_NETWORKS) * @_output_scale[k]);
  }
}

static inline void @_predict(const $ *input, $ *output) {
  @_predict_with_errors(input, output, 0);
}
)";

  static constexpr std::string_view classifier_functions = R"(
static inline long @_classify(const $ *input, $ *probability) {
  $ score[^_OUTPUTS], mean[^_OUTPUTS] = {0};
  long n, k, best = 0;
  for (n = 0; n < ^_NETWORKS; ++n) {
    $ top, sum = 0;
    @_network(@_weights[n], input, score);
    for (top = score[0], k = 1; k < ^_OUTPUTS; ++k) top = score[k] > top ? score[k] : top;
    for (k = 0; k < ^_OUTPUTS; ++k) sum += score[k] = exp~(score[k] - top);
    for (k = 0; k < ^_OUTPUTS; ++k) mean[k] += score[k] / sum / ^_NETWORKS;
  }
  for (k = 0; k < ^_OUTPUTS; ++k) {
    probability[k] = mean[k];
    best = mean[k] > mean[best] ? k : best;
  }
  return best;
}

static inline $ @_predict(const $ *input) {
  $ probability[^_OUTPUTS];
  const long best = @_classify(input, probability);
  return isnan(probability[best]) ? probability[best] : @_classes[best];
}
)";

  /// The activation as an expression in z.
  static std::string_view formula(Activation activation) {
    switch (activation) {
      case Activation::tanh:
        // C libraries have a far faster exp than tanh, but near 0 the difference would cancel.
        return "fabs~(z) < 0.0625~ ? tanh~(z) : 1 - 2 / (exp~(2 * z) + 1)";
      case Activation::sigmoid:
        return "1 / (1 + exp~(-z))";
      case Activation::relu:
        return "z < 0 ? 0 : z";
      case Activation::softplus:
        return "(z < 0 ? 0 : z) + log1p~(exp~(-fabs~(z)))";
      case Activation::linear:
        break;
    }
    return "z";
  }

  void network() {
    const auto& layers = parts_.net.layers();
    code("\nstatic inline void @_network(const $ *w, const $ *input, $ *a", layers.size(), ") {\n");
    for (std::size_t l = 0; l < layers.size(); ++l) {
      code("  $ a", l, '[', layers[l].inputs, "];\n");
    }
    code("  long i;\n  for (i = 0; i < ^_INPUTS; ++i) ",
         "a0[i] = (input[i] - @_input_mean[i]) / @_input_scale[i];\n");
    for (std::size_t l = 0; l < layers.size(); ++l) {
      const DenseLayer& layer = layers[l];
      code("  @_layer(w + ", layer.offset, ", ", layer.inputs, ", ", layer.outputs, ", a", l, ", a",
           l + 1, ");\n");
      if (layer.activation != Activation::linear) {
        code("  for (i = 0; i < ", layer.outputs, "; ++i) {\n    const $ z = a", l + 1,
             "[i];\n    a", l + 1, "[i] = ", formula(layer.activation), ";\n  }\n");
      }
    }
    code("}\n");
  }

  /// Users' text goes into string literals only, and never through `code`.
  void names(std::string_view kind, const std::vector<Variable>& variables) {
    code("static inline const char *@_", kind, "_name(long i) {\n",
         "  static const char *const names[] = {\n");
    for (const Variable& variable : variables) {
      const std::string column = variable.name.empty() && variable.column > 0
                                     ? "column " + std::to_string(variable.column)
                                     : variable.name;
      text_ +=
          "    " + c_string(variable.category ? column + '=' + *variable.category : column) + ",\n";
    }
    code("  };\n  return names[i];\n}\n\n");
  }

  void array(std::string_view what, const Vector<Scalar>& values) {
    code("static const $ @_", what, "[] = ", c_numbers(values), ";\n");
  }

  template <Printable... Pieces>
  void code(const Pieces&... pieces) {
    constexpr bool single = std::same_as<Scalar, float>;
    std::ostringstream joined;
    joined.imbue(std::locale::classic());  // The program's locale might group digits.
    (joined << ... << pieces);
    for (const char c : joined.str()) {
      if (c == '@' || c == '^') {
        for (const char letter : name_) {
          text_ += c == '^' ? std::toupper(letter, std::locale::classic()) : letter;
        }
      } else if (c == '$') {
        text_ += single ? "float" : "double";
      } else if (c != '~' || single) {
        text_ += c == '~' ? 'f' : c;
      }
    }
  }

  const ModelParts<Scalar>& parts_;
  std::string_view name_;
  std::string text_;
};

}  // namespace detail

/// The model as one C99 header, scaling included. All its identifiers begin with `name`.
template <Real Scalar>
[[nodiscard]] std::string model_to_c(const Model<Scalar>& model, std::string_view name = "model") {
  return detail::CWriter<Scalar>(model.parts(), name).write();
}

/// Throws `std::runtime_error` on failure, and then leaves any old file whole.
template <Real Scalar>
void export_c(const Model<Scalar>& model, const std::filesystem::path& path,
              std::string_view name = "model") {
  detail::replace_file(path, model_to_c(model, name));
}

}  // namespace ravine
