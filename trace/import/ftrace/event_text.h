// The text that the kernel prints for an event, made from its fields. Every binary format of
// kernel events shares it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace jitprobe::trace::ftrace {

struct EventField {
  enum class Type : uint8_t {
    signed_number,
    unsigned_number,
    text,
    address,  ///< `number`, and in `text` its symbol if that is known
    bytes,    ///< in `text`
  };

  std::string_view name;  ///< the kernel's own
  Type type = Type::unsigned_number;
  uint64_t number = 0;  ///< sign-extended if signed
  std::string_view text;
};

/// The name on the event's line: `print` shows as `tracing_mark_write`.
std::string_view shown_name(std::string_view event);

/// Replaces `body`. An event with no special text, or without a field that its text needs, becomes
/// `name=value` pairs. So where a format leaves out zeros, pass those fields too.
void write_body(std::string_view event, std::span<const EventField> fields, std::string& body);

}  // namespace jitprobe::trace::ftrace
