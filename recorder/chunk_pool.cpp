#include "recorder/chunk_pool.h"

#include <algorithm>
#include <cstring>
#include <system_error>
#include <utility>

namespace jitprobe {
namespace {

using format::kChunkSize;
using format::kOffers;

constexpr uint32_t kFewestChunks = 4;

uint64_t key_of(pool::Writer writer) { return uint64_t{writer.process} << 32 | writer.lane; }

/// At the highest rate, 64 last a thread for 2 ms. A small ring stays small, and a program with a
/// Session maps each chunk twice.
uint32_t usual_chunks(const format::FileHeader& header) {
  const uint32_t most = header.pool.is_watched != 0 ? kOffers : kOffers * 5 / 8;
  return header.ring_bytes == 0
             ? most
             : std::clamp<uint64_t>(header.ring_bytes / kChunkSize, kOffers / 2, most);
}

}  // namespace

ChunkPool::ChunkPool(TraceFile& file, BlockHeap& heap)
    : file_(file),
      heap_(heap),
      state_(file.header().pool),
      first_count_(usual_chunks(file.header())) {
  for (;; first_count_ /= 2) {
    try {
      add_chunks(first_count_);
      break;
    } catch (const std::system_error& error) {
      if (first_count_ <= kFewestChunks) file.refuse(error.code().value());
    }
  }
  offer();
}

void ChunkPool::add_chunks(uint32_t count) {
  const uint64_t first = heap_.add_pool(count);
  std::byte* memory = file_.map(first * kChunkSize, size_t{count} * kChunkSize);
  for (uint32_t i = 0; i < count; ++i) {
    free_[first + i] = reinterpret_cast<format::ChunkHeader*>(memory + (size_t{i} * kChunkSize));
  }
  chunk_count_ += count;
}

void ChunkPool::grow() { add_chunks(first_count_ / 2); }

void ChunkPool::offer() {
  while (on_offer_.size() < kOffers && !free_.empty()) {
    const auto [number, header] = *free_.begin();
    free_.erase(free_.begin());
    const auto ticket = static_cast<uint32_t>(offers_made_++);
    header->serial = offers_made_;
    on_offer_.push_back({.header = header, .number = number, .serial = offers_made_});
    shared(state_.offers[ticket % kOffers])
        .store(pool::offer(ticket, number), std::memory_order_release);
  }
  if (state_.offered != static_cast<uint32_t>(offers_made_)) {
    shared(state_.offered) = static_cast<uint32_t>(offers_made_);
  }
}

void ChunkPool::collect() {
  for (; !on_offer_.empty(); on_offer_.pop_front()) {
    TakenChunk& chunk = on_offer_.front();
    const uint64_t entry = shared(state_.offers[(chunk.serial - 1) % kOffers]);
    if (!pool::is_taken(entry)) return;
    chunk.writer = pool::writer_of(entry);
    const auto former = held_.find(key_of(chunk.writer));
    if (former == held_.end() || chunk.writer.lane == pool::kCountersLane) {
      held_.emplace(key_of(chunk.writer), chunk);
    } else {
      given_back_.push_back(std::exchange(former->second, chunk));
    }
  }
}

void ChunkPool::give_back_all_of(uint32_t process) {
  for (auto each = held_.lower_bound(key_of({process, 0}));
       each != held_.end() && each->second.writer.process == process; each = held_.erase(each)) {
    given_back_.push_back(each->second);
  }
}

// With zeros, padding packs to nothing, and a record that is being written shows by its header.
void ChunkPool::recycle(const TakenChunk& chunk) {
  shared(chunk.header->kind) = format::ChunkKind::unused;
  constexpr size_t kNumber = offsetof(format::ChunkHeader, number);
  constexpr size_t kRest = kNumber + sizeof chunk.number;
  std::memset(chunk.header, 0, kNumber);
  std::memset(chunk.bytes().data() + kRest, 0, kChunkSize - kRest);
  chunk.header->number = chunk.number;
  free_[chunk.number] = chunk.header;
}

}  // namespace jitprobe
