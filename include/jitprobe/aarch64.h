// What a callback can reach on AArch64 alone.
#pragma once

#include <jitprobe/context.h>
#include <jitprobe/export.h>

#include <cstdint>

namespace jitprobe {

/// FPSR. Context::fp_control() is FPCR, and Context::flags() is NZCV.
JITPROBE_API uint32_t& fp_status(Context& context);

}  // namespace jitprobe
