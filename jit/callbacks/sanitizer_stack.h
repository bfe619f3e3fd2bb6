#pragma once

#include <cstddef>

namespace jitprobe {

/// While one lives, AddressSanitizer, if the program has it, knows that the thread is on a lane's
/// stack. Otherwise an exception in a callback would make it warn, and then report false errors.
class SanitizerStack {
 public:
  explicit SanitizerStack(const std::byte* stack_top) {
    if (start_switch != nullptr) enter(stack_top);
  }
  ~SanitizerStack() {
    if (start_switch != nullptr) announce();
  }
  SanitizerStack(const SanitizerStack&) = delete;
  SanitizerStack& operator=(const SanitizerStack&) = delete;

 private:
  static void (*const start_switch)(void**, const void*, size_t);

  void enter(const std::byte* stack_top);
  /// Announces the stack of the members below, and leaves the former one in them.
  void announce();

  const void* bottom_ = nullptr;
  size_t size_ = 0;
};

}  // namespace jitprobe
