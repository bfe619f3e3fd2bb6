// The registers that the examples show on AArch64.
#pragma once

inline constexpr const char* kSumLine = "x0:<0x28 40> + x1:<0x2 2> = x2:<0x2a 42>\n";
inline constexpr const char* kOffsetRegister = "x2";
inline constexpr const char* kStatesRegister = "x3";
