// A process's view of a trace file: its descriptor and its mappings. Hit-safe.
#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe {

/// It has no constructor, as it lives in zeroed memory where unused parts cost nothing.
class FileMapping {
 public:
  /// Returns 0 or an errno value: EINVAL if the file is not a trace of this version and
  /// architecture. Until close(), a shared flock tells the recorder that it is mapped.
  int open(const char* absolute_path) noexcept;
  void close() noexcept;

  /// Maps the file of `former` anew, and leaves that one with zeros that nobody reads. Returns
  /// whether it could.
  bool take_over(FileMapping& former) noexcept;

  format::FileHeader& header() const noexcept {
    return *reinterpret_cast<format::FileHeader*>(windows_[0].load(std::memory_order_relaxed));
  }

  /// False once someone has emptied the file, or written another over it.
  bool is_intact() const noexcept { return header().run == run_; }

  /// The chunk's address is a multiple of its size. Returns null if it can't be mapped.
  format::ChunkHeader* chunk(uint64_t number) noexcept;

  /// Programs close descriptors that they don't know, and use their numbers again. This checks, and
  /// opens the file anew if need be. Returns an errno value negated on failure.
  int descriptor() noexcept;

  /// Locks a byte of the file for as long as this process lives. Returns whether it could.
  bool hold_byte(uint64_t offset) noexcept;

 private:
  static constexpr uint64_t kWindowSize = 8 << 20;
  static constexpr uint64_t kMaxWindows = 1 << 19;  // 4 TiB

  int open_descriptor() noexcept;
  std::byte* map_window(uint64_t index) noexcept;
  void for_each_window(void (*visit)(std::byte*)) noexcept;

  std::array<char, PATH_MAX> path_;
  uint64_t run_;
  std::atomic<int> fd_;
  std::atomic<uint64_t> mapped_windows_;
  std::array<std::atomic<std::byte*>, kMaxWindows> windows_;
};

}  // namespace jitprobe
