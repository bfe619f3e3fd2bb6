#include "runtime/overflow.h"

#include <algorithm>
#include <cerrno>

#include "runtime/growth.h"
#include "runtime/hit_safe.h"

namespace jitprobe::overflow {
namespace {

using format::ChunkHeader;
using format::FileHeader;
using format::kChunkSize;

constexpr uint32_t kChunksPerGrowth = 16;
/// Beside a ring, for definitions, counters and each thread's own chunk. Nobody frees those now.
constexpr uint64_t kSpareChunks = 256;

uint64_t ring_chunks(const FileHeader& header) {
  return std::max<uint64_t>(header.ring_bytes / kChunkSize, 1);
}

int back_with_disk(FileMapping& file, uint64_t first, uint32_t count) {
  const auto backed = shared(file.header().pool.backed_overflow);
  if (backed >= count) return 0;
  const int fd = file.descriptor();
  if (fd < 0) return -fd;
  if (grow_file(fd, (first + count + kChunksPerGrowth) * kChunkSize) == 0) {
    count += kChunksPerGrowth;
  } else if (const int error = grow_file(fd, (first + count) * kChunkSize)) {
    return error;
  }
  for (uint32_t known = backed; known < count && !backed.compare_exchange_weak(known, count);) {
  }
  return 0;
}

}  // namespace

ChunkHeader* claim(FileMapping& file, bool has_filled_one, int& error) noexcept {
  FileHeader& header = file.header();
  const uint64_t first = format::first_overflow_chunk(header.claimed_end);
  uint64_t count = shared(header.overflow_chunks);
  const uint64_t limit = (ring_chunks(header) + kSpareChunks) * (has_filled_one ? 2 : 1);
  ChunkHeader* chunk = nullptr;
  do {
    const bool is_full = header.ring_bytes != 0 && count >= limit;
    error = is_full ? ENOBUFS : back_with_disk(file, first, static_cast<uint32_t>(count + 1));
    if (error != 0) return nullptr;
    chunk = file.chunk(first + count);
    error = chunk == nullptr ? ENOMEM : populate(chunk, kChunkSize);
    if (error != 0) return nullptr;
    // From here on it can be told from one that a power cut has zeroed.
    shared(chunk->number) = static_cast<uint32_t>(first + count);
  } while (!shared(header.overflow_chunks).compare_exchange_strong(count, count + 1));
  return chunk;
}

// A ring's full chunks wait in a queue of fixed length: putting one in pushes the oldest out. The
// queue's slot i is in the header of chunk i, which exists by the time that i chunks are full.
ChunkHeader* exchange(FileMapping& file, ChunkHeader& full) noexcept {
  FileHeader& header = file.header();
  const uint64_t first = format::first_overflow_chunk(header.claimed_end);
  if (full.number < first) return nullptr;
  if (header.ring_bytes == 0) {
    // The data stays, and the program's resident size does not grow.
    system_call(SYS_madvise, &full, kChunkSize, MADV_DONTNEED);
    return nullptr;
  }
  ChunkHeader* slot =
      file.chunk(first + (shared(header.pool.retired_overflow)++ % ring_chunks(header)));
  const uint32_t oldest = slot == nullptr ? 0 : shared(slot->ring_slot).exchange(full.number);
  ChunkHeader* chunk = oldest == 0 ? nullptr : file.chunk(oldest);
  if (chunk == nullptr) return nullptr;
  // Emptied first, so that a crash can't leave old records under a new identity.
  shared(chunk->fill).exchange(chunk->fill - format::used_bytes(chunk->fill) + sizeof *chunk);
  return chunk;
}

}  // namespace jitprobe::overflow
