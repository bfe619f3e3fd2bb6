// Where counts are added up. Hit-safe.
//
// A region is a range of addresses in which counter i is at byte 8 * i. Each lane that counts has
// one, and so adds without a lock. One more is shared, for inline counts, which add atomically.
// Generated code may hold a region's address for ever, so it never moves: the chunks of whichever
// trace is being recorded are mapped into it, or else memory that nobody reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe {

inline constexpr uint32_t kMaxCounters = 1 << 23;

/// Of each so many numbers, the first few would lie in a chunk's header, and are no counters.
inline constexpr uint32_t kCounterStride = format::kChunkSize / sizeof(uint64_t);
inline constexpr uint32_t kFirstCounter = kCounterStride - format::kCountersPerChunk;

/// The region that a compiler's own counts use in this thread. Null until they are found.
[[gnu::tls_model("initial-exec")]] extern thread_local constinit std::byte* own_counters;

/// The slow path of a count. Returns the lane's region, or null if the hit is dropped and counted.
std::byte* counters_of_lane() noexcept;

/// Needs the shared region, which serves if memory has run out.
extern "C" void jitprobe_find_own_counters() noexcept;

/// Returns false if memory has run out.
bool make_shared_counters() noexcept;
/// The address of a counter in the shared region, and the inverse: 0 if it is none's.
uint64_t shared_counter(uint32_t counter) noexcept;
uint32_t shared_counter_at(uint64_t address) noexcept;

/// Makes all regions reach this counter.
void provide_counter(uint32_t counter) noexcept;

/// Call it after active_recording has changed.
void move_counters() noexcept;

/// Gives the child of a fork counters of its own, at the addresses that its code may hold.
void settle_counters() noexcept;

/// Leaves the child of a fork without regions, where the kernel has not.
void wipe_counters() noexcept;

}  // namespace jitprobe
