#pragma once

#include <jitprobe/orc.h>

namespace llvm {
class Module;
}  // namespace llvm

namespace jitprobe::orc {

/// Adds the sites that the options ask for, and makes all of a module's probes patchpoints.
/// Throws if the module is not valid.
void instrument(llvm::Module& module, const Options& options);

}  // namespace jitprobe::orc
