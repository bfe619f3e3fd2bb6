// What the recorder and the readers both need to make sense of blocks and chunks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/format.h"

namespace jitprobe::blocks {

uint32_t checksum(std::span<const std::byte> bytes, uint64_t run);
uint32_t checksum_of(const format::BlockHeader& header, uint64_t run);
uint32_t checksum_of(const format::FileHeader& header);

struct StoredSwitch {
  format::RecordHeader header;
  format::SwitchRecord record;
};

/// The room that the records of any block fit in.
inline constexpr size_t kMaxRecordBytes = format::kChunkSize;

/// Where some records have left their thread.
struct Place {
  format::ThreadRecord thread{};  ///< with the latest ticks; all zeros if there was none
  uint32_t events = 0;
};

/// Stops at a record that is damaged.
Place place_after(std::span<const std::byte> records);

/// The records from this byte on, behind a ThreadRecord, so that they can stand alone.
std::vector<std::byte> records_from(std::span<const std::byte> records, size_t offset);

}  // namespace jitprobe::blocks
