#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include <ravine/core/context.hpp>
#include <ravine/mpi/group.hpp>

namespace ravine::detail {

enum class Purpose {
  count = 1,
  vote,
  cost,
  gradient,
  batch,
  loss,
  equations,
  triangle,
  cross_gradient
};

template <Object Entry>
std::int64_t fingerprint(const Entry* entries, Index count) {
  const std::string_view bytes(reinterpret_cast<const char*>(entries), sizeof(Entry) * count);
  return static_cast<std::int64_t>(std::hash<std::string_view>{}(bytes) >> 2U);
}

/// Does this rank's `work` at x, and then meets the others, so that all go on or all throw.
template <Point X, std::invocable Work>
void work_and_meet(mpi::Group& group, Purpose purpose, const X& x, Work work,
                   std::int64_t more_input = 0) {
  try {
    work();
  } catch (...) {
    group.abandon();
    throw;
  }
  group.meet({static_cast<int>(purpose), x.size(), fingerprint(x.data(), x.size()) ^ more_input});
}

/// The sums over the ranks of `count` numbers that `fill(numbers)` sets; they arrive as zeros.
/// The result is valid until the next call.
template <Point X, Object Fill, Real Scalar = typename X::Scalar>
const Vector<Scalar>& sum_over_ranks(mpi::Group& group, Purpose purpose, const X& x, Index count,
                                     const Context& context, Fill fill,
                                     std::int64_t more_input = 0) {
  struct Messages {
    std::array<Vector<Scalar>, static_cast<int>(Purpose::cross_gradient) + 1> by_purpose;
  };
  Vector<Scalar>& numbers = context.workspace.get<Messages>().by_purpose[static_cast<int>(purpose)];
  work_and_meet(group, purpose, x, [&] { fill(numbers.setZero(count)); }, more_input);
  group.sum(std::span(numbers.data(), numbers.size()));
  return numbers;
}

}  // namespace ravine::detail
