// Writing instructions.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "wasm_markers/instrument/module_writer.h"

namespace jitprobe::wasm {

namespace op {
inline constexpr uint8_t kBlock = 0x02;
inline constexpr uint8_t kIf = 0x04;
inline constexpr uint8_t kElse = 0x05;
inline constexpr uint8_t kTry = 0x06;
inline constexpr uint8_t kRethrow = 0x09;
inline constexpr uint8_t kThrowRef = 0x0a;
inline constexpr uint8_t kEnd = 0x0b;
inline constexpr uint8_t kReturn = 0x0f;
inline constexpr uint8_t kCallIndirect = 0x11;
inline constexpr uint8_t kCatchAll = 0x19;
inline constexpr uint8_t kTryTable = 0x1f;
inline constexpr uint8_t kLocalGet = 0x20;
inline constexpr uint8_t kLocalSet = 0x21;
inline constexpr uint8_t kGlobalGet = 0x23;
inline constexpr uint8_t kGlobalSet = 0x24;
inline constexpr uint8_t kMemorySize = 0x3f;
inline constexpr uint8_t kI32Const = 0x41;
inline constexpr uint8_t kI64Const = 0x42;
inline constexpr uint8_t kI32LtU = 0x49;
inline constexpr uint8_t kI64LtU = 0x54;
inline constexpr uint8_t kI32Add = 0x6a;
inline constexpr uint8_t kI32And = 0x71;
inline constexpr uint8_t kI64Add = 0x7c;
inline constexpr uint8_t kI64Mul = 0x7e;
inline constexpr uint8_t kI64Shl = 0x86;
inline constexpr uint8_t kI32Wrap = 0xa7;
inline constexpr uint8_t kI64ExtendU = 0xad;
}  // namespace op

inline void emit(Buffer& out, std::initializer_list<uint8_t> bytes) { append(out, bytes); }

inline void append_signed(Buffer& out, int64_t value) {
  constexpr int64_t kSign = 0x40;
  for (; value < -kSign || value >= kSign; value >>= 7) {
    out.push_back(static_cast<uint8_t>(value | kMoreFollows));
  }
  out.push_back(static_cast<uint8_t>(value & ~int64_t{kMoreFollows}));
}

}  // namespace jitprobe::wasm
