// One chunk of a trace, in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "runtime/format.h"

namespace jitprobe::trace::jpt {

/// How much of a chunk, from its start, has a meaning.
constexpr uint32_t meaningful_bytes(const format::ChunkHeader& header) {
  if (header.kind == format::ChunkKind::counters) return format::kChunkSize;
  const uint32_t used = format::used_bytes(header.fill);
  return used < sizeof header ? sizeof header : used;
}

struct Chunk {
  format::ChunkHeader header;
  std::array<std::byte, format::kChunkSize - sizeof(format::ChunkHeader)> body;
  /// How many bytes are here, the header included. Fewer than are meaningful, if it was cut off.
  uint32_t size;

  /// Where the chunk's bytes go.
  std::span<std::byte> storage() {
    return {reinterpret_cast<std::byte*>(this), format::kChunkSize};
  }

  bool is_cut() const { return size < meaningful_bytes(header); }

  std::span<const std::byte> content() const {
    return std::span(body).first((is_cut() ? size : meaningful_bytes(header)) - sizeof header);
  }
};

using ChunkPtr = std::unique_ptr<Chunk>;

inline ChunkPtr make_chunk() { return std::make_unique_for_overwrite<Chunk>(); }

}  // namespace jitprobe::trace::jpt
