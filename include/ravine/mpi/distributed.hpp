#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <ravine/mpi/collective_step.hpp>
#include <ravine/mpi/summed_source.hpp>
#include <ravine/problem/as_objective.hpp>
#include <ravine/solvers/mini_batch/batch_oracle.hpp>

namespace ravine {
namespace detail {

template <Object Problem>
Problem* if_present(Problem& problem) {
  return &problem;
}

template <Object Problem>
Problem* if_present(std::optional<Problem>& problem) {
  return problem ? &*problem : nullptr;
}

template <Object Problem>
const Problem* if_present(const std::optional<Problem>& problem) {
  return problem ? &*problem : nullptr;
}

}  // namespace detail

namespace mpi {

/// The sum of the problems that the ranks of a group hold. See `distributed`.
/// It offers each solver what the shards do, and every call on it is collective.
template <Object Held>
class Distributed {
  using Shard = std::remove_pointer_t<decltype(detail::if_present(std::declval<Held&>()))>;
  using Bare = std::remove_const_t<Shard>;
  using Batch = std::span<const Index>;

 public:
  static constexpr bool uniform_scale = UniformScale<Bare>;

  Distributed(Group& group, Held&& shard) : group_(&group), holder_{std::forward<Held>(shard)} {
    double residuals = 0;  // Exact up to 2^53.
    std::vector<double> samples(group.size());
    if constexpr (CountsResiduals<Bare>) {
      residuals = present() ? static_cast<double>(present()->residual_count()) : 0;
    }
    if constexpr (CountsSamples<Bare>) {
      samples[group.rank()] = present() ? static_cast<double>(present()->sample_count()) : 0;
    }
    mine_.count = static_cast<Index>(samples[group.rank()]);
    empty_ = (CountsResiduals<Bare> || CountsSamples<Bare>) && residuals == 0 && mine_.count == 0;
    group.meet({static_cast<int>(detail::Purpose::count)});
    group.sum(std::span(&residuals, 1));
    group.sum(std::span(samples));
    residuals_ = static_cast<Index>(residuals);
    for (int rank = 0; rank < group.size(); ++rank) {
      mine_.first = rank == group.rank() ? samples_ : mine_.first;
      samples_ += static_cast<Index>(samples[rank]);
    }
  }

  [[nodiscard]] Index residual_count() const
    requires CountsResiduals<Bare>
  {
    return residuals_;
  }
  [[nodiscard]] Index sample_count() const
    requires CountsSamples<Bare>
  {
    return samples_;
  }

  /// Makes the ranks agree on every stop.
  [[nodiscard]] bool any(bool flag) const {
    return group_->meet({static_cast<int>(detail::Purpose::vote)}, flag);
  }

  /// A solver calls this as an exception leaves it.
  void abandon() const { group_->abandon(); }

  // For Levenberg-Marquardt.

  template <Point X>
    requires detail::HasGramSystem<Bare, X>
  auto linear_system(const X& /*x*/, const SystemSettings& settings,
                     BoundsView<typename X::Scalar> bounds = {}) const {
    using Source = detail::SummedSource<X, Bare>;
    return detail::GramSystem<X, Source>(Source(*group_, local(), residuals_, bounds, settings),
                                         settings);
  }

  // For LBFGS and BFGS.

  template <Point X>
    requires SmoothProblem<Shard, X>
  typename X::Scalar operator()(const X& x, X& g, const Context& context) const {
    return objective(x, g, context, {});
  }

  template <Point X>
    requires MayBeDifferenced<Shard, X>
  typename X::Scalar operator()(const X& x, X& g, const Context& context,
                                BoundsView<typename X::Scalar> bounds) const {
    return objective(x, g, context, bounds);
  }

  // For the mini-batch solvers. The rows are numbered through the ranks in order.

  template <Point X>
    requires MiniBatchProblem<Bare, X>
  typename X::Scalar batch(Batch rows, const X& x, X& g, const Context& context) const {
    return mean_over(detail::Purpose::batch, rows, x, &g, context, [&](Batch own) {
      if constexpr (BatchTakesContext<Bare, X>) {
        return local()->batch(own, x, g, context);
      } else {
        return local()->batch(own, x, g);
      }
    });
  }

  template <Point X>
    requires GivesBatchLoss<Bare, X>
  typename X::Scalar loss(Batch rows, const X& x, const Context& context) const {
    return mean_over<X>(detail::Purpose::loss, rows, x, nullptr, context,
                        [&](Batch own) { return local()->loss(own, x, context); });
  }

 private:
  [[nodiscard]] Shard* present() const { return detail::if_present(holder_.shard); }

  /// Null on a rank without rows.
  [[nodiscard]] Shard* local() const { return empty_ ? nullptr : present(); }

  /// Sums `weight` times the value of `evaluate()`, and times the gradient that it leaves in g, if
  /// any.
  template <Point X, std::invocable Evaluate, Real Scalar = typename X::Scalar>
  Scalar sum(detail::Purpose purpose, const X& x, X* g, const Context& context, double weight,
             Evaluate evaluate, std::int64_t more_input = 0) const {
    const Index entries = g != nullptr ? x.size() : 0;
    const auto fill = [&](Vector<Scalar>& numbers) {
      if (local() != nullptr && weight > 0) {
        numbers[entries] = static_cast<Scalar>(evaluate());
        if (g != nullptr) {
          detail::require_unresized(*g, entries, 1, "the gradient");
          std::copy_n(g->data(), entries, numbers.data());
        }
        numbers *= static_cast<Scalar>(weight);
      }
    };
    const Vector<Scalar>& sums =
        detail::sum_over_ranks(*group_, purpose, x, entries + 1, context, fill, more_input);
    if (g != nullptr) {
      std::copy_n(sums.data(), entries, g->data());
    }
    return sums[entries];
  }

  template <Point X>
  typename X::Scalar objective(const X& x, X& g, const Context& context,
                               BoundsView<typename X::Scalar> bounds) const {
    return sum(detail::Purpose::gradient, x, &g, context, 1, [&] {
      if constexpr (CountsResiduals<Bare>) {
        detail::validate_sizes(*local(), x.size());
      }
      return detail::cost_and_gradient(*local(), x, g, context, bounds);
    });
  }

  /// The mean over a batch, from `evaluate(own)`, which gives that over this rank's rows of it.
  template <Point X, std::invocable<Batch> Evaluate>
  typename X::Scalar mean_over(detail::Purpose purpose, Batch rows, const X& x, X* g,
                               const Context& context, Evaluate evaluate) const {
    struct Own : std::vector<Index> {};
    Own& own = context.workspace.get<Own>();
    own.resize(rows.size());
    std::size_t count = 0;
    for (const Index row : rows) {  // Without a branch, which shuffled rows would mispredict.
      own[count] = row - mine_.first;
      count += static_cast<std::size_t>(own[count]) < static_cast<std::size_t>(mine_.count);
    }
    own.resize(count);
    const double share = static_cast<double>(own.size()) / static_cast<double>(rows.size());
    return sum(
        purpose, x, g, context, share, [&] { return evaluate(own); },
        detail::fingerprint(rows.data(), std::ssize(rows)));
  }

  struct Holder {
    Held shard;
  };

  Group* group_;
  mutable Holder holder_;  // An objective may keep state.
  Rows mine_;              // Of the samples.
  Index residuals_ = 0;
  Index samples_ = 0;
  bool empty_ = false;
};

/// The problem whose cost is the sum of every rank's `shard`, for any of the solvers. All ranks
/// call this together, and then `minimize`, from the same x and with the same options.
///
/// A rank without rows passes a shard of none, or an empty `std::optional` in place of one. The
/// result refers to the group and to a named shard, and owns a temporary one.
template <Object Held>
Distributed<Held> distributed(Group& group, Held&& shard) {
  return {group, std::forward<Held>(shard)};
}

}  // namespace mpi
}  // namespace ravine
