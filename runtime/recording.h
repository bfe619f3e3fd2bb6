// A process's part in one trace: it hands out chunks. Hit-safe.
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
  /// Returns null and sets `error` to an errno value on failure.
  static Recording* open(const char* absolute_path, const format::TaskName& process_name,
                         uint64_t pid_namespace, int& error) noexcept;
  /// Frees it. Nothing may use it or its chunks any more.
  void close() noexcept;

  /// For the child of a fork that has interrupted a probe, which will go on with its parent's
  /// chunk. Cuts this one off from the trace, and returns the one to use instead, or null.
  Recording* replace() noexcept;

  format::FileHeader& header() const noexcept { return file_.header(); }
  format::Clock clock() const noexcept { return clock_; }
  bool is_ring() const noexcept { return is_ring_; }

  /// Returns an empty chunk, and so gives up the lane's former one, `full`. Returns null if there
  /// is none now. While there is a recorder, it makes no system call but to map a larger pool.
  format::ChunkHeader* take(format::ChunkKind kind, uint32_t lane, format::ChunkHeader* full,
                            uint32_t first_counter = 0) noexcept;
  /// Whether it is of no use to wait for one.
  bool is_exhausted() const noexcept;
  /// Returns when there may be one, or after a few milliseconds.
  void wait_for_chunk() noexcept;
  /// Both in turn, for outside of a hit. Returns null only if it is exhausted.
  format::ChunkHeader* await(format::ChunkKind kind, uint32_t lane,
                             uint32_t first_counter = 0) noexcept;

  /// A sandbox may forbid a thread to ask the kernel for its name, so the recorder does, by way of
  /// one of the thread's chunks. Once `asking_thread` is 0, `thread_name` has the answer.
  void ask_for_name(format::ChunkHeader& chunk, uint32_t tid) noexcept;
  /// Asks, and waits a moment for the answer. Without one, the name is the process's.
  format::TaskName name_of_thread(format::ChunkHeader& chunk, uint32_t tid) noexcept;

  /// Maps a new chunk of counters at `address`: the one with this index in a region. Returns false
  /// if the file has no room. Callers take turns.
  bool map_counters(std::byte* address, uint32_t index) noexcept;
  /// A counter's total in this process so far.
  uint64_t counted(uint32_t counter) noexcept;

  /// Joins the trace, if this process has not yet. The child of a fork joins anew, and inherits the
  /// definitions whose ids were given out until then.
  format::ProcessIdentity identity() noexcept;

  /// Lets the recorder see this process's end where a pid does not show it: at an exec, and in
  /// another pid namespace.
  void hold_lock() noexcept;

  /// The recorder is a thread of this process. It may need a lock that a waiting thread holds, such
  /// as malloc's under a signal handler, so waits for it have an end.
  void note_own_recorder() noexcept { local_->has_own_recorder = true; }
  /// For the child of a fork, which may be in a new one.
  void note_pid_namespace() noexcept;

  /// Makes the child of a fork join anew, where the kernel has not.
  void wipe() noexcept;

  void count_dropped_event() const noexcept;
  void count_dropped_definition() const noexcept;
  void count_lost_chunk() const noexcept;

  /// Where the process's definitions go on, or null. Its writer has to hold a lock.
  format::ChunkHeader*& definitions() noexcept { return local_->definitions; }
  /// Call it once there are some. Forks from then on name this process as their parent.
  void note_definitions() noexcept { latest_definer_ = identity().process; }

 private:
  struct ForkLocal {
    std::atomic<uint64_t> process_and_parent;
    std::atomic<uint32_t> first_id;
    std::atomic<uint32_t> pid;
    std::atomic<bool> holds_lock;
    std::atomic<bool> has_own_recorder;
    std::atomic<uint64_t> waited_in_vain_ns;  ///< since a chunk was last taken
    std::atomic<uint64_t> waited_until_ns;
    format::ChunkHeader* definitions;
    /// For each index, the number of the first chunk of a list.
    std::array<std::atomic<uint32_t>, kMaxCounters / kCounterStride> counters;
  };

  static Recording* allocate() noexcept;
  format::ChunkHeader* take_offer(uint32_t lane, int& error) noexcept;
  void give_up(int error) noexcept;

  format::TaskName process_name_;
  format::Clock clock_;
  bool is_ring_;
  std::atomic<bool> is_in_other_namespace_;
  std::atomic<bool> is_exhausted_;
  std::atomic<uint32_t> latest_definer_;
  ForkLocal* local_;
  FileMapping file_;
};

}  // namespace jitprobe
