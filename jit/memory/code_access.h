// Reading and writing the program's code without changing its protection, which other threads rely
// on, and without a fault if it has been freed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/descriptor.h"

namespace jitprobe {

class CodeAccess {
 public:
  bool read(uintptr_t address, std::span<uint8_t> bytes);

  /// Whether a write would be this process's alone, and could be taken back at any time.
  static bool may_borrow(uintptr_t address);

  /// `bytes` are one, or an aligned word, so no thread sees half of them. Returns false, with
  /// nothing written, if the system allows no way.
  bool write(uintptr_t address, std::span<const uint8_t> bytes);
  /// The same, but as a last resort it makes the page writable for a moment.
  bool write_back(uintptr_t address, std::span<const uint8_t> bytes);

  /// Has every thread fetch what was written anew, as Intel and Arm ask for code that another core
  /// has changed. Where the kernel refuses, a core follows at its next interrupt.
  void serialize_threads() const;

 private:
  const Descriptor& memory();
  void note_write(uintptr_t address, size_t size);

  std::optional<Descriptor> memory_;
  bool has_written_ = false;
};

}  // namespace jitprobe
