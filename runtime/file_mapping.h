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
  /// Returns 0 or an errno value. Until close(), a shared flock tells others that it is mapped.
  int open(const char* absolute_path) noexcept;
  void close() noexcept;

  format::FileHeader& header() const noexcept {
    return *reinterpret_cast<format::FileHeader*>(windows_[0].load(std::memory_order_relaxed));
  }

  /// The chunk's address is a multiple of its size. Returns null if it can't be mapped.
  format::ChunkHeader* chunk(uint64_t number) noexcept;

  /// Programs close descriptors that they don't know, and use their numbers again. This checks, and
  /// opens the file anew if need be. Returns an errno value negated on failure.
  int descriptor() noexcept;

 private:
  static constexpr uint64_t kWindowSize = 32 << 20;
  static constexpr uint64_t kMaxWindows = 1 << 17;  // 4 TiB

  int open_descriptor() noexcept;
  bool is_our_file(int fd) const noexcept;
  std::byte* map_window(uint64_t index) noexcept;

  std::array<char, PATH_MAX> path_;
  uint64_t device_;
  uint64_t inode_;
  std::atomic<int> fd_;
  std::atomic<uint64_t> mapped_windows_;
  std::array<std::atomic<std::byte*>, kMaxWindows> windows_;
};

}  // namespace jitprobe
