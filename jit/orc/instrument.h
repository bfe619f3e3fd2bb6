#pragma once

#include <jitprobe/orc.h>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace jitprobe::orc {

/// Exported for `jitprobe orc`, which refuses a pattern that chooses nothing.
JITPROBE_API bool is_chosen(const llvm::Function& function,
                            const std::vector<std::string>& patterns);

/// Adds the sites that the options ask for, and makes all of a module's probes patchpoints.
/// Throws if the module is not valid.
void instrument(llvm::Module& module, const Options& options);

}  // namespace jitprobe::orc
