#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <ravine/nn/cnn/plan.hpp>

namespace ravine::detail {

/// A table in which each image is contiguous, as a shuffled batch of large rows needs.
/// It refers to a named row-major matrix of this scalar, and copies anything else.
template <Real Scalar>
class Images : public Samples<Scalar> {
 public:
  template <Dense Data>
  explicit Images(Data&& data) : Samples<Scalar>(by_rows(std::forward<Data>(data))) {}

 private:
  template <Dense Data>
  static Samples<Scalar> by_rows(Data&& data) {
    using Given = std::remove_cvref_t<Data>;
    if constexpr (std::is_lvalue_reference_v<Data> && Given::IsRowMajor &&
                  std::same_as<typename Given::Scalar, Scalar> &&
                  Eigen::internal::inner_stride_at_compile_time<Given>::ret == 1) {
      return Samples<Scalar>(data);
    } else {
      return Samples<Scalar>(data.transpose()).transposed();
    }
  }
};

/// One pack of images on its way through a `Cnn`, and back.
template <Real Scalar>
class CnnPass {
 public:
  /// The network's outputs, for at most `lanes` images: see `StageCall`. Dropout acts only if there
  /// is a seed for it.
  Panel<Scalar> forward(const CnnPlan<Scalar>& plan, const Scalar* weights,
                        const Samples<Scalar>& images, Rows rows, Index lanes,
                        std::optional<std::uint64_t> noise) {
    reshape(plan, lanes);
    call_ = {nullptr, nullptr, lanes, weights, rows, noise, &room_};
    images.gather(rows, call_.values(values_[0], images.columns()));
    for (std::size_t s = 0; s < plan.stages.size(); ++s) {
      std::visit([&](const auto& stage) { stage.forward(call_for(s)); }, plan.stages[s]);
    }
    return call_.values(values_.back(), plan.shapes.back().size());
  }

  /// The gradient summed over the images, once the outputs have been replaced with the derivatives
  /// by them.
  void backward(const CnnPlan<Scalar>& plan, Update update, Scalar* gradient) {
    call_.gradient = gradient;
    call_.update = update;
    call_.scratch = &scratch_;
    for (Index s = std::ssize(plan.stages) - 1; s >= plan.first_weighted; --s) {
      call_.propagate = s > plan.first_weighted;
      std::visit([&](const auto& stage) { stage.backward(call_for(s)); }, plan.stages[s]);
    }
  }

 private:
  void reshape(const CnnPlan<Scalar>& plan, Index lanes) {
    const Index pack = widest_lanes<Scalar>();
    Index count = 0;
    for (const ImageShape& shape : plan.shapes) {
      count += shape.size() * lanes + pack;
    }
    Scalar* next = buffer_.shape(count, 1).data;
    values_.clear();
    for (const ImageShape& shape : plan.shapes) {
      values_.push_back(next);
      next = std::fill_n(next + shape.size() * lanes, pack, Scalar{1});
    }
  }

  const StageCall<Scalar>& call_for(std::size_t stage) {
    call_.in = values_[stage];
    call_.out = values_[stage + 1];
    return call_;
  }

  PanelBuffer<Scalar> buffer_;
  std::vector<Scalar*> values_;  // Each stage's input, and last the network's output.
  StageCall<Scalar> call_{};
  PanelBuffer<Scalar> room_;
  TransposedFactor<Scalar> scratch_;
};

}  // namespace ravine::detail
