// The custom section that holds a module's marks. V8 reads it only in front of the code section.
//
//   section   | count of functions | function ... |
//   function  | index | count of marks | mark ... |
//   mark      | offset | 4 | id |
//
// The id is four little-endian bytes, and every other number is an unsigned LEB128.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

inline constexpr std::string_view kTraceInstSection = "metadata.code.trace_inst";

struct Mark {
  /// V8 leaves imported functions out of the numbering. The specification counts them.
  uint32_t function;
  /// From the start of the function's body, its locals included.
  uint32_t offset;
  uint32_t id;

  bool operator==(const Mark&) const = default;
};

/// The section's content. `marks` are sorted by function, then by offset.
std::vector<uint8_t> encode_marks(std::span<const Mark> marks);

/// Throws for content that is malformed or out of order, for which V8 drops all marks.
std::vector<Mark> decode_marks(Reader content);

}  // namespace jitprobe::wasm
