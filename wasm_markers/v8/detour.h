// Redirects functions of the running x86-64 program. No other thread may be running them.
#pragma once

#include <cstdint>
#include <span>

namespace jitprobe::v8 {

/// Sends every call of `function` to `replacement`.
void replace_function(void* function, void* replacement);

/// Returns code that does what `function` does now, and goes on doing so once that is replaced.
/// Throws if its first instructions can't be moved.
void* preserve_function(void* function);

/// It is never freed. Throws if the system forbids new code.
void* executable_copy(std::span<const uint8_t> code);

}  // namespace jitprobe::v8
