#include "recorder/blocks/block_writer.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "recorder/blocks/block_reading.h"
#include "recorder/blocks/packing.h"

namespace jitprobe::blocks {
namespace {

using format::BlockHeader;
using format::BlockKind;

constexpr size_t kSwitchesPerBlock = 1024;

}  // namespace

std::byte* BlockWriter::open_block(const BlockHeader& header, size_t room) {
  close_block();
  const size_t needed = size_ + format::block_size(room);
  if (buffer_.size() < needed) buffer_.resize(needed + (needed / 2));
  open_ = header;
  open_.magic = format::kBlockMagic;
  open_.sequence = ++sequence_;
  return &buffer_[size_] + sizeof header;
}

void BlockWriter::close_block() {
  if (open_.sequence == 0) return;
  const std::span block = std::span(buffer_).subspan(size_, format::block_size(open_.size));
  std::ranges::fill(block.subspan(sizeof open_ + open_.size), std::byte{0});
  open_.content_checksum = checksum(block.subspan(sizeof open_, open_.size), run_);
  open_.header_checksum = checksum_of(open_, run_);
  std::memcpy(block.data(), &open_, sizeof open_);
  blocks_.push_back({size_, block.size(), open_.kind, open_.sequence, last_ticks_});
  size_ += block.size();
  open_ = {};
}

void BlockWriter::define(uint32_t process, std::string_view definition, ChunkPart from) {
  const auto size = static_cast<uint32_t>(definition.size());
  std::string framed(reinterpret_cast<const char*>(&size), sizeof size);
  add_definitions(process, framed.append(definition), false, from);
}

void BlockWriter::add_definitions(uint32_t process, std::string_view piece, bool continues,
                                  ChunkPart from) {
  // What comes from a chunk may end within a definition, and so stands alone.
  const bool can_share = open_.kind == BlockKind::definitions && open_.process == process &&
                         open_.continues == 0 && open_.chunk == 0 && from.serial == 0 &&
                         !continues && open_.size + piece.size() < format::kChunkSize;
  for (bool shares = can_share; !piece.empty(); shares = false, continues = true) {
    const size_t size = std::min<size_t>(piece.size(), format::kMaxBlockContent);
    if (!shares) {
      open_block({.before = epoch_,
                  .chunk = from.serial,
                  .process = process,
                  .chunk_end = from.end,
                  .kind = BlockKind::definitions,
                  .continues = continues ? uint8_t{1} : uint8_t{0}},
                 std::max<size_t>(size, format::kChunkSize));
    }
    std::memcpy(&buffer_[size_ + sizeof open_ + open_.size], piece.data(), size);
    open_.size += size;
    piece.remove_prefix(size);
  }
}

/// Returns how many bytes of the records it took.
size_t BlockWriter::add_records(BlockHeader header, std::span<const std::byte> records) {
  std::memcpy(&header.ticks, &records[sizeof(format::RecordHeader)], sizeof header.ticks);
  std::byte* content = open_block(header, packed_bound(records.size()));
  const Packed packed = pack(records, content);
  open_.is_packed = packed.size < packed.taken ? 1 : 0;
  open_.size = std::min(packed.size, packed.taken);
  if (open_.is_packed == 0) std::memcpy(content, records.data(), packed.taken);
  last_ticks_ = packed.last_ticks;
  return packed.taken;
}

uint32_t BlockWriter::add_events(uint32_t process, std::span<const std::byte> records,
                                 uint32_t count, ChunkPart from) {
  const size_t taken = add_records({.before = events_,
                                    .chunk = from.serial,
                                    .process = process,
                                    .chunk_end = from.end,
                                    .kind = BlockKind::events},
                                   records);
  const uint32_t kept = taken == records.size() ? count : place_after(records.first(taken)).events;
  open_.count = static_cast<uint16_t>(kept);
  events_ += kept;
  return count - std::min(count, kept);
}

void BlockWriter::add_events_again(uint32_t process, std::span<const std::byte> records,
                                   uint32_t count) {
  events_ -= count;
  add_events(process, records, count);
}

void BlockWriter::add_switches(std::span<const format::SwitchRecord> switches, uint64_t ticks) {
  std::vector<StoredSwitch> stored;
  while (!switches.empty()) {
    const size_t count = std::min(switches.size(), kSwitchesPerBlock);
    stored.clear();
    for (const format::SwitchRecord& each : switches.first(count)) {
      // Each thread stands for a site, so that its name costs nothing.
      stored.push_back({format::record_header(each.tid, true, sizeof(StoredSwitch)), each});
    }
    add_records(
        {.before = switches_, .count = static_cast<uint16_t>(count), .kind = BlockKind::switches},
        std::as_bytes(std::span(stored)));
    last_ticks_ = ticks;
    switches_ += count;
    switches = switches.subspan(count);
  }
}

void BlockWriter::add_samples(const SampleBlock& block, uint64_t ticks) {
  std::byte* content = open_block({.size = block.content.size(),
                                   .before = samples_,
                                   .count = block.count,
                                   .kind = BlockKind::samples,
                                   .continues = block.continues ? uint8_t{1} : uint8_t{0}},
                                  block.content.size());
  std::memcpy(content, block.content.data(), block.content.size());
  last_ticks_ = ticks;
  samples_ += block.count;
}

void BlockWriter::add_horizon(uint64_t ticks) {
  open_block({.ticks = ticks, .kind = BlockKind::horizon}, 0);
}

void BlockWriter::begin_epoch() {
  close_block();
  ++epoch_;
}

std::span<const std::byte> BlockWriter::bytes() {
  close_block();
  return std::span(buffer_).first(size_);
}

std::span<const BlockWriter::Block> BlockWriter::blocks() {
  close_block();
  return blocks_;
}

void BlockWriter::clear() {
  open_ = {};
  cleared_ += size_;
  size_ = 0;
  blocks_.clear();
}

void BlockWriter::update(format::FileHeader& header) const {
  header.events_written = events_;
  header.switches_written = switches_;
  header.stack_samples_written = samples_;
  header.epoch = epoch_;
}

std::vector<std::byte> BlockWriter::whole_trace(format::FileHeader header) {
  std::vector<std::byte> file(format::kHeaderSize + bytes().size());
  std::ranges::copy(bytes(), file.begin() + format::kHeaderSize);
  start_header(header, run_);
  update(header);
  header.blocks_end = header.claimed_end = file.size();
  end_header(header, header.ending);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

BlockHeader header_of_space(BlockKind kind, uint64_t size, uint64_t run) {
  BlockHeader header = {.magic = format::kBlockMagic, .size = size - sizeof header, .kind = kind};
  header.header_checksum = checksum_of(header, run);
  return header;
}

void start_header(format::FileHeader& header, uint64_t run) {
  header.magic = format::kMagic;
  header.version = format::kVersion;
  header.run = run;
  header.blocks_end = header.claimed_end = format::kHeaderSize;
  header.first_moved = header.ring_bytes != 0 ? 1 : UINT64_MAX;
}

void end_header(format::FileHeader& header, format::Ending ending) {
  header.checksum = checksum_of(header);
  std::atomic_ref(header.ending).store(ending, std::memory_order_release);
}

}  // namespace jitprobe::blocks
