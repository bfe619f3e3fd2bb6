// How chunks go from the recorder to the programs, and back. Hit-safe.
//
// The recorder puts empty chunks on offer, in a queue that lies in the file's header. A writer
// takes the next one by replacing the offer with its own name: a process and a lane. That one store
// also gives back the chunk that the lane had before. So whenever a writer is killed or jumped out
// of, the recorder knows whose each chunk is. It looks by itself, and is woken only by a writer
// that has run out.
#pragma once

#include <linux/futex.h>

#include <ctime>

#include "runtime/format.h"
#include "runtime/hit_safe.h"

namespace jitprobe::pool {

/// Lanes of events have the numbers between these. Counters are given back by a process's end.
inline constexpr uint32_t kDefinitionsLane = 0;
inline constexpr uint32_t kCountersLane = (1U << 31) - 1;

struct Writer {
  uint32_t process;
  uint32_t lane;
};

/// The ticket is the offer's place in the queue. It keeps a late writer from taking a newer one.
constexpr uint64_t offer(uint32_t ticket, uint32_t chunk) {
  return uint64_t{ticket} << 33 >> 1 | chunk;
}
constexpr uint64_t taken_by(Writer writer) {
  return uint64_t{1} << 63 | uint64_t{writer.lane} << 32 | writer.process;
}
constexpr bool is_taken(uint64_t entry) { return entry >> 63 != 0; }
constexpr Writer writer_of(uint64_t entry) {
  return {static_cast<uint32_t>(entry), static_cast<uint32_t>(entry >> 32) & kCountersLane};
}

/// Sleeps while `word` has this value, for less than a second.
inline void sleep_on(uint32_t& word, uint32_t value, long nanoseconds) {
  const timespec timeout{.tv_sec = 0, .tv_nsec = nanoseconds};
  system_call(SYS_futex, &word, FUTEX_WAIT, value, &timeout);
}

inline void wake_all(uint32_t& word) { system_call(SYS_futex, &word, FUTEX_WAKE, INT32_MAX); }

inline void wake_recorder(format::PoolState& state) {
  ++shared(state.doorbell);
  wake_all(state.doorbell);
}

inline bool has_recorder(format::PoolState& state) {
  return (shared(state.recorder) & FUTEX_TID_MASK) != 0;
}

}  // namespace jitprobe::pool
