// The content of a block of samples: entries, each a SampleEntry and its fields. Numbers are
// varints, and a text has its size before it.
//
//   symbol  id, kind, address, name, module
//   bytes   symbol, offset, a piece of its code
//   line    symbol, offset, line, file (empty for that of the line before)
//   sample  tid, flags, [pid, period, thread's name], time, cpu, registers, frames kept, new frames
//
// A symbol comes before the first sample that has it on its stack, and its code before the first
// that is in it. A time is the distance from the block's sample before. Registers and frames are
// told by how they differ from those of the thread's sample before, in the same block.
#pragma once

#include <jitprobe/description.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "recorder/blocks/block_writer.h"

namespace jitprobe::blocks {

inline constexpr size_t kMaxFrames = 1024;
inline constexpr size_t kMaxSymbolText = 4096;
inline constexpr size_t kMaxCopiedCode = 4 << 20;

struct StoredSymbol {
  uint32_t id = 0;
  format::CodeKind kind = format::CodeKind::unknown;
  uint64_t address = 0;
  std::string name;
  std::string module;
};

struct StoredFrame {
  uint32_t symbol = 0;
  uint32_t offset = 0;

  bool operator==(const StoredFrame&) const = default;
};

struct StoredSample {
  uint64_t monotonic_ns = 0;
  uint64_t period_ns = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  format::TaskName name{};
  bool is_cut = false;
  std::vector<uint64_t> registers;
  std::vector<StoredFrame> stack;  ///< the outermost first; from 1 to kMaxFrames
};

enum class SampleEntry : uint8_t { end, symbol, bytes, line, sample, damaged };

class SampleEncoder {
 public:
  void add(const StoredSymbol& symbol);
  void add_code(uint32_t symbol, std::string_view bytes, std::span<const SourceLine> lines);
  void add(const StoredSample& sample);

  /// What follows will name its symbols again.
  void start_afresh();
  /// Ends the open block.
  std::vector<SampleBlock> take_blocks();

 private:
  static constexpr size_t kFullSize = 32 << 10;

  void begin(SampleEntry entry);
  void close_block();
  void put(uint64_t number);
  void put(std::string_view text);

  std::vector<SampleBlock> blocks_;
  SampleBlock open_;
  std::unordered_map<uint32_t, StoredSample> latest_;  ///< by tid
  uint64_t time_ = 0;
  std::string file_;
};

/// Reads one block.
class SampleDecoder {
 public:
  SampleDecoder() = default;
  explicit SampleDecoder(std::span<const std::byte> content)
      : rest_(reinterpret_cast<const char*>(content.data()), content.size()) {}

  /// After damage, the block has ended.
  SampleEntry next();

  // The latest of each kind. Bytes and a line set only the id of `symbol`, and `line.offset`.
  StoredSymbol symbol;
  std::string_view bytes;
  SourceLine line;
  const StoredSample* sample = nullptr;

 private:
  SampleEntry read_entry();
  void read_sample();
  uint64_t number(uint64_t most = UINT64_MAX);
  uint32_t small_number() { return static_cast<uint32_t>(number(UINT32_MAX)); }
  std::string_view text(size_t longest = kMaxSymbolText);

  std::string_view rest_;
  std::unordered_map<uint32_t, StoredSample> latest_;
  uint64_t time_ = 0;
};

}  // namespace jitprobe::blocks
