// The values of options that pick from a trace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jitprobe::cli {

/// Takes 1 or more, also as 10,000 or 10_000. Throws UsageError, which names `option`.
uint64_t parse_count(std::string_view option, std::string_view text);

/// Whether `name` is `pattern`, or matches it as in a shell.
bool matches(const std::string& pattern, const std::string& name);

}  // namespace jitprobe::cli
