// Puts probes at the entry of a JavaScript function that V8 has just compiled. Each architecture's
// folder has its own way.
#pragma once

#include <cstdint>
#include <span>

namespace jitprobe::engines {

enum class Patched : uint8_t {
  yes,
  no,
  has_no_entry,  ///< the code takes over a running loop, and is never called
};

/// `sites` is their machine code. The function must not have run, and must never move. One thread
/// calls this at a time.
Patched patch_entry(uint64_t address, uint32_t size, std::span<const uint8_t> sites);

}  // namespace jitprobe::engines
