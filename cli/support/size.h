// Sizes as people write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jitprobe::cli {

/// Takes 65536, 64K, 1.5M, 1MiB, 1mb or 2 G. Every unit is a power of 1024. Throws UsageError,
/// which names `option`.
uint64_t parse_size(std::string_view option, std::string_view text);

/// "192.0 KiB"
std::string size_text(uint64_t bytes);

}  // namespace jitprobe::cli
