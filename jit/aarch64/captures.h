#pragma once

#include <cstdint>

#include "jit/aarch64/stub_assembler.h"
#include "probes/site.h"

namespace jitprobe::aarch64 {

/// Stores one value in the record, whose values start at `values_offset`. Changes kRecord and
/// kValue, and kSource and kOnFault if it reads memory.
void store_capture(StubAssembler& a, const Capture& capture, uint32_t values_offset);

}  // namespace jitprobe::aarch64
