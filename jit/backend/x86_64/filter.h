#pragma once

#include "jit/backend/x86_64/stub_assembler.h"

namespace jitprobe::x86_64 {

/// Jumps to `failed` unless the hit meets the shape's conditions and it is its turn. The flags must
/// still be the program's. Keeps the dispatch entry in rcx.
void filter(StubAssembler& a, const Shape& shape, const asmjit::Label& failed);

}  // namespace jitprobe::x86_64
