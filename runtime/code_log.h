// How a process names its generated code for `record --sample` and `--at`. All processes append to
// one file for each, which the recorder holds in memory and frees as it reads.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/format.h"

namespace jitprobe::code_log {

/// "INODE PATH". The path lies in the recorder's /proc, and may be another's once that has gone.
inline constexpr const char* kForSamples = "JITPROBE_CODE_LOG";
inline constexpr const char* kForPlaces = "JITPROBE_PLACES_LOG";
inline constexpr uint32_t kMaxName = 4096;

/// Its name follows.
struct Entry {
  uint64_t monotonic_ns = 0;
  uint64_t address = 0;
  uint64_t moved_from = 0;  ///< if not 0, it keeps the name that it had there
  uint32_t size = 0;        ///< 0 if the code at this address is gone
  uint32_t pid = 0;
  uint32_t name_size = 0;
  format::CodeKind kind = format::CodeKind::generated;
  uint8_t is_patched = 0;  ///< its entry has its probes, and needs no breakpoint
  std::array<uint8_t, 2> reserved{};
};

bool is_wanted();

/// Fills in the time, the pid and the name's size.
void append(std::string& entries, Entry entry, std::string_view name = {});
/// Safe in any thread, and leaves errno as it is. What can't be written leaves code without a name.
void write(std::string_view entries);

inline void add(const Entry& entry, std::string_view name = {}) {
  std::string bytes;
  append(bytes, entry, name);
  write(bytes);
}

}  // namespace jitprobe::code_log
