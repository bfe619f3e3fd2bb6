// The JIT emulates thread-local variables, and so can't reach those of a library by itself.
#pragma once

#include <llvm/IR/Module.h>

namespace jitprobe::cli {

/// Makes each use of a loaded library's thread-local ask the C library for its address.
void look_up_foreign_thread_locals(llvm::Module& module);

}  // namespace jitprobe::cli
