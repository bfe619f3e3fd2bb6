// Where format version 1 differs from runtime/format.h. It has no blocks: a header of 64 KiB is
// followed by chunks, whose own headers end behind `ring_slot`. A stream of definitions goes on
// from one chunk into the next. No event in a chunk, or in a later one, is older than its `opened`,
// but the chunks of a ring have to be sorted by that first.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/format.h"

namespace jitprobe::trace::jpt::version_1 {

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t version;
  format::Architecture architecture;
  format::Clock clock;
  uint64_t ring_chunks;
  uint64_t chunk_count;
  uint64_t dropped_events;
  uint64_t dropped_definitions;
  uint32_t growth_error;
  format::Ending ending;
  uint32_t ending_code;
  uint32_t sample_count;
  int64_t realtime_offset_ns;
  int64_t boottime_offset_ns;
  std::array<uint64_t, 4> writers_state;
  uint64_t clock_read_ps;
  uint64_t switch_records;
  uint64_t lost_switches;
  std::array<uint64_t, 15> reserved;
  std::array<format::ClockSample, 4000> samples;  ///< in no certain order; some may be zeros
};
static_assert(offsetof(FileHeader, samples) == 256);

inline constexpr size_t kChunkHeaderSize = offsetof(format::ChunkHeader, serial);

/// Holds bare SwitchRecords. They were written some milliseconds late, and a full one is followed
/// by another.
inline constexpr auto kSwitches = static_cast<format::ChunkKind>(4);
inline constexpr size_t kSwitchesPerChunk =
    (format::kChunkSize - 1 - kChunkHeaderSize) / sizeof(format::SwitchRecord);

}  // namespace jitprobe::trace::jpt::version_1
