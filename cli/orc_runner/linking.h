// What a linker and the loader would do for a program, and ORC does not.
#pragma once

namespace llvm {
class Module;
namespace orc {
class LLJIT;
}
}  // namespace llvm

namespace jitprobe::cli {

/// Arrays of functions, in the order of their priority, that end with null.
inline constexpr const char* kConstructors = "jitprobe.constructors";
inline constexpr const char* kDestructors = "jitprobe.destructors";

/// Readies the module for the JIT, and adds those arrays. Throws if it needs what the process
/// lacks.
void link_as_program(llvm::Module& module, llvm::orc::LLJIT& jit);

}  // namespace jitprobe::cli
