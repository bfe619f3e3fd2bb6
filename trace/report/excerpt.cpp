#include "trace/report/excerpt.h"

#include <fmt/core.h>

#include <algorithm>

namespace jitprobe::trace::report {
namespace {

/// The lines on each side that it takes to recognise a place.
constexpr size_t kContext = 2;

}  // namespace

std::vector<ListingLine> lines_of(format::Architecture architecture, const Code& code,
                                  std::span<const uint32_t> starts) {
  std::vector<ProbeExtent> probes;
  probes.reserve(code.sites.size());
  for (const PlacedSite& placed : code.sites) probes.push_back({placed.offset, placed.size});
  return list_code(architecture, code.bytes, code.address, probes, starts);
}

std::set<size_t> choose_lines(size_t count, std::span<const size_t> hottest, size_t max_lines) {
  std::set<size_t> chosen;
  const auto widen = [&](size_t center, size_t reach) {
    for (size_t i = center - std::min(center, reach); i <= center + reach && i < count; ++i) {
      chosen.insert(i);
    }
  };
  if (count <= max_lines) {
    widen(0, count);
    return chosen;
  }
  size_t shown = 0;
  for (; shown < hottest.size() && chosen.size() + (2 * kContext) < max_lines; ++shown) {
    widen(hottest[shown], kContext);
  }
  for (size_t reach = kContext + 1; reach < max_lines; ++reach) {
    for (size_t i = 0; i < shown && chosen.size() + 2 <= max_lines; ++i) widen(hottest[i], reach);
  }
  // To say that one line is left out would take a line too.
  for (const size_t i : std::set(chosen)) {
    if (chosen.contains(i + 2) || i + 2 == count) chosen.insert(i + 1);
    if (i == 1) chosen.insert(0);
  }
  return chosen;
}

void add_gap(Page& page, size_t lines) {
  if (lines > 0) page.line(page.dim(fmt::format("{:24}… {}", "", quantity(lines, "line(s)"))));
}

}  // namespace jitprobe::trace::report
