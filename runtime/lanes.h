// A lane is a thread's way into the trace: its chunk of events, its counters, and a stack for
// callbacks. Hit-safe.
//
// A stub writes a record like this, with plain loads and stores. `mark` is a word of its frame.
//
//   lane = current_lane
//   if (lane->user != kIdle) lane = lane_for_record(&mark)
//   mark = lane;  lane->user = &mark
//   if (!lane->chunk or it lacks room) { lane->user = kIdle; lane = lane_for_record(&mark) }
//   store the record, its header first;  lane->chunk->fill += fill_of_event(size)
//   lane->user = kIdle
//
// A signal handler that hits a probe before `user` is set is done before we read the chunk. After
// it, the handler finds the lane busy and gets another, which the thread keeps. So each chunk has
// one writer, and no record has a hole. If a handler never returns, the mark is soon written over,
// and that frees the lane.
//
// Lanes are never freed. A new thread takes over one whose thread has ended, chunk and all.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/format.h"
#include "runtime/recording.h"

namespace jitprobe {

struct CounterRegion;

inline constexpr size_t kCallbackStackSize = 8 << 20;

/// Stubs look at its highest bits, which no stack's address has.
inline constexpr uintptr_t kIdle = UINTPTR_MAX;

/// All zeros in the child of a fork, which thus starts with lanes of its own.
struct alignas(128) Lane {
  std::atomic<uintptr_t> user;
  std::atomic<format::ChunkHeader*> chunk;
  std::atomic<std::byte*> counters;  ///< of `counter_region`, while all that they count is kept
  std::byte* stack_top;
  /// While it is busy with a callback: a word on the program's stack that holds its address.
  std::atomic<const uintptr_t*> callback_mark;

  std::atomic<uint64_t> owner;  ///< the tid, above a count of takeovers
  std::atomic<Lane*> sibling;   ///< the owner's lanes form a circle
  Lane* next;                   ///< all lanes form a list
  CounterRegion* counter_region;
  uint64_t waiting_since;                ///< for a chunk; or 0
  std::atomic<bool> is_timing_callback;  ///< and so uses the recording, though it has a callback
  uint32_t number;
  uint32_t chunks_taken;
  format::TaskName thread_name;  ///< empty until it has been asked for

  uint32_t tid() const { return static_cast<uint32_t>(owner >> 32); }
  void release() { user.store(kIdle, std::memory_order_release); }
};

/// Never null: a new thread has a lane that is never idle.
[[gnu::tls_model("initial-exec")]] extern thread_local constinit std::atomic<Lane*> current_lane;

/// Null while nothing is recorded. A thread may use what it points to only while its lane is busy.
extern std::atomic<Recording*> active_recording;

/// Sets the first lanes aside, so that a thread can have one even when memory has run out.
void reserve_lanes() noexcept;

/// Returns a busy lane, or null if memory has run out. It may make system calls, and a signal
/// handler that comes meanwhile needs yet another lane: so call it with signals blocked.
Lane* claim_any_lane(uintptr_t* mark) noexcept;

/// Each returns a busy lane that has what the caller needs, or null if there is no recording or no
/// room, which is then counted. A recording that ends can still take the lane's chunk away.
/// At the call, the mark holds the record's size.
Lane* lane_for_record(uintptr_t* mark) noexcept;
Lane* lane_for_callback(uintptr_t* mark) noexcept;

/// Does from C++ what a stub does. `values` has at most format::kMaxValueBytes.
void write_record(uint32_t site, bool timed, std::span<const std::byte> values) noexcept;
/// Says that this thread has waited for the recorder until now.
void record_wait(uint64_t since) noexcept;
/// For a callback: the time now, or 0 if its thread has no events whose times it could spoil.
uint64_t begin_timing_callback() noexcept;
void record_callback(uint64_t since, uint64_t overhead_ps) noexcept;
/// Counts a hit that found no lane.
void drop_without_lane() noexcept;

/// The lane of this thread on whose callback stack an address lies, or null.
Lane* lane_with_stack(const void* address) noexcept;

/// Whether a signal handler may have interrupted this thread while it wrote a record.
bool is_inside_record() noexcept;
/// Whether any thread may be using what active_recording pointed to.
bool is_any_inside_record() noexcept;

/// Takes all chunks away from all lanes. Call it after clearing active_recording.
void clear_lanes() noexcept;

/// Leaves the child of a fork without lanes, where the kernel has not.
void wipe_lanes() noexcept;
/// Keeps this thread from its lanes, which an interrupted probe may yet write to.
void forget_own_lanes() noexcept;

}  // namespace jitprobe
