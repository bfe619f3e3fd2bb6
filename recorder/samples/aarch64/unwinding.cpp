// Here compilers keep frame pointers unless they are told not to.
#include "recorder/samples/unwinding.h"

namespace jitprobe::sampling {

const uint64_t kRegisterMask = 0xffff'ffff;
const bool kUsesStackCopy = false;

void unwind(const ThreadState& state, symbols::AddressSpace& space, Stack& stack) {
  follow_chain(state, 0, space, stack);
}

}  // namespace jitprobe::sampling
