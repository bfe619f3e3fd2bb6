#pragma once

#include <span>

#include "jit/backend/memory_runs.h"
#include "jit/backend/x86_64/stub_assembler.h"

namespace jitprobe::x86_64 {

/// Stores the values at `values`, whose base is rcx or rsp. These change rax and rdx, and the flags
/// if they read memory.
void store_captures(StubAssembler& a, std::span<const Capture> captures,
                    const asmjit::x86::Mem& values);
void store_memory(StubAssembler& a, const MemoryRun& run, const asmjit::x86::Mem& values);

}  // namespace jitprobe::x86_64
