#pragma once

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include <ravine/sparse/block_batch.hpp>
#include <ravine/sparse/sparse_system.hpp>

namespace ravine {

/// A least-squares problem made of many small blocks of residuals, each a function of a few runs of
/// the parameters. The derivatives come from dual numbers, and the linear algebra is sparse.
///
///     ravine::ResidualBlocks problem(x.size());
///     // Two residuals, from the 9 parameters at x[i] and the 3 at x[j].
///     problem.add<2, 9, 3>([](const auto& camera, const auto& point, auto& r) { ... }, i, j);
///     lm.minimize(problem, x);
///
/// The problem owns its functions. It calls one from several threads only if its type has
/// `static constexpr bool thread_safe = true`.
template <Real Scalar = double>
class ResidualBlocks {
 public:
  explicit ResidualBlocks(Index parameter_count) : parameter_count_(parameter_count) {
    detail::require(parameter_count > 0 && parameter_count <= detail::largest_sparse_size,
                    "ResidualBlocks was given ", parameter_count,
                    " parameters; give the size of x, from 1 to ", detail::largest_sparse_size);
  }

  /// Adds `Rows` residuals. `function` receives one vector for each of `Sizes`, which begins in x
  /// at the matching one of `firsts`, and then r, filled with zeros. Runs may overlap.
  template <int Rows, int... Sizes, Object Function, std::integral... Firsts>
  void add(Function function, Firsts... firsts) {
    add<Rows, Sizes...>(std::move(function), NoLoss{}, firsts...);
  }

  /// The same with a loss, which acts on the length of the block's r.
  template <int Rows, int... Sizes, Object Function, Loss Kind, std::integral... Firsts>
  void add(Function function, Kind loss, Firsts... firsts) {
    constexpr bool shaped = Rows > 0 && sizeof...(Sizes) > 0 &&
                            sizeof...(Sizes) == sizeof...(Firsts) && ((Sizes > 0) && ...);
    static_assert(shaped,
                  "ravine: write add<residuals, size_1, ..., size_k>(function, first_1, ..., "
                  "first_k), with positive sizes and one index into x for each");
    if constexpr (shaped) {
      using Batch = detail::TypedBatch<Scalar, Function, Kind, Rows, Sizes...>;
      static_assert(detail::holds<detail::BlockFunction<Function, Scalar, Rows, Sizes...>>,
                    "ravine: a block needs a const function of (const auto& run_1, ..., "
                    "const auto& run_k, auto& r), with one run for each size");
      if constexpr (detail::BlockFunction<Function, Scalar, Rows, Sizes...>) {
        detail::validate_loss(loss);
        detail::require(residual_count() + Rows <= detail::largest_sparse_size,
                        "ResidualBlocks holds at most ", detail::largest_sparse_size, " residuals");
        (require_inside(firsts, Sizes), ...);
        batch<Batch>().blocks.push_back({std::move(function),
                                         loss,
                                         {static_cast<int>(firsts)...},
                                         pattern_.rows(),
                                         pattern_.entries()});
        (pattern_.push({static_cast<int>(firsts), Sizes}), ...);
        pattern_.close(Rows);
        has_loss_ = has_loss_ || !std::same_as<Kind, NoLoss>;
      }
    }
  }

  [[nodiscard]] Index parameter_count() const { return parameter_count_; }
  [[nodiscard]] Index residual_count() const { return pattern_.rows(); }
  [[nodiscard]] Index block_count() const { return pattern_.size(); }

  /// The residuals in the order in which they were added, before any loss.
  [[nodiscard]] Vector<Scalar> residuals(const Vector<Scalar>& x) const {
    detail::validate_sizes(*this, x.size());
    Vector<Scalar> r(residual_count());
    evaluate(x.data(), 1, {r.data()});
    return r;
  }

  template <Point X>
    requires std::same_as<typename X::Scalar, Scalar>
  auto linear_system(const X& /*x*/, const SystemSettings& settings) const {
    return detail::SparseSystem<X, Source>({*this, settings.context.threads}, settings);
  }

  template <Point X>
  detail::NoSystem<X> linear_system(const X& /*x*/, const SystemSettings& /*settings*/) const {
    static_assert(std::same_as<typename X::Scalar, Scalar>,
                  "ravine: x and the blocks differ in scalar; write ResidualBlocks<float>");
    return {};
  }

 private:
  struct Source {
    static constexpr bool loss_by_row = false;

    const ResidualBlocks& problem;
    int threads;

    [[nodiscard]] Index residual_count() const { return problem.residual_count(); }
    [[nodiscard]] const detail::BlockPattern& pattern() const { return problem.pattern_; }
    [[nodiscard]] bool has_loss() const { return problem.has_loss_; }

    template <Point X>
    Scalar cost(const X& x, Vector<Scalar>& r) const {
      return problem.evaluate(x.data(), threads, {r.data()});
    }

    template <Point X, std::invocable Room>
    Scalar linearize(const X& x, Vector<Scalar>& r, detail::LossCurvature* curvatures,
                     Room room) const {
      return problem.evaluate(x.data(), threads, {r.data(), curvatures, room()});
    }
  };

  template <Object Batch>
  static inline char tag = 0;  // Its address tells types apart without RTTI.

  template <Object Batch>
  Batch& batch() {
    for (const auto& [type, known] : batches_) {
      if (type == &tag<Batch>) {
        return static_cast<Batch&>(*known);
      }
    }
    return static_cast<Batch&>(
        *batches_.emplace_back(&tag<Batch>, std::make_unique<Batch>()).second);
  }

  Scalar evaluate(const Scalar* x, int threads, detail::BlockOutputs<Scalar> out) const {
    double cost = 0;
    for (const auto& entry : batches_) {
      cost += entry.second->evaluate(x, threads, out);
    }
    return static_cast<Scalar>(cost);
  }

  template <std::integral First>
  void require_inside(First first, int size) const {
    detail::require(
        std::cmp_greater_equal(+first, 0) && std::cmp_less_equal(+first, parameter_count_ - size),
        "residual block ", block_count(), " names ", size, " parameters from index ", +first,
        ", which is out of range: x has ", parameter_count_,
        " entries; give the index in x, from 0, at which each run begins");
  }

  Index parameter_count_;
  bool has_loss_ = false;
  detail::BlockPattern pattern_;
  std::vector<std::pair<const char*, std::unique_ptr<detail::BlockBatch<Scalar>>>> batches_;
};

}  // namespace ravine
