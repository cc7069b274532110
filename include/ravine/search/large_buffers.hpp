#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include <ravine/core/huge_pages.hpp>
#include <ravine/core/panel.hpp>

namespace ravine::detail {

template <Real Scalar>
void resize_large(Vector<Scalar>& vector, Index size) {
  vector.resize(size);
  ask_for_huge_pages(vector.data(), sizeof(Scalar) * static_cast<std::size_t>(size));
}

/// Starts at a cache line, which Eigen's own storage does only in a build for AVX-512.
template <Object T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <Object Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* const start = ::operator new(count * sizeof(T), std::align_val_t{line_bytes});
    ask_for_huge_pages(start, count * sizeof(T));
    return static_cast<T*>(start);
  }

  void deallocate(T* start, std::size_t /*count*/) {
    ::operator delete(start, std::align_val_t{line_bytes});
  }

  /// Leaves a new entry unset, and so its page untouched.
  void construct(T* place) { ::new (place) T; }

  bool operator==(const LineAllocator&) const = default;
};

template <Real Scalar>
using LineBuffer = std::vector<Scalar, LineAllocator<Scalar>>;

}  // namespace ravine::detail
