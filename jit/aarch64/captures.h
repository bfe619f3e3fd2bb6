#pragma once

#include <cstdint>
#include <span>

#include "jit/aarch64/stub_assembler.h"
#include "probes/site.h"

namespace jitprobe::aarch64 {

/// Stores the values in the record, whose values start at `values_offset`. Changes kRecord and
/// kValue, and kSource and kOnFault if it reads memory.
void store_captures(StubAssembler& a, std::span<const Capture> captures, uint32_t values_offset);

}  // namespace jitprobe::aarch64
