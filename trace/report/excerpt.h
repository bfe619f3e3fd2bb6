// The part of a listing that is worth a screen.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "printer/listing.h"
#include "trace/model/sink.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {

std::vector<ListingLine> lines_of(format::Architecture architecture, const Code& code,
                                  std::span<const uint32_t> starts = {});

/// Of so many lines, as many of the `hottest` as fit with their context, which then widens to fill
/// the room.
std::set<size_t> choose_lines(size_t count, std::span<const size_t> hottest, size_t max_lines);

/// Says how many lines are left out, if any.
void add_gap(Page& page, size_t lines);

}  // namespace jitprobe::trace::report
