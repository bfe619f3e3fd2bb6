// Reading and writing the program's code without changing its protection, which other threads rely
// on, and without a fault if it has been freed.
#pragma once

#include <cstdint>
#include <span>

#include "jit/descriptor.h"

namespace jitprobe {

class CodeAccess {
 public:
  CodeAccess();

  /// False without /proc, or once the process may not be dumped.
  bool is_usable() const { return memory_.is_open(); }

  bool holds(uintptr_t address, std::span<const uint8_t> bytes) const;

  /// Returns false, with nothing written, if the system allows no way.
  bool write(uintptr_t address, std::span<const uint8_t> bytes) const;

 private:
  Descriptor memory_;
};

/// Copies to writable memory. An aligned 4-byte instruction takes one store, so no thread runs
/// half.
void store_code(void* to, std::span<const uint8_t> bytes);

/// Whether a forked process sees writes to this address. True if that can't be found out.
bool is_shared_memory(uintptr_t address);

}  // namespace jitprobe
