#pragma once

#include "jit/backend/aarch64/stub_assembler.h"

namespace jitprobe::aarch64 {

/// Branches to `failed` unless the hit meets the shape's conditions and it is its turn. Keeps the
/// flags and kEntry.
void filter(StubAssembler& a, const Shape& shape, const asmjit::Label& failed);

}  // namespace jitprobe::aarch64
