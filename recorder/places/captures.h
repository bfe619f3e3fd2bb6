// What `--capture` asks for at a place in machine code: "rax,u32[rdi+8],string[rsi]".
#pragma once

#include <jitprobe/description.h>

#include "probes/place.h"

namespace jitprobe::places {

/// It lacks its name. Throws, with the cause, if an item is wrong.
Probe probe_for(const Place& place);

}  // namespace jitprobe::places
