#pragma once

#include <cstdint>

#include "jit/x86_64/stub_assembler.h"
#include "probes/site.h"

namespace jitprobe::x86_64 {

/// Stores one value in the record at rcx, whose values start at `values_offset`. Keeps the flags.
/// Changes rax, and rdx and rdi if it reads memory.
void store_capture(StubAssembler& a, const Capture& capture, int32_t values_offset);

}  // namespace jitprobe::x86_64
