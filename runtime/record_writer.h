#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace jitprobe {

/// Does from C++ what a stub does: records one hit of a site, if there is a recording.
/// `values` has at most format::kMaxValueBytes.
void write_record(uint32_t site, bool timed, std::span<const std::byte> values);

}  // namespace jitprobe
