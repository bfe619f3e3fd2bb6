// Capturing a site's items in C++, from saved state. It gives the values that a stub would store.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "jit/sites/shapes.h"
#include "runtime/format.h"

namespace jitprobe {

/// With room for a formatter's NUL.
using ValueBuffer = std::array<std::byte, format::kMaxValueBytes + 1>;

/// Runs the formatters, and returns the part of `buffer` that it has filled.
std::span<const std::byte> capture_values(const Description& description, jitprobe_context& context,
                                          ValueBuffer& buffer);

}  // namespace jitprobe
