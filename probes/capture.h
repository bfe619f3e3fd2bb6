// Capturing a site's items in C++, from saved state. It gives the values that a stub would store.
#pragma once

#include <jitprobe/context.h>

#include <array>
#include <cstddef>
#include <span>

#include "probes/site.h"
#include "runtime/format.h"

namespace jitprobe {

using ValueBuffer = std::array<std::byte, format::kMaxValueBytes>;

/// Runs the site's formatters, and returns the part of `buffer` that it has filled.
std::span<const std::byte> capture_values(const Site& site, Context& context, ValueBuffer& buffer);

/// Whether a load from this address would succeed. It takes one system call.
bool is_readable(uint64_t address);

/// Where the context has the low `size` bytes of a physical register.
void* saved_register(const Register& reg, Context& context, size_t size);

}  // namespace jitprobe
