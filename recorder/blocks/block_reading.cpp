#include "recorder/blocks/block_reading.h"

#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace jitprobe::blocks {

using format::RecordHeader;
using format::ThreadRecord;

uint32_t checksum(std::span<const std::byte> bytes, uint64_t run) {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), run));
}

uint32_t checksum_of(const format::BlockHeader& header, uint64_t run) {
  return checksum(std::as_bytes(std::span(&header, 1)).subspan(offsetof(format::BlockHeader, size)),
                  run);
}

uint32_t checksum_of(const format::FileHeader& header) {
  return checksum(
      std::as_bytes(std::span(&header, 1)).first(offsetof(format::FileHeader, checksum)), 0);
}

Place place_after(std::span<const std::byte> records) {
  Place place;
  for (RecordHeader header{}; records.size() >= sizeof header;
       records = records.subspan(header.size)) {
    std::memcpy(&header, records.data(), sizeof header);
    if (!format::is_sound(header, records.size())) break;
    if (header.site == format::kThreadSite && header.size == sizeof(ThreadRecord)) {
      std::memcpy(&place.thread, records.data(), sizeof(ThreadRecord));
    } else if (is_timed(header)) {
      std::memcpy(&place.thread.ticks, &records[sizeof header], sizeof place.thread.ticks);
    }
    if (is_event(header)) ++place.events;
  }
  return place;
}

std::vector<std::byte> records_from(std::span<const std::byte> records, size_t offset) {
  const ThreadRecord thread = place_after(records.first(offset)).thread;
  const auto start = std::as_bytes(std::span(&thread, 1)).first(thread.header.size);
  std::vector<std::byte> rest(start.begin(), start.end());
  rest.insert(rest.end(), records.begin() + static_cast<ptrdiff_t>(offset), records.end());
  return rest;
}

}  // namespace jitprobe::blocks
