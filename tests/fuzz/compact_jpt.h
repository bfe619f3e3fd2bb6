// A .jpt file without its padding, and with its sizes left to be counted, so that a mutation of a
// few bytes means something:
//
//   header  kNextChunk chunk  kNextChunk chunk ...
//   chunk   ChunkHeader  bytes  kNextDefinition definition  kNextDefinition definition ...
//
// The sizes that are counted are added to `fill` and `chunk_count`, which can thus still be wrong.
#pragma once

#include <string>
#include <string_view>

namespace jitprobe::fuzz {

inline constexpr std::string_view kNextChunk = "<CHUNK>";
inline constexpr std::string_view kNextDefinition = "<DEF>";

std::string expand_jpt(std::string_view compact);

}  // namespace jitprobe::fuzz
