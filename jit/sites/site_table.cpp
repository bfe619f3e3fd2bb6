#include "jit/sites/site_table.h"

#include <fmt/format.h>

#include <cstdlib>
#include <new>

#include "runtime/counters.h"

namespace jitprobe {

constinit DispatchTables jitprobe_dispatch_tables{};

namespace {

static_assert(kSlots / 2 == kMaxCounters && sizeof(LiveSite) == 40);

/// It starts as zeros, and takes memory only as far as it is used.
struct Block {
  DispatchBlock dispatch;
  std::array<LiveSite, kSlotsPerBlock> sites;
};

DispatchBlock*& block_of(SiteNumber number) {
  return jitprobe_dispatch_tables.blocks[slot_of(number) / kSlotsPerBlock];
}

}  // namespace

LiveSite& site_of(SiteNumber number) {
  return reinterpret_cast<Block*>(block_of(number))->sites[number % kSlotsPerBlock];
}

DispatchEntry& dispatch_entry_of(SiteNumber number) {
  return block_of(number)->entries[number % kSlotsPerBlock];
}

void provide_slot(uint32_t slot) {
  DispatchBlock*& block = block_of(slot);
  // On the heap, where a leak checker looks for what the sites point to.
  if (block == nullptr) block = static_cast<DispatchBlock*>(std::calloc(1, sizeof(Block)));
  if (block == nullptr) throw std::bad_alloc();
}

SiteNumber SiteTable::allocate(ProbeKind kind) {
  Range& range = ranges_[kind == ProbeKind::count ? 0 : 1];
  if (const uint32_t slot = range.free; slot != 0) {
    range.free = static_cast<uint32_t>(std::exchange(site_of(slot).address, 0));
    return site_number(slot, site_of(slot).generation);
  }
  if (range.next == range.first + (kSlots / 2)) {
    throw Exception(fmt::format(
        "at most {} counts can exist at once, and as many other probes: release code that is dead",
        kMaxCounters / kCounterStride * format::kCountersPerChunk));
  }
  provide_slot(range.next);
  if (range.next % kCounterStride == 0) range.next += kFirstCounter;
  return range.next++;
}

void SiteTable::free(SiteNumber number) {
  dispatch_entry_of(number).stub = 0;
  LiveSite& site = site_of(number);
  if (site.shape().definition.every > 1) block_of(number)->turns[number % kSlotsPerBlock] = 0;
  site = {.generation = static_cast<uint8_t>(site.generation + 1)};
  if (site.generation == 0) return;  // The slot has used up its numbers.
  site.address = std::exchange(ranges_[slot_of(number) / (kSlots / 2)].free, slot_of(number));
}

bool SiteTable::is_alive(SiteNumber number) const {
  return slot_of(number) < ranges_[slot_of(number) / (kSlots / 2)].next &&
         site_of(number).description != nullptr &&
         site_of(number).generation == generation_of(number);
}

}  // namespace jitprobe
