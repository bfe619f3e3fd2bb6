// What the agent tells the user, from inside their program.
#pragma once

#include <fmt/core.h>
#include <jitprobe/session.h>

#include <cstdio>
#include <string_view>

namespace jitprobe::v8 {

inline void warn(std::string_view message) {
  std::fputs(fmt::format("jitprobe: {}\n", message).c_str(), stderr);
}

/// Says it now, and again whenever the trace is read.
inline void warn_of_loss(std::string_view message) {
  warn(message);
  report_loss(message);
}

}  // namespace jitprobe::v8
