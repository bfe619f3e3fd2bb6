// Keeps a trace file that is cut short, as by `> trace.jpt`, from ending the process. Hit-safe.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jitprobe {

/// Notes that chunks of a trace are mapped in this range.
void add_trace_memory(const void* start, size_t size) noexcept;
void remove_trace_memory(const void* start) noexcept;

/// For a handler of SIGBUS. If the address is in such a range, it puts zeros that nobody reads in
/// the place of that chunk, and returns true.
bool absorb_bus_error(const void* address) noexcept;

/// How many chunks that has happened to since the last call.
uint32_t take_absorbed_chunks() noexcept;

/// Replaces whatever is mapped there with zeros, at once.
bool map_zeros(void* address, size_t size) noexcept;

}  // namespace jitprobe
