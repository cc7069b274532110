#pragma once

#include <algorithm>

#include <ravine/core/dispatch.hpp>

namespace support {

/// While it lives, a build that picks its kernels at run time keeps to the registers that `choice`
/// selects, so that a run of seeds tests every width that the processor has.
class RegisterWidth {
 public:
#if RAVINE_DISPATCH
  explicit RegisterWidth(int choice) {
    ravine::detail::register_bytes() = std::min(widest_, 64 >> choice % 3);
  }
  RegisterWidth(const RegisterWidth&) = delete;
  RegisterWidth& operator=(const RegisterWidth&) = delete;
  ~RegisterWidth() { ravine::detail::register_bytes() = widest_; }

 private:
  int widest_ = ravine::detail::register_bytes();
#else
  explicit RegisterWidth(int /*choice*/) {}
#endif
};

}  // namespace support
