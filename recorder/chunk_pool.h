// The recorder's side of runtime/pool.h: whose each chunk is.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "recorder/block_heap.h"
#include "runtime/pool.h"

namespace jitprobe {

struct TakenChunk {
  format::ChunkHeader* header;
  uint32_t number;
  pool::Writer writer;
  uint64_t serial;
  uint64_t drained = sizeof(format::ChunkHeader);  ///< the `fill` up to which it is in blocks
  uint64_t stuck_since = 0;  ///< when a record at `drained` was first seen half written, or 0

  /// `unused` until its writer has filled in the header.
  format::ChunkKind kind() const { return shared(header->kind).load(std::memory_order_acquire); }
  uint64_t fill() const { return shared(header->fill).load(std::memory_order_acquire); }
  std::span<std::byte> bytes() const {
    return {reinterpret_cast<std::byte*>(header), format::kChunkSize};
  }
};

class ChunkPool {
 public:
  ChunkPool(TraceFile& file, BlockHeap& heap);

  /// Looks at which offers have been taken since the last call.
  void collect();

  /// The chunks that writers have now, by process.
  std::multimap<uint64_t, TakenChunk>& held() { return held_; }
  /// Those that they are done with, the oldest first.
  std::deque<TakenChunk>& given_back() { return given_back_; }
  /// For one that has ended.
  void give_back_all_of(uint32_t process);

  /// Call it once all of the chunk is in the file.
  void recycle(const TakenChunk& chunk);
  void offer();

  /// Whether writers hold so many that too few go round.
  bool is_short() const { return chunk_count_ - held_.size() < first_count_ / 2; }
  void grow();

 private:
  void add_chunks(uint32_t count);

  TraceFile& file_;
  BlockHeap& heap_;
  format::PoolState& state_;
  uint32_t first_count_;
  size_t chunk_count_ = 0;
  std::map<uint32_t, format::ChunkHeader*> free_;  ///< the lowest go first, and so stay warm
  std::deque<TakenChunk> on_offer_;
  uint64_t offers_made_ = 0;
  std::multimap<uint64_t, TakenChunk> held_;
  std::deque<TakenChunk> given_back_;
};

}  // namespace jitprobe
