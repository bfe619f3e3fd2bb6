// Typical values, in a few words each.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "trace/analysis/values.h"

namespace jitprobe::trace::report {

/// "rsi = 42", "rax = 0 (75%), 1 (25%)", "rdi = 1 to 5000". It is safe for a terminal.
std::string typical_text(const FieldValues& values);

/// Those of all fields, on at most `max_lines` lines of about `width` characters.
std::vector<std::string> typical_lines(std::span<const FieldValues> fields, size_t width,
                                       size_t max_lines);

}  // namespace jitprobe::trace::report
