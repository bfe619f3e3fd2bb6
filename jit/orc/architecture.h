// What the support for ORC must know of an architecture. Each has a file, and one is built.
#pragma once

#include <jitprobe/item.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace jitprobe::orc::architecture {

/// LLVM gives every function with a patchpoint a frame pointer.
Register frame_pointer();

/// Whether inline assembly with these constraints takes the frame pointer for itself.
bool takes_frame_pointer(std::string_view constraints);

/// A stack map's register, of which the value starts at a bit. Throws if no probe can capture it.
Register from_dwarf(uint32_t number, uint32_t first_bit = 0);

struct Assembly {
  std::string text;
  std::string constraints;
};

/// Each gives the address of the thread's counters. The first may give null.
Assembly load_counters();
Assembly find_counters();
/// One instruction, whose operand is that address.
Assembly add_to_counter(std::string_view symbol);
/// That instruction's offset and size, from the offset at which it has the symbol.
std::pair<uint32_t, uint8_t> count_around(const char* code, uint32_t symbol);

}  // namespace jitprobe::orc::architecture
