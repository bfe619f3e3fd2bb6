#pragma once

#include <cstdint>
#include <span>

#include "jit/backend/aarch64/stub_assembler.h"
#include "jit/backend/memory_runs.h"

namespace jitprobe::aarch64 {

/// Each stores values in the record, where they start at `values_offset`. It changes kRecord and
/// kValue, and kSource and kOnFault if it reads memory.
void store_captures(StubAssembler& a, std::span<const Capture> captures, uint32_t values_offset);
void store_memory(StubAssembler& a, const MemoryRun& run, uint32_t values_offset);

}  // namespace jitprobe::aarch64
