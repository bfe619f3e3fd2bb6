#pragma once

#include <cstddef>

namespace jitprobe::aarch64 {

inline constexpr size_t kInstructionSize = 4;

/// A stub starts with the 32-bit offset of a direct stub's branch back, a branch to its cold code,
/// and one to its end. It is entered behind those, at a switch: a NOP, or a branch to the last.
inline constexpr size_t kStubEntry = 12;

}  // namespace jitprobe::aarch64
