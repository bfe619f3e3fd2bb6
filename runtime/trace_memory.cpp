#include "runtime/trace_memory.h"

#include <array>

#include "runtime/format.h"
#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

struct Range {
  std::atomic<uintptr_t> start;
  std::atomic<size_t> size;
};

// As many as Linux lets a process have mappings. Those that are never used take no memory.
constinit std::array<Range, 1 << 16> ranges;
constinit std::atomic<size_t> used_ranges;
constinit std::atomic<uint32_t> absorbed_chunks;

}  // namespace

void add_trace_memory(const void* start, size_t size) noexcept {
  for (size_t i = 0; i < ranges.size(); ++i) {
    uintptr_t none = 0;
    if (ranges[i].start != 0 ||
        !ranges[i].start.compare_exchange_strong(none, reinterpret_cast<uintptr_t>(start))) {
      continue;
    }
    ranges[i].size = size;
    for (size_t used = used_ranges; used <= i && !used_ranges.compare_exchange_weak(used, i + 1);) {
    }
    return;
  }
}

void remove_trace_memory(const void* start) noexcept {
  for (size_t i = 0; i < used_ranges; ++i) {
    if (ranges[i].start != reinterpret_cast<uintptr_t>(start)) continue;
    ranges[i].size = 0;
    ranges[i].start = 0;
    return;
  }
}

bool absorb_bus_error(const void* address) noexcept {
  for (size_t i = 0; i < used_ranges; ++i) {
    const uintptr_t start = ranges[i].start;
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - start;
    if (start == 0 || offset >= ranges[i].size) continue;
    ++absorbed_chunks;
    const uintptr_t chunk = start + offset - (offset % format::kChunkSize);
    return map_zeros(reinterpret_cast<void*>(chunk), format::kChunkSize);
  }
  return false;
}

uint32_t take_absorbed_chunks() noexcept {
  return absorbed_chunks.load(std::memory_order_relaxed) == 0 ? 0 : absorbed_chunks.exchange(0);
}

bool map_zeros(void* address, size_t size) noexcept {
  return system_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) >= 0;
}

}  // namespace jitprobe
