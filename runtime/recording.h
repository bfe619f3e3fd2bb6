// A process's part in one trace: it hands out the file's chunks. Hit-safe.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/counters.h"
#include "runtime/file_mapping.h"
#include "runtime/format.h"

namespace jitprobe {

/// The id of the next definition. It goes on counting across forks and recordings.
extern std::atomic<uint32_t> next_definition_id;

class Recording {
 public:
  /// Returns null and sets `error` to an errno value on failure: EINVAL if the file is not a trace
  /// of this version and architecture.
  static Recording* open(const char* absolute_path, const format::TaskName& process_name,
                         int& error) noexcept;
  /// Frees it. Nothing may use it or its chunks any more.
  void close() noexcept;

  format::FileHeader& header() const noexcept { return file_.header(); }

  /// Returns an empty chunk at the end of the file, or null if the file can't grow.
  format::ChunkHeader* claim(format::ChunkKind kind, uint32_t first_counter = 0) noexcept;

  /// Gives up a chunk of events or switches for an empty one, or for null if there is none.
  format::ChunkHeader* exchange(format::ChunkHeader& full) noexcept;

  /// Maps a new chunk of counters at `address`: the one with this index in a region. Returns false
  /// if the file has no room. Callers take turns.
  bool map_counters(std::byte* address, uint32_t index) noexcept;
  /// A counter's total in this process so far.
  uint64_t counted(uint32_t counter) const noexcept;

  /// Joins the trace, if this process has not yet. The child of a fork joins anew, and inherits the
  /// definitions whose ids were given out until then.
  format::ProcessIdentity identity() noexcept;

  /// Makes the child of a fork join anew, where the kernel has not.
  void wipe() noexcept;

  void count_dropped_event() const noexcept;

  /// Where the process's stream of definitions goes on. Its writer has to hold a lock.
  struct DefinitionStream {
    format::ChunkHeader* chunk;
    bool broken;
  };
  DefinitionStream& definition_stream() noexcept { return local_->definitions; }

 private:
  struct ForkLocal {
    std::atomic<uint64_t> process_and_parent;
    std::atomic<uint32_t> first_id;
    std::atomic<uint32_t> pid;
    DefinitionStream definitions;
    /// For each index, a list that is linked through `fill`.
    std::array<std::atomic<format::ChunkHeader*>, kMaxCounters / kCounterStride> counters;
  };

  bool back_with_disk(uint64_t chunk_count) noexcept;
  void stop_growing(int error) noexcept;
  uint64_t ticks_for_new_chunk() const noexcept;

  format::TaskName process_name_;
  ForkLocal* local_;
  std::atomic<uint32_t> latest_process_;
  std::atomic<bool> stopped_growing_;
  FileMapping file_;
};

}  // namespace jitprobe
