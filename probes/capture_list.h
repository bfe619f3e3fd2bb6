// The syntax of `--capture`, for machine code and for WebAssembly: NAME or TYPE[ADDRESS], with
// commas between.
#pragma once

#include <jitprobe/item.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe {

struct CaptureItem {
  struct Term {
    std::string name;
    uint64_t scale = 1;
  };

  std::string text;  ///< all of it, in lower case and without blanks
  bool is_memory = false;
  // The rest are for memory.
  std::string type;         ///< what stands before the bracket
  std::vector<Term> terms;  ///< their sum, and `offset`, is the address
  int64_t offset = 0;
};

/// Throws, with the cause, if it is malformed.
std::vector<CaptureItem> parse_capture_list(std::string_view list);
[[noreturn]] void refuse_capture(const CaptureItem& item, std::string_view cause);

/// From "i8" to "f64".
std::optional<ValueType> value_type_named(std::string_view name);

/// Decimal, or hexadecimal after "0x".
std::optional<uint64_t> parse_unsigned(std::string_view text);

}  // namespace jitprobe
