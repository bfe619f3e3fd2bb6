#include "wasm_markers/v8/mark_sites.h"

#include <fmt/core.h>
#include <jitprobe/probe.h>

#include <utility>

#include "printer/escape.h"
#include "wasm_markers/v8/messages.h"

namespace jitprobe::v8 {

void MarkSites::add_name(const Marker& marker) {
  const std::scoped_lock lock(mutex_);
  MarkSite& site = sites_[marker.id];
  if (site.name.empty()) {
    site = {.name = marker.name};
  } else if (site.name != marker.name && !std::exchange(site.warned_of_clash, true)) {
    warn(fmt::format(
        "the markers '{0}' and '{1}' both have the id {2:#x}, so the trace calls both '{0}'; "
        "change one id",
        escaped(site.name), escaped(marker.name), marker.id));
  }
}

std::vector<uint8_t> MarkSites::code_for(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  MarkSite& site = sites_[id];
  if (site.code.empty()) {
    site.code = emit_probe({.kind = ProbeKind::mark,
                            .name = site.name,
                            .mark_id = id,
                            .mark_source = MarkSource::wasm});
  }
  return site.code;
}

}  // namespace jitprobe::v8
