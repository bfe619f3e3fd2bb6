// What the support for ORC must know of an architecture. Each has a file, and one is built.
#pragma once

#include <jitprobe/item.h>

#include <cstdint>
#include <string_view>

namespace jitprobe::orc::architecture {

/// How many bytes `emit_probe` returns.
uint32_t site_size();

/// LLVM gives every function with a patchpoint a frame pointer.
Register frame_pointer();

/// Whether inline assembly with these constraints takes the frame pointer for itself.
bool takes_frame_pointer(std::string_view constraints);

/// A stack map's register, of which the value starts at a bit. Throws if no probe can capture it.
Register from_dwarf(uint32_t number, uint32_t first_bit = 0);

}  // namespace jitprobe::orc::architecture
