#include "recorder/block_heap.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime/hit_safe.h"

namespace jitprobe {

using format::BlockKind;
using format::kChunkSize;

void BlockHeap::write_header(BlockKind kind, uint64_t offset, uint64_t size) {
  const format::BlockHeader header = blocks::header_of_space(kind, size, file_.run());
  file_.write(offset, std::as_bytes(std::span(&header, 1)));
}

void BlockHeap::append(std::span<const std::byte> blocks) {
  const uint64_t offset = file_.header().blocks_end;
  file_.claim(offset + blocks.size());
  file_.write(offset, blocks);
  shared(file_.header().blocks_end) = offset + blocks.size();
}

// The first header goes last. It lies within a page, so it is written whole or not at all.
void BlockHeap::fill(Rooms::iterator room, std::span<const std::byte> blocks) {
  const auto [offset, whole] = *room;
  constexpr size_t kHeader = sizeof(format::BlockHeader);
  rooms_.erase(room);
  if (const uint64_t left = whole - blocks.size(); left > 0) {
    write_header(BlockKind::free, offset + blocks.size(), left);
    rooms_[offset + blocks.size()] = left;
  }
  file_.write(offset + kHeader, blocks.subspan(kHeader));
  file_.write(offset, blocks.first(kHeader));
}

void BlockHeap::store(blocks::BlockWriter& writer,
                      const std::function<void(const Block&)>& stored) {
  for (std::span<const Block> rest = writer.blocks(); !rest.empty();) {
    const auto room =
        std::ranges::find_if(rooms_, [&](const auto& each) { return each.second >= rest[0].size; });
    const bool appends = room == rooms_.end();
    const uint64_t offset = appends ? file_.header().blocks_end : room->first;
    const size_t start = rest[0].offset;
    const auto misfit = std::ranges::find_if(rest, [&](const Block& block) {
      return !appends && block.offset + block.size - start > room->second;
    });
    const auto bytes = writer.bytes().subspan(start, misfit[-1].offset + misfit[-1].size - start);
    appends ? append(bytes) : fill(room, bytes);
    for (Block block : std::span(rest.begin(), misfit)) {
      block.offset += offset - start;
      blocks_[block.offset] = block;
      stored(block);
    }
    rest = {misfit, rest.end()};
  }
  writer.clear();
  // Half of those bytes may be the pool's own.
  while (file_.header().ring_bytes == 0 && !blocks_.empty() &&
         blocks_.begin()->first + (2 * pool_bytes_) < file_.header().blocks_end) {
    blocks_.erase(blocks_.begin());
  }
}

std::vector<std::byte> BlockHeap::read(uint64_t offset) {
  std::vector<std::byte> block(blocks_.at(offset).size);
  file_.read(offset, block);
  return block;
}

uint64_t BlockHeap::add_pool(uint32_t chunks) {
  const uint64_t offset = file_.header().blocks_end;
  const uint64_t start = format::round_up(offset + sizeof(format::BlockHeader), kChunkSize);
  const uint64_t end = start + (uint64_t{chunks} * kChunkSize);
  file_.claim(end);
  // Written, they are in memory and have their room on the disk.
  static constinit std::array<std::byte, kChunkSize> zeros{};
  for (uint64_t next = start; next < end; next += kChunkSize) {
    file_.write(next, zeros);
    // It tells an empty chunk from one that a power cut has zeroed.
    const auto number = static_cast<uint32_t>(next / kChunkSize);
    file_.write(next + offsetof(format::ChunkHeader, number), std::as_bytes(std::span(&number, 1)));
  }
  write_header(BlockKind::pool, offset, end - offset);
  shared(file_.header().blocks_end) = end;
  pools_[offset] = end - offset;
  pool_bytes_ += end - offset;
  return start / kChunkSize;
}

void BlockHeap::add_room(uint64_t offset, uint64_t size) {
  if (const auto next = rooms_.find(offset + size); next != rooms_.end()) {
    size += next->second;
    rooms_.erase(next);
  }
  if (auto before = rooms_.lower_bound(offset);
      before != rooms_.begin() && (--before)->first + before->second == offset) {
    offset = before->first;
    size += before->second;
  }
  rooms_[offset] = size;
  write_header(BlockKind::free, offset, size);
}

void BlockHeap::free(uint64_t offset) { add_room(offset, blocks_.extract(offset).mapped().size); }

// Until the file is cut off they stand twice, and a reader takes each sequence number once.
void BlockHeap::move_last_blocks_to(Rooms::iterator room) {
  constexpr uint64_t kLargestMove = 2 * format::kMaxBlockContent;
  const uint64_t offset = room->first;
  const uint64_t limit = std::min(room->second, kLargestMove);
  auto first = blocks_.end();
  for (uint64_t size = 0; first != blocks_.begin(); --first) {
    size += std::prev(first)->second.size;
    if (std::prev(first)->first < offset || size > limit) break;
  }
  std::vector<std::byte> bytes;
  std::vector<Block> moved;
  for (const auto& [from, block] : std::ranges::subrange(first, blocks_.end())) {
    moved.push_back(block);
    file_.header().first_moved = std::min(file_.header().first_moved, block.sequence);
    bytes.resize(bytes.size() + block.size);
    file_.read(from, std::span(bytes).last(block.size));
  }
  if (moved.empty()) return;
  fill(room, bytes);
  for (uint64_t to = offset; Block block : moved) {
    free(std::exchange(block.offset, to));
    blocks_[to] = block;
    to += block.size;
  }
}

void BlockHeap::shrink() {
  for (const auto& [offset, size] : std::exchange(pools_, {})) add_room(offset, size);
  for (auto room = rooms_.begin(); room != rooms_.end();) {
    const uint64_t offset = room->first;
    move_last_blocks_to(room);
    room = rooms_.upper_bound(offset);
  }
  if (!rooms_.empty()) {
    const auto [offset, size] = *rooms_.rbegin();
    if (offset + size == file_.header().blocks_end) {
      file_.truncate(offset);
      rooms_.erase(offset);
    }
  }
}

}  // namespace jitprobe
