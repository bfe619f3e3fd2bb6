// Blocks, and then the chunks that had not become blocks when the recorder ended or was killed.
#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <ranges>

#include "probes/stored_values.h"
#include "recorder/blocks/block_reading.h"
#include "trace/import/jpt/scanner.h"

namespace jitprobe::trace::jpt {
namespace {

using format::BlockHeader;
using format::BlockKind;
using format::ChunkHeader;
using format::ChunkKind;
using format::kChunkSize;

constexpr uint64_t kLargestFile = uint64_t{1} << 60;

/// Of events, switches or samples.
struct Tally {
  uint64_t written = 0;
  uint64_t present = 0;

  void add(const BlockHeader& block) {
    written = std::max(written, block.before + block.count);
    present += block.count;
  }
  uint64_t missing() const { return written - std::min(written, present); }
};

class Version2 : public Scanner {
 public:
  explicit Version2(const Destination& destination) : destination_(destination) {
    want({0, sizeof header_});
  }

  void take(std::span<const std::byte> bytes) override { (this->*then_)(bytes); }

  Health finish(uint64_t file_size) override {
    if (!reader_) refuse_short_header();
    Health& health = reader_->health();
    const uint64_t whole_size = header_.overflow_chunks > 0 ? overflow_end() : header_.blocks_end;
    health[Stat::missing_bytes] = whole_size - std::min(whole_size, file_size);
    for (auto& [block, content] : std::views::values(moved_)) add_block(block, std::move(content));
    add_chunks();
    if (header_.ring_bytes != 0) {
      health[Stat::overwritten_events] += events_.missing();
      health[Stat::overwritten_switches] += switches_.missing();
      health[Stat::overwritten_samples] += samples_.missing();
    } else if (file_size >= header_.blocks_end) {
      health[Stat::damaged_events] += events_.missing() + switches_.missing() + samples_.missing();
    }
    return reader_->finish();
  }

 private:
  using Then = void (Version2::*)(std::span<const std::byte>);

  void go_on(Step step, Then then) {
    want(step);
    then_ = then;
  }

  bool is_finished() const { return header_.ending != format::Ending::unfinished; }
  uint64_t overflow_start() const {
    return format::first_overflow_chunk(header_.claimed_end) * kChunkSize;
  }
  uint64_t overflow_end() const {
    return overflow_start() + (header_.overflow_chunks * kChunkSize);
  }

  void read_header(std::span<const std::byte> bytes) {
    if (bytes.size() < sizeof header_) refuse_short_header();
    std::memcpy(&header_, bytes.data(), sizeof header_);
    if (header_.blocks_end > kLargestFile || header_.claimed_end > kLargestFile ||
        header_.overflow_chunks > kLargestFile / kChunkSize) {
      refuse_damaged_header();
    }
    const std::span samples(header_.samples);
    reader_.emplace(destination_, header_,
                    samples.first(std::min<uint64_t>(header_.sample_count, samples.size())));
    Health& health = reader_->health();
    if (is_finished() && header_.checksum != blocks::checksum_of(header_))
      ++health[Stat::damaged_chunks];
    const RandomAccess* file = destination_.file;
    const bool has_writers = file != nullptr && file->has_writers();
    is_changing_ = has_writers && !is_finished();
    // Only of the very file can we tell that they have ended.
    const bool is_original = file != nullptr && file->inode() == header_.inode;
    health.is_outlived = is_finished() && (is_original ? has_writers : header_.is_outlived != 0);
    events_.written = header_.events_written;
    switches_.written = header_.switches_written;
    samples_.written = header_.stack_samples_written;
    want_block(format::kHeaderSize);
  }

  /// A recorder that was killed may have written more than the header says.
  void want_block(uint64_t offset) {
    const uint64_t end = is_finished()                 ? header_.blocks_end
                         : header_.overflow_chunks > 0 ? header_.claimed_end
                                                       : kLargestFile;
    offset < end ? go_on({offset, sizeof block_}, &Version2::read_block_header)
                 : want_overflow(offset);
  }

  void read_block_header(std::span<const std::byte> bytes) {
    if (bytes.size() < sizeof block_) return;
    const uint64_t offset = step().offset;
    block_ = load<BlockHeader>(bytes);
    const bool is_room = block_.kind == BlockKind::free || block_.kind == BlockKind::pool;
    if (block_.magic != format::kBlockMagic ||
        block_.header_checksum != blocks::checksum_of(block_, header_.run) ||
        block_.size > (is_room ? kLargestFile : format::kMaxBlockContent)) {
      if (offset >= header_.blocks_end) return want_overflow(offset + sizeof block_);
      if (!std::exchange(is_in_damage_, true)) count_damage();
      return want_block(offset + sizeof block_);
    }
    is_in_damage_ = false;
    const uint64_t content = offset + sizeof block_;
    block_end_ = offset + format::block_size(block_.size);
    if (block_.kind == BlockKind::pool) {
      chunks_end_ = block_end_;
      return want_chunk(format::round_up(content, kChunkSize));
    }
    const bool is_wanted =
        block_.kind == BlockKind::definitions || destination_.hits == Hits::wanted;
    if (is_room) return want_block(block_end_);
    if (is_wanted && block_.size > 0)
      return go_on({content, static_cast<size_t>(block_.size)}, &Version2::read_block);
    accept_block(reader_->shelf().keep_in_memory({}));
  }

  void count_damage() {
    if (!is_changing_) ++reader_->health()[Stat::damaged_chunks];
  }

  void read_block(std::span<const std::byte> bytes) {
    const bool is_cut = bytes.size() < block_.size;
    const bool is_counted = block_end_ <= header_.blocks_end;
    // What a killed recorder had half written is still in the pool.
    if (is_cut ? !is_counted : blocks::checksum(bytes, header_.run) != block_.content_checksum) {
      if (is_counted) count_damage();
      return want_block(block_end_);
    }
    Piece content = reader_->shelf().keep(bytes, step().offset);
    content.is_packed = block_.is_packed != 0;
    content.is_cut = is_cut;
    accept_block(std::move(content));
  }

  void accept_block(Piece content) {
    if (block_.sequence >= header_.first_moved) {
      moved_.try_emplace(block_.sequence, block_, std::move(content));
    } else {
      add_block(block_, std::move(content));
    }
    want_block(block_end_);
  }

  void add_block(const BlockHeader& block, Piece content) {
    if (const auto chunk = pool_.find(block.chunk); chunk != pool_.end()) {
      chunk->second.drained = std::max<size_t>(
          chunk->second.drained,
          block.chunk_end - std::min<size_t>(block.chunk_end, sizeof(ChunkHeader)));
    }
    RunMerger& merger = reader_->merger();
    const bool wants_hits = destination_.hits == Hits::wanted;
    if (block.kind == BlockKind::events) {
      events_.add(block);
      if (wants_hits)
        return merger.add({std::move(content), block.process, block.ticks, block.count});
      reader_->health().events += block.count;
    } else if (block.kind == BlockKind::switches) {
      switches_.add(block);
      if (wants_hits)
        merger.outside().add_switches(std::move(content), sizeof(blocks::StoredSwitch));
    } else if (block.kind == BlockKind::samples) {
      // In a ring, the first ones may have lost their symbols.
      has_start_of_samples_ |= block.continues == 0 || header_.ring_bytes == 0;
      if (!has_start_of_samples_) return;
      samples_.add(block);
      if (wants_hits) return merger.outside().add_samples(std::move(content), block.count);
      reader_->health().samples += block.count;
    } else if (block.kind == BlockKind::horizon) {
      merger.advance_to(block.ticks);
    } else if (block.kind == BlockKind::definitions && block.before == header_.epoch) {
      reader_->catalog().add_definitions(block.process, reader_->shelf().take(content).view,
                                         block.continues != 0);
    }
  }

  void want_overflow(uint64_t offset) {
    is_in_overflow_ = true;
    chunks_end_ = overflow_end();
    want_chunk(std::max(overflow_start(), format::round_up(offset, kChunkSize)));
  }

  void want_chunk(uint64_t offset) {
    if (offset + kChunkSize <= chunks_end_) {
      go_on({offset, sizeof chunk_}, &Version2::read_chunk_header);
    } else if (is_in_overflow_) {
      want({});
    } else {
      want_block(block_end_);
    }
  }

  void read_chunk_header(std::span<const std::byte> bytes) {
    if (bytes.size() < sizeof chunk_) return;
    chunk_ = load<ChunkHeader>(bytes);
    if (chunk_.number != step().offset / kChunkSize) count_damage();
    const size_t size = content_size(chunk_, sizeof chunk_);
    if (size == 0 || chunk_.kind == ChunkKind::unused) return read_chunk({});
    go_on({step().offset + sizeof chunk_, size, chunk_.kind == ChunkKind::counters},
          &Version2::read_chunk);
  }

  void read_chunk(std::span<const std::byte> bytes) {
    if (chunk_.kind != ChunkKind::unused) {
      RawChunk chunk = reader_->keep_chunk(chunk_, bytes, step().offset,
                                           bytes.size() < content_size(chunk_, sizeof chunk_));
      chunk.drained = content_size({.fill = chunk_.drained}, sizeof chunk_);
      if (is_in_overflow_) {
        overflow_.push_back(std::move(chunk));
      } else {
        pool_.try_emplace(chunk_.serial, std::move(chunk));
      }
    }
    want_chunk((step().offset / kChunkSize * kChunkSize) + kChunkSize);
  }

  void add_chunks() {
    for (RawChunk& chunk : std::views::values(pool_)) reader_->add_chunk(std::move(chunk));
    // A ring uses those of events again, in any order.
    if (header_.ring_bytes != 0) {
      std::ranges::stable_sort(overflow_, {},
                               [](const RawChunk& chunk) { return chunk.header.opened; });
    }
    for (RawChunk& chunk : overflow_) reader_->add_chunk(std::move(chunk));
  }

  Destination destination_;
  Then then_ = &Version2::read_header;
  format::FileHeader header_{};
  std::optional<Reader> reader_;
  bool is_changing_ = false;  ///< as we read, so that it may look damaged
  bool is_in_damage_ = false;
  bool is_in_overflow_ = false;
  BlockHeader block_{};
  uint64_t block_end_ = 0;
  ChunkHeader chunk_{};
  uint64_t chunks_end_ = 0;
  std::map<uint64_t, std::pair<BlockHeader, Piece>> moved_;  ///< by sequence
  std::map<uint64_t, RawChunk> pool_;                        ///< by serial
  std::vector<RawChunk> overflow_;
  Tally events_;
  Tally switches_;
  Tally samples_;
  bool has_start_of_samples_ = false;
};

}  // namespace

std::unique_ptr<Scanner> scan_version_2(const Destination& destination) {
  return std::make_unique<Version2>(destination);
}

}  // namespace jitprobe::trace::jpt
