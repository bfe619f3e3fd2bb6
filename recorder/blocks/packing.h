// Makes records small, about as fast as a probe can write them. Each is told by how it differs from
// an earlier one of the same block, its model: if possible the latest of its site.
//
//   record  | lead | how to find the model | time | groups of eight words | the other words |
//   group   | a bit for each word that differs | those words |
//   words   | for each two: a byte with their lengths, and their differences |
//
// The lead's low four bits are the length of the time, which is the ticks since the record before.
// Its high ones are a Way. A difference is the word less the model's, with its sign in the lowest
// bit. All of these have 0 to 8 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace jitprobe::blocks {

/// The room that pack() may need for so many bytes.
constexpr size_t packed_bound(size_t size) { return size + (size / 2) + 64; }

struct Packed {
  size_t taken;  ///< all of the records' bytes, unless one is damaged
  size_t size;
  uint64_t last_ticks;
};

/// The records have less than 512 KiB.
Packed pack(std::span<const std::byte> records, std::byte* out);

/// unpack() may look so far past the end of its input.
inline constexpr size_t kUnpackingSlack = 64;

/// Stops at a record that is damaged or cut off, or that does not fit. Returns the bytes before it.
size_t unpack(std::span<const std::byte> packed, std::span<std::byte> out);

}  // namespace jitprobe::blocks
