// Reads a trace from a stream of bytes, cut anywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/import/jpt/reader.h"

namespace jitprobe::trace::jpt {

/// Memory does not grow with a trace's events, but a ring is held until its end. Both calls throw
/// if the bytes are not a trace that this version reads.
class Parser : public Importer {
 public:
  explicit Parser(Sink& sink) : sink_(sink) {}

  void parse(std::span<const std::byte> bytes) override;
  Health finish() override;

 private:
  void end_chunk();

  Sink& sink_;
  std::optional<Reader> reader_;
  ChunkPtr chunk_ = make_chunk();
  uint32_t filled_ = 0;
  uint64_t file_size_ = 0;
  std::vector<ChunkPtr> ring_;
};

}  // namespace jitprobe::trace::jpt
