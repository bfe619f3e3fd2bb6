// How a site finds its stub. The site's code holds only its number, and calls the architecture's
// dispatcher, which jumps to
//
//   stubs[blocks[number's bits 16 to 23]->entries[number's bits 0 to 15].stub]
//
// So a site runs at any address, and is switched or renamed by one store. The entries stand apart
// from all else that is known of sites: with 100,000 of them, each further byte shows at a hit.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace jitprobe {

/// A slot in the low 24 bits, and above them how often that has been used before. No number is
/// given out twice, and none is 0. The slot of a count is also its counter.
using SiteNumber = uint32_t;

inline constexpr uint32_t kSlotBits = 24;
inline constexpr uint32_t kSlots = 1 << kSlotBits;
inline constexpr uint32_t kSlotsPerBlock = 1 << 16;
inline constexpr uint32_t kMaxStubs = 1 << 20;
/// No other site has these. They serve to measure what a shape costs.
inline constexpr SiteNumber kTrialSite = 1;
inline constexpr uint32_t kTrialStub = kMaxStubs - 1;

constexpr uint32_t slot_of(SiteNumber number) { return number % kSlots; }
constexpr uint8_t generation_of(SiteNumber number) { return number >> kSlotBits; }
constexpr SiteNumber site_number(uint32_t slot, uint8_t generation) {
  return slot | uint32_t{generation} << kSlotBits;
}

struct DispatchEntry {
  std::atomic<uint32_t> stub;  ///< 0 while the site is off
  std::atomic<uint32_t> id;    ///< what its records say
};

struct DispatchBlock {
  std::array<DispatchEntry, kSlotsPerBlock> entries;
  /// The hits that have met the conditions, for `every`.
  std::array<std::atomic<uint64_t>, kSlotsPerBlock> turns;
};

/// From an entry to its site's turn.
inline constexpr int32_t kEntryToTurn = offsetof(DispatchBlock, turns);

struct DispatchTables {
  std::array<DispatchBlock*, kSlots / kSlotsPerBlock> blocks;
  std::array<const void*, kMaxStubs> stubs;
};

extern "C" DispatchTables jitprobe_dispatch_tables;

}  // namespace jitprobe
