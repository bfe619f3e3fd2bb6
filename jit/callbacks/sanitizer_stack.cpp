#include "jit/callbacks/sanitizer_stack.h"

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
  const SignalsBlocked blocked;
  void* fake_stack = nullptr;
  start_switch(&fake_stack, bottom_, size_);
  __sanitizer_finish_switch_fiber(fake_stack, &bottom_, &size_);
}

}  // namespace jitprobe
