#include "jit/sanitizer_stack.h"

#include <csignal>
#include <cstdint>

#include "runtime/hit_safe.h"
#include "runtime/lanes.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void**, const void*,
                                                                              size_t);
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(void*, const void**,
                                                                               size_t*);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace jitprobe {

void (*const SanitizerStack::start_switch)(void**, const void*,
                                           size_t) = __sanitizer_start_switch_fiber;

void SanitizerStack::enter(const std::byte* stack_top) {
  bottom_ = stack_top - kCallbackStackSize;
  size_ = kCallbackStackSize;
  announce();
}

// The sanitizer ends the program if a signal handler starts a switch during another.
void SanitizerStack::announce() {
  const uint64_t all = ~uint64_t{0};
  uint64_t blocked = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &blocked, sizeof all);
  void* fake_stack = nullptr;
  start_switch(&fake_stack, bottom_, size_);
  __sanitizer_finish_switch_fiber(fake_stack, &bottom_, &size_);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof blocked);
}

}  // namespace jitprobe
