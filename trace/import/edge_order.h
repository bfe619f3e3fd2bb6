// Puts the begins and ends of one time into an order in which they nest. A part of Timeline.
//
// Writers with a coarse clock, or that sort by time alone, leave them in any order. On each track,
// the ends of earlier slices go first, the innermost leading, and then the begins, the longest
// leading. An event only ever moves forward, and only as far as it must.
#pragma once

#include <cstdint>
#include <span>

#include "trace/import/backlog_records.h"

namespace jitprobe::trace::backlog {

/// `entries` are sorted by time. It pairs the plain begins and ends too: see Record::value.
void order_edges(std::span<Entry> entries, Records& records, uint32_t no_name);

}  // namespace jitprobe::trace::backlog
