// What sites are called, by every reader. Nothing here is escaped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "probes/definitions.h"

namespace jitprobe::trace {

/// The name of a mark that was given none. Empty for most ids.
constexpr std::string_view default_mark_name(uint32_t id) {
  switch (id) {
    case 0x1001: return "START_BENCHMARK";
    case 0x1002: return "STOP_BENCHMARK";
    case 0x1003: return "START_ROI";
    case 0x1004: return "STOP_ROI";
    default: return {};
  }
}

/// Of the marks START_X and STOP_X.
bool starts_region(const SiteDefinition& site);
bool stops_region(const SiteDefinition& site);

/// The name of the slice that it begins, or that it ends by name. Empty for any other site.
std::string_view slice_name_of(const SiteDefinition& site);

/// "loop", "end gc", "enter parse", "mark 0x7". A tag is left to with_tag().
std::string label_of(const SiteDefinition& site);

std::string_view name_of(ProbeKind kind);

}  // namespace jitprobe::trace
