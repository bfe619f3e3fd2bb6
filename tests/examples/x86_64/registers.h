// The registers that the examples show on x86-64.
#pragma once

inline constexpr const char* kSumLine = "rdi:<0x28 40> + rsi:<0x2 2> = rax:<0x2a 42>\n";
inline constexpr const char* kOffsetRegister = "rax";
inline constexpr const char* kStatesRegister = "rdx";
