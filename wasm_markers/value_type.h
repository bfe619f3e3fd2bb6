// The encodings of types that stand in both declarations and instructions.
#pragma once

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

/// Returns the type's bytes. Also takes the packed types of fields.
Bytes read_value_type(Reader& reader);
void skip_heap_type(Reader& reader);
void skip_block_type(Reader& reader);

}  // namespace jitprobe::wasm
