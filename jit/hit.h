#pragma once

#include <jitprobe/context.h>

#include "probes/site.h"

namespace jitprobe {

/// The C++ side of a hit, on a stack of our own with the program's state saved. It runs the site's
/// callback, or captures its items: for formatters, or to print when nothing is recorded.
void handle_hit(const Site& site, Context& context) noexcept;

}  // namespace jitprobe
