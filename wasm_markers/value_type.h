// The encodings of types that stand in both declarations and instructions.
#pragma once

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

inline constexpr uint8_t kI32 = 0x7f;
inline constexpr uint8_t kI64 = 0x7e;
inline constexpr uint8_t kF32 = 0x7d;
inline constexpr uint8_t kF64 = 0x7c;

/// Returns the type's bytes. Also takes the packed types of fields.
Bytes read_value_type(Reader& reader);
/// The first byte of each type in a row of them.
std::vector<uint8_t> type_codes(Bytes types);
/// "i32", or for any reference "ref".
std::string_view type_name(uint8_t code);
void skip_heap_type(Reader& reader);
void skip_block_type(Reader& reader);

}  // namespace jitprobe::wasm
