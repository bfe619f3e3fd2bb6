#include "runtime/record_writer.h"

#include <algorithm>
#include <cstring>

#include "runtime/clock.h"
#include "runtime/hit_safe.h"
#include "runtime/lanes.h"

namespace jitprobe {

void write_record(uint32_t site, bool timed, std::span<const std::byte> values) {
  const uint32_t size = format::record_size(timed, static_cast<uint32_t>(values.size()));
  Lane* lane = lane_for_record(size);
  if (lane == nullptr) return;
  const Recording* recording = active_recording;
  format::ChunkHeader* chunk = lane->chunk;
  if (recording != nullptr && chunk != nullptr) {
    std::byte* record = reinterpret_cast<std::byte*>(chunk) + format::used_bytes(chunk->fill);
    const format::RecordHeader header = format::record_header(site, timed, size);
    std::memcpy(record, &header, sizeof header);
    if (timed) {
      const uint64_t ticks = read_ticks(recording->header().clock);
      std::memcpy(record + sizeof header, &ticks, sizeof ticks);
    }
    std::ranges::copy(values, record + format::values_offset(timed));
    shared(chunk->fill).store(chunk->fill + format::fill_of_event(size), std::memory_order_release);
  }
  lane->idle.store(1, std::memory_order_release);
}

}  // namespace jitprobe
