#pragma once

#include <cstddef>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ravine::detail {

/// Asks for huge pages for a block that is large and yet untouched. They take a fraction of the
/// time to touch for the first time, and spare every later pass its misses in the TLB.
inline void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{1} << 21U;
  if (bytes >= 2 * page && std::align(page, page, start, bytes) != nullptr) {
    madvise(start, bytes / page * page, MADV_HUGEPAGE);  // Advice only, so a refusal is harmless.
  }
#endif
}

}  // namespace ravine::detail
