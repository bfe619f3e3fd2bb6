// A lane is a thread's way into the trace: its chunk of events, its counters, and a stack for
// callbacks. Hit-safe.
//
// A stub writes a record like this, with plain loads and stores:
//
//   lane = current_lane
//   if (!lane->idle) lane = lane_for_record(size)
//   lane->idle = 0
//   if (!lane->chunk or it lacks room) { lane->idle = 1; lane = lane_for_record(size) }
//   store the record;  lane->chunk->fill += fill_of_event(size)
//   lane->idle = 1
//
// A signal handler that hits a probe before `idle = 0` is done before we read the chunk. After it,
// the handler finds the lane busy and gets another, which the thread keeps. So each chunk has one
// writer, no record has a hole, and a handler that never returns blocks nothing.
//
// Lanes are never freed. A new thread takes over one whose thread has ended, chunk and all.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/format.h"
#include "runtime/recording.h"

namespace jitprobe {

struct CounterRegion;

inline constexpr size_t kCallbackStackSize = 8 << 20;

/// All zeros in the child of a fork, which thus starts with lanes of its own.
struct Lane {
  std::atomic<uint32_t> idle;  ///< any value but 0
  std::atomic<format::ChunkHeader*> chunk;
  std::atomic<std::byte*> counters;  ///< of `counter_region`, while all that they count is kept
  std::byte* stack_top;
  /// While it is busy with a callback: a word on the program's stack that holds its address.
  std::atomic<const uint64_t*> callback_mark;

  std::atomic<uint64_t> owner;  ///< the tid, above a count of takeovers
  std::atomic<Lane*> sibling;   ///< the owner's lanes form a circle
  Lane* next;                   ///< all lanes form a list
  format::TaskName thread_name;
  uint32_t chunks_taken;
  CounterRegion* counter_region;
};

/// Never null: a new thread has a lane that is never idle.
[[gnu::tls_model("initial-exec")]] extern thread_local constinit std::atomic<Lane*> current_lane;

/// Null while nothing is recorded. A thread may use what it points to only while its lane is busy.
extern std::atomic<Recording*> active_recording;

/// Returns a busy lane, or null if memory has run out.
Lane* claim_lane() noexcept;

/// Each returns a busy lane that has what the caller needs, or null if there is no recording or no
/// room, which is then counted. A recording that ends can still take the lane's chunk away.
Lane* lane_for_record(uint32_t size) noexcept;
Lane* lane_for_callback() noexcept;

/// The lane of this thread on whose callback stack an address lies, or null.
const Lane* lane_with_stack(const void* address) noexcept;

/// Takes all chunks away from all lanes. Call it after clearing active_recording.
void clear_lanes() noexcept;

/// Leaves the child of a fork without lanes, where the kernel has not.
void wipe_lanes() noexcept;

/// The head of the list of this process's lanes.
Lane* first_lane() noexcept;

}  // namespace jitprobe
