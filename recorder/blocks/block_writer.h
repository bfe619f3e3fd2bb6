// The one writer of format version 2. It fills a buffer, and needs nothing of the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format.h"

namespace jitprobe::blocks {

/// Which chunk a block is made of, and up to which byte of it.
struct ChunkPart {
  uint64_t serial = 0;
  uint16_t end = 0;
};

/// See samples.h.
struct SampleBlock {
  std::string content;
  uint16_t count = 0;
  bool continues = false;  ///< it needs the symbols of earlier blocks
};

class BlockWriter {
 public:
  explicit BlockWriter(uint64_t run) : run_(run) {}

  struct Block {
    size_t offset;  ///< in bytes()
    size_t size;    ///< with its header and padding
    format::BlockKind kind;
    uint64_t sequence;
    uint64_t last_ticks;
  };

  /// Takes an encoded definition. Those of one process in a row share a block.
  void define(uint32_t process, std::string_view definition, ChunkPart from = {});
  /// Takes definitions as a chunk holds them.
  void add_definitions(uint32_t process, std::string_view piece, bool continues,
                       ChunkPart from = {});
  /// The first record is a ThreadRecord, and all fit a chunk. Returns how many of the `count`
  /// events it left out, from a damaged record on.
  uint32_t add_events(uint32_t process, std::span<const std::byte> records, uint32_t count,
                      ChunkPart from = {});
  /// For events that have been written before, in a block that this one replaces.
  void add_events_again(uint32_t process, std::span<const std::byte> records, uint32_t count);
  /// `ticks` is about when the last of them happened.
  void add_switches(std::span<const format::SwitchRecord> switches, uint64_t ticks);
  /// Likewise.
  void add_samples(const SampleBlock& block, uint64_t ticks);
  void add_horizon(uint64_t ticks);

  /// The definitions that follow replace all earlier ones, once the header says so.
  void begin_epoch();

  /// All that was added since clear().
  std::span<const std::byte> bytes();
  std::span<const Block> blocks();
  size_t size() const { return size_; }
  /// With all that was cleared.
  uint64_t size_ever() const { return cleared_ + size_; }
  void clear();

  /// Brings the header's totals and epoch up to date.
  void update(format::FileHeader& header) const;

  /// A trace of all that was added, with this header's clock, losses and ending.
  std::vector<std::byte> whole_trace(format::FileHeader header);

 private:
  std::byte* open_block(const format::BlockHeader& header, size_t room);
  void close_block();
  size_t add_records(format::BlockHeader header, std::span<const std::byte> records);

  uint64_t run_;
  std::vector<std::byte> buffer_;
  size_t size_ = 0;
  uint64_t cleared_ = 0;
  std::vector<Block> blocks_;
  format::BlockHeader open_{};  ///< of the block at size_, if it has a sequence
  uint64_t last_ticks_ = 0;
  uint64_t sequence_ = 0;
  uint64_t epoch_ = 0;
  uint64_t events_ = 0;
  uint64_t switches_ = 0;
  uint64_t samples_ = 0;
};

/// Of a free block or of the pool, with so many bytes in all.
format::BlockHeader header_of_space(format::BlockKind kind, uint64_t size, uint64_t run);

void start_header(format::FileHeader& header, uint64_t run);
/// The last store makes the trace a finished one.
void end_header(format::FileHeader& header, format::Ending ending);

}  // namespace jitprobe::blocks
