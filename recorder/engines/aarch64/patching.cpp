#include "recorder/engines/patching.h"

namespace jitprobe::engines {

// Entries get breakpoints here.
Patched patch_entry(uint64_t /*address*/, uint32_t /*size*/, std::span<const uint8_t> /*sites*/) {
  return Patched::no;
}

}  // namespace jitprobe::engines
