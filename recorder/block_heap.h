// Where blocks go in the file: into free room if there is any, and else at the end. The file is a
// sound row of blocks after each write, whenever the recorder is killed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "recorder/blocks/block_writer.h"
#include "recorder/trace_file.h"

namespace jitprobe {

class BlockHeap {
 public:
  using Block = blocks::BlockWriter::Block;

  explicit BlockHeap(TraceFile& file) : file_(file) {}

  /// Writes all that the writer holds, and clears it. Tells of each block, with its offset in the
  /// file.
  void store(blocks::BlockWriter& writer, const std::function<void(const Block&)>& stored);
  std::vector<std::byte> read(uint64_t offset);

  /// Adds so many chunks of zeros, and returns the number of the first.
  uint64_t add_pool(uint32_t chunks);

  void free(uint64_t offset);

  /// Frees the pool, moves the last blocks into free room, and cuts the file off behind them.
  void shrink();

 private:
  using Rooms = std::map<uint64_t, uint64_t>;  ///< offset and size

  void add_room(uint64_t offset, uint64_t size);
  void write_header(format::BlockKind kind, uint64_t offset, uint64_t size);
  void fill(Rooms::iterator room, std::span<const std::byte> blocks);
  void append(std::span<const std::byte> blocks);
  void move_last_blocks_to(Rooms::iterator room);

  TraceFile& file_;
  std::map<uint64_t, Block> blocks_;  ///< but for a ring, only those that shrink() may move
  Rooms rooms_;
  std::map<uint64_t, uint64_t> pools_;  ///< offset and size
  uint64_t pool_bytes_ = 0;
};

}  // namespace jitprobe
