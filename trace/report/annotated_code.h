// A listing with hit counts and typical values.
#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "trace/analysis/profile.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {

uint64_t hits_in(const ProfileData& profile, const Code& code);

/// "parse", and for the second code of that name "parse#2".
std::string code_label(const Code& code, size_t width = 40);

/// "parser.c:42", or nothing if the code at this offset has no source line.
std::string source_at(const Code& code, uint32_t offset);

/// Adds at most about `max_lines` lines of code, those round the hottest probes. Returns the
/// indices of the sites that it showed.
std::set<uint32_t> add_code(Page& page, const ProfileData& profile, const Code& code,
                            size_t max_lines);

}  // namespace jitprobe::trace::report
