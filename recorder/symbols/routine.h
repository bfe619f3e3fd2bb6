// A piece of code as the recorder knows it, and the word that it has come or gone.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "recorder/blocks/samples.h"

namespace jitprobe::symbols {

class ElfFile;
class Jitdump;

struct Routine {
  blocks::StoredSymbol symbol;  ///< its id is 0 until it is in the trace
  uint32_t size = 0;
  bool is_unnamed = false;  ///< nobody has told of it, so its name is made up

  // Its bytes are in one of these files, or else only in its process.
  ElfFile* elf = nullptr;
  std::shared_ptr<const Jitdump> dump;
  uint64_t bytes_at = 0;  ///< in the jitdump
  uint64_t lines_at = 0;

  std::optional<std::string> head;  ///< its first bytes, once a stack was walked through it
  std::string seen;                 ///< of unnamed code: the bytes that tell that it is still there
  uint64_t seen_at = 0;             ///< when those were last compared, or when it was announced

  /// The rounds of naming in which its name and its bytes were last written.
  uint32_t named_in = 0;
  uint32_t copied_in = 0;
};

struct Announcement {
  uint64_t monotonic_ns = 0;
  uint32_t pid = 0;
  uint64_t moved_from = 0;  ///< if not 0, it keeps the name that it had there
  Routine routine;          ///< without a size, the code at its address is gone
  bool is_patched = false;  ///< see code_log::Entry
};

/// No engine makes a larger piece, and offsets have 32 bits.
inline constexpr uint64_t kMaxRoutineSize = uint64_t{1} << 30;

constexpr bool is_possible_range(uint64_t address, uint64_t size) {
  return size <= kMaxRoutineSize && address <= UINT64_MAX - kMaxRoutineSize;
}

}  // namespace jitprobe::symbols
