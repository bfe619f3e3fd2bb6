#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace jitprobe::x86_64 {

// A switch is a NOP whose last five bytes are a `jmp rel32`. Its ModRM byte alone decides whether
// the NOP covers them, so one store of one byte flips it, and no thread can see it half done.
//
//   0F 1F 84 E9 rel32    nop dword [rcx + rbp * 8 + rel32]
//   0F 1F 00 E9 rel32    nop dword [rax];  jmp rel32
inline constexpr uint8_t kSwitchFallsThrough = 0x84;
inline constexpr uint8_t kSwitchJumps = 0x00;
inline constexpr std::array<uint8_t, 3> kSwitchStart = {0x0f, 0x1f, kSwitchFallsThrough};
inline constexpr size_t kSwitchByte = 2;

/// A stub starts with jumps to its cold code, and then a 32-bit offset: that of the end of a direct
/// stub's jump back. It is entered behind those, at a switch.
inline constexpr size_t kStubEntry = 20;

}  // namespace jitprobe::x86_64
