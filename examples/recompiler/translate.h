// Turns the guest's blocks into the host's code. Each architecture has a folder.
#pragma once

#include <asmjit/core.h>

#include "guest.h"

namespace recompiler {

/// Returns the next pc.
using Block = uint32_t (*)(Registers* registers);

/// The instructions from `pc` up to the next branch.
void translate(asmjit::CodeHolder& code, const Program& program, uint32_t pc);

}  // namespace recompiler
