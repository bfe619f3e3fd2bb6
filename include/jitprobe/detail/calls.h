// The C++ API is inline, and rests on the C one. So no type of a standard library crosses into
// libjitprobe, and your compiler and its library need not be those that it was built with.
#pragma once

#include <jitprobe/adapter.h>
#include <jitprobe/exception.h>

#include <string_view>

namespace jitprobe::detail {

inline void succeed(jitprobe_status status) {
  if (status != JITPROBE_OK) throw Exception(jitprobe_error_message());
}

inline jitprobe_text to_c(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace jitprobe::detail
