// Where a piece of code begins and ends, when nobody has said.
#pragma once

#include <cstdint>
#include <string_view>

#include "printer/listing.h"

namespace jitprobe::symbols {

struct Extent {
  uint32_t start = 0;
  uint32_t end = 0;
};

/// The unbroken run of instructions in `window` that direct jumps join to the one at `offset`. So
/// it holds the loops round that one, and starts with an instruction. It is never empty.
Extent extent_around(Disassembler& disassembler, std::string_view window, uint64_t address,
                     uint32_t offset);

}  // namespace jitprobe::symbols
