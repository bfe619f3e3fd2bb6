#pragma once

#include <jitprobe/jitprobe.h>

#include <string_view>

#include "jit/sites/dispatch.h"

namespace jitprobe {

/// The C++ side of a hit, on a stack of our own with the program's state saved. It runs the site's
/// callback, or captures its items: for formatters, or to print when nothing is recorded. Nothing
/// leaves it but the unwinding of a thread that is cancelled.
void handle_hit(SiteNumber number, jitprobe_context& context);

void report_exception(SiteNumber number, std::string_view what);

}  // namespace jitprobe
