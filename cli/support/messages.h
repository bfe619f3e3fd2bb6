// What commands tell the user, on standard error.
#pragma once

#include <string_view>

#include "trace/model/health.h"

namespace jitprobe::cli {

/// Writes "jitprobe: " and the message. Escape any users' text in it first.
void say(std::string_view message);

/// Every command that reads a trace ends with this.
void show_warnings(const trace::Health& health);

}  // namespace jitprobe::cli
