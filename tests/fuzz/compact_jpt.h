// A .jpt file without its padding, and with what must add up left to be worked out, so that a
// mutation of a few bytes means something. In version 2 that is the checksums. Version 1 is:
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

std::string expand_version_1(std::string_view compact);

std::string compact_version_2(std::string file);
std::string expand_version_2(std::string_view compact);

}  // namespace jitprobe::fuzz
