#include "runtime/counters.h"

#include "runtime/hit_safe.h"
#include "runtime/lanes.h"
#include "runtime/pool.h"
#include "runtime/trace_memory.h"

namespace jitprobe {

using format::kChunkSize;

/// It stands one chunk before its counters.
struct CounterRegion {
  CounterRegion* next;
  Lane* lane;  // or null
  uint32_t chunks;
  bool is_whole;  // false if the trace had no room for a chunk

  std::byte* counters() { return reinterpret_cast<std::byte*>(this) + kChunkSize; }
};

namespace {

constexpr size_t kRegionSize = kChunkSize + (size_t{kMaxCounters} * sizeof(uint64_t));

constexpr long kLockRetryNs = 50'000;

/// All zeros in the child of a fork.
struct Regions {
  uint32_t is_locked;
  std::atomic<bool> is_settled;
  CounterRegion* first;
  uint32_t count;
};

constinit std::atomic<Regions*> all_regions;
constinit std::atomic<CounterRegion*> shared_region;
constinit std::atomic<uint32_t> chunks_needed;

/// Each mapping replaces the former at once, also under threads that are counting.
void map_chunks(CounterRegion& region, uint32_t first) {
  Recording* recording = active_recording;
  if (first == 0) region.is_whole = true;
  region.chunks = chunks_needed;
  for (uint32_t index = first; index < region.chunks; ++index) {
    std::byte* address = region.counters() + (size_t{index} * kChunkSize);
    if (recording != nullptr && recording->map_counters(address, index)) continue;
    if (!map_zeros(address, kChunkSize) || recording != nullptr) region.is_whole = false;
    // Stubs count what they drop, but code that counts by itself can't.
    if (recording != nullptr && shared_region != nullptr) recording->count_lost_chunk();
  }
  if (region.lane != nullptr) region.lane->counters = region.is_whole ? region.counters() : nullptr;
}

/// Rare enough for a lock. With signals blocked, no handler can wait for its own thread.
class LockedRegions {
 public:
  LockedRegions() {
    while (shared(regions_.is_locked).exchange(1) != 0) {
      pool::sleep_on(regions_.is_locked, 1, kLockRetryNs);
    }
    if (regions_.is_settled.exchange(true)) return;
    CounterRegion* common = shared_region;
    auto* own = own_counters == nullptr
                    ? nullptr
                    : reinterpret_cast<CounterRegion*>(own_counters - kChunkSize);
    if (common != nullptr) add(*common, nullptr);
    if (own != nullptr && own != common) add(*own, nullptr);
  }
  ~LockedRegions() { shared(regions_.is_locked) = 0; }
  LockedRegions(const LockedRegions&) = delete;
  LockedRegions& operator=(const LockedRegions&) = delete;

  CounterRegion* first() const { return regions_.first; }

  CounterRegion* make(Lane* lane) {
    if (regions_.count > 1 && !may_map((regions_.count + 1) * kRegionSize)) return nullptr;
    std::byte* memory = map_anonymous(kRegionSize, PROT_NONE);
    if (memory == nullptr) return nullptr;
    if (!map_zeros(memory, sizeof(CounterRegion))) {
      system_call(SYS_munmap, memory, kRegionSize);
      return nullptr;
    }
    add_trace_memory(memory, kRegionSize);
    return &add(*reinterpret_cast<CounterRegion*>(memory), lane);
  }

 private:
  CounterRegion& add(CounterRegion& region, Lane* lane) {
    region.next = regions_.first;
    region.lane = lane;
    regions_.first = &region;
    ++regions_.count;
    map_chunks(region, 0);
    return region;
  }

  SignalsBlocked blocked_;
  Regions& regions_ = *all_regions;
};

bool has_regions() { return all_regions != nullptr; }

/// Returns false if memory has run out.
bool start_regions() {
  Regions* none = nullptr;
  if (!has_regions()) all_regions.compare_exchange_strong(none, map_fork_local<Regions>());
  return has_regions();
}

/// The thread's lane, with a region unless memory has run out. Or null.
Lane* lane_with_region() {
  Lane* lane = current_lane.load(std::memory_order_relaxed);
  if (lane->counter_region != nullptr) return lane;
  const SignalsBlocked blocked;
  if (lane->owner == 0) {
    uintptr_t mark = 0;
    lane = claim_any_lane(&mark);
    if (lane == nullptr) return nullptr;
    lane->release();
  }
  if (lane->counter_region == nullptr && start_regions()) {
    lane->counter_region = LockedRegions().make(lane);
  }
  return lane;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] thread_local constinit std::byte* own_counters = nullptr;

std::byte* counters_of_lane() noexcept {
  const Lane* lane = lane_with_region();
  std::byte* counters = lane != nullptr ? lane->counters.load() : nullptr;
  if (counters == nullptr) drop_without_lane();
  return counters;
}

void jitprobe_find_own_counters() noexcept {
  const Lane* lane = lane_with_region();
  const bool has_own = lane != nullptr && lane->counter_region != nullptr;
  own_counters = (has_own ? lane->counter_region : shared_region.load())->counters();
}

bool make_shared_counters() noexcept {
  if (shared_region == nullptr && start_regions()) {
    LockedRegions regions;
    if (shared_region == nullptr) shared_region = regions.make(nullptr);
  }
  return shared_region != nullptr;
}

uint64_t shared_counter(uint32_t counter) noexcept {
  return reinterpret_cast<uintptr_t>(shared_region.load()->counters()) +
         (counter * sizeof(uint64_t));
}

uint32_t shared_counter_at(uint64_t address) noexcept {
  if (shared_region == nullptr) return 0;
  const uint64_t counter = (address - shared_counter(0)) / sizeof(uint64_t);
  return counter < kMaxCounters ? static_cast<uint32_t>(counter) : 0;
}

void provide_counter(uint32_t counter) noexcept {
  settle_counters();
  if (counter / kCounterStride < chunks_needed) return;
  chunks_needed = (counter / kCounterStride) + 1;
  note_address_space_limit();
  if (!start_regions()) return;
  const LockedRegions regions;
  for (CounterRegion* region = regions.first(); region != nullptr; region = region->next) {
    map_chunks(*region, region->chunks);
  }
}

void move_counters() noexcept {
  if (!has_regions()) return;
  const LockedRegions regions;
  for (CounterRegion* region = regions.first(); region != nullptr; region = region->next) {
    map_chunks(*region, 0);
  }
}

void settle_counters() noexcept {
  if (has_regions() && !all_regions.load()->is_settled) const LockedRegions settled;
}

void wipe_counters() noexcept {
  if (has_regions()) wipe_fork_local(all_regions.load());
}

}  // namespace jitprobe
