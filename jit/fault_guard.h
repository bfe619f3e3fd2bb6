#pragma once

namespace jitprobe {

/// From now on, a stub's read of a bad pointer does not end the program.
void install_fault_guard();

}  // namespace jitprobe
