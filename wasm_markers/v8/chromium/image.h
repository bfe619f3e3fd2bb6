// Finds code in the running program by its bytes, since Chromium has no symbols.
#pragma once

#include <cstdint>
#include <string_view>

namespace jitprobe::v8 {

struct Signature {
  /// Names it in an error.
  std::string_view name;
  /// Hexadecimal bytes, each followed by a space except the last. `??` matches any byte.
  std::string_view bytes;
};

/// Where the signature is in the program's code. Throws unless it is there exactly once.
uint8_t* find_code(const Signature& signature);

/// The start of the function that contains `code`.
uint8_t* function_around(uint8_t* code);

/// Whether the program's constants contain these bytes.
bool has_constant(std::string_view bytes);

}  // namespace jitprobe::v8
