// The agent for Chromium.
#pragma once

#include <jitprobe/export.h>

/// Starts capture in this process and its forks, or reports why it can't. Call it before `main`.
extern "C" JITPROBE_API void jitprobe_start_in_chromium(bool sandboxed);
