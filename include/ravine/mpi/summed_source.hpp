#pragma once

#include <optional>
#include <span>
#include <type_traits>

#include <ravine/core/triangle.hpp>
#include <ravine/mpi/collective_step.hpp>
#include <ravine/step/gram_source.hpp>
#include <ravine/step/gram_system.hpp>

namespace ravine::detail {

/// Presents the shards of all ranks to a `GramSystem` as one problem. `Source` is a parameter,
/// since Clang 22 took constraints on `decltype(Local::source)` to be alike for all shards.
template <Point X, HasGramSystem<X> Shard,
          Object Source = std::remove_cvref_t<GramSourceOf<X, Shard>>>
class SummedSource {
  using Scalar = typename X::Scalar;
  static constexpr int size = X::RowsAtCompileTime;

  struct Local {
    GramSourceOf<X, Shard> source;
  };

 public:
  static constexpr bool single_products = OffersSingleProducts<Source>;
  static constexpr bool cheap_derivatives = CheapDerivatives<Source>;

  /// `shard` is null on a rank without rows.
  SummedSource(mpi::Group& group, const Shard* shard, Index residuals, BoundsView<Scalar> bounds,
               const SystemSettings& settings)
      : group_(group), residuals_(residuals) {
    if (shard != nullptr) {
      validate_sizes(*shard, settings.parameters);
      local_.emplace(Local{gram_source<X>(*shard, bounds, settings)});
    }
  }

  [[nodiscard]] Index residual_count() const { return residuals_; }

  Scalar cost(const X& x, const Context& context) const {
    return sum_over_ranks(group_, Purpose::cost, x, 1, context, [&](Vector<Scalar>& numbers) {
      numbers[0] = local_ ? local_->source.cost(x, context) : 0;
    })[0];
  }

  /// Sends the cost, the gradient and the lower triangle of the matrix.
  void normal_equations(const X& x, Products products, const Context& context,
                        NormalEquations<Scalar, size>& out) const {
    const Index n = x.size();
    const auto start = [n](Index column) { return 1 + n + column * (2 * n + 1 - column) / 2; };
    const Vector<Scalar>& sums = sum_over_ranks(
        group_, Purpose::equations, x, start(n), context, [&](Vector<Scalar>& numbers) {
          if (!local_) {
            return;
          }
          local_->source.normal_equations(x, products, context, out);
          require_unresized(out.matrix, n, n, "the normal matrix");
          require_unresized(out.gradient, n, 1, "the gradient");
          numbers[0] = out.cost;
          std::copy_n(out.gradient.data(), n, &numbers[1]);
          for (Index j = 0; j < n; ++j) {
            std::copy_n(&out.matrix(j, j), n - j, &numbers[start(j)]);
          }
        });
    out.set_zero(n);
    out.cost = sums[0];
    std::copy_n(&sums[1], n, out.gradient.data());
    for (Index j = 0; j < n; ++j) {
      std::copy_n(&sums[start(j)], n - j, &out.matrix(j, j));
    }
  }

  /// One rank's triangle stands for all its rows, so triangles fold into each other as rows do.
  void factor_rows(const X& x, const Context& context, Matrix<Scalar, size, size>& triangle) const
    requires FactorsRows<Source, X>
  {
    Matrix<Scalar, size, size> incoming;
    work_and_meet(group_, Purpose::triangle, x, [&] {
      incoming.resize(x.size(), x.size());
      if (local_) {
        local_->source.factor_rows(x, context, triangle);
      }
    });
    group_.fold(std::span<Scalar>(triangle.data(), triangle.size()),
                std::span<Scalar>(incoming.data(), incoming.size()),
                [&] { absorb_rows(incoming, triangle); });
  }

  void cross_gradient(const X& x, const X& trial, const Context& context, X& out) const
    requires CrossesGradients<Source, X>
  {
    const Vector<Scalar>& sums = sum_over_ranks(
        group_, Purpose::cross_gradient, trial, x.size(), context, [&](Vector<Scalar>& numbers) {
          if (local_) {
            local_->source.cross_gradient(x, trial, context, out);
            std::copy_n(out.data(), x.size(), numbers.data());
          }
        });
    std::copy_n(sums.data(), x.size(), out.data());
  }

 private:
  mpi::Group& group_;
  Index residuals_;
  std::optional<Local> local_;
};

}  // namespace ravine::detail
