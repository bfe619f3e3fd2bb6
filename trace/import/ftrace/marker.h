// What programs write to trace_marker, in the forms of Android's atrace and OpenHarmony's hitrace.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jitprobe::trace::ftrace {

struct Marker {
  enum class Kind : uint8_t {
    text,           ///< none of the others
    damaged,        ///< it starts as one of them, but lacks a field
    begin,          ///< B|pid|name
    end,            ///< E, E|pid
    instant,        ///< I|pid|name
    counter,        ///< C|pid|name|value
    async_begin,    ///< S|pid|name|cookie, G|pid|track|name|cookie
    async_end,      ///< F|pid|name|cookie, H|pid|track|cookie
    track_instant,  ///< N|pid|track|name
  };

  Kind kind = Kind::text;
  uint32_t pid = 0;
  std::string_view name;
  std::string_view track;
  std::string_view cookie;
  double value = 0;
  std::string_view tags;  ///< OpenHarmony's level and what follows it: "M62|key=value"
};

Marker parse_marker(std::string_view text);

}  // namespace jitprobe::trace::ftrace
