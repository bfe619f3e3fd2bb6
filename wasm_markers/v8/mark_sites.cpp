#include "wasm_markers/v8/mark_sites.h"

#include <fmt/core.h>
#include <jitprobe/probe.h>

#include <utility>

#include "printer/escape.h"
#include "runtime/mark_names.h"
#include "wasm_markers/v8/messages.h"
#include "wasm_markers/v8/parameters.h"

namespace jitprobe::v8 {

void MarkSites::add_name(const wasm::NamedMarker& marker) {
  const std::scoped_lock lock(mutex_);
  MarkSite& site = sites_.try_emplace(marker.id, MarkSite{.values = marker.values}).first->second;
  // The compiler tells only the id, so a probe must suit every marker that has it.
  if (site.values != marker.values && !std::exchange(site.has_mixed_values, true)) {
    warn_of_loss(fmt::format(
        "markers with the id {:#x} have different values, which are not recorded; change one id",
        marker.id));
    site.values.clear();
    site.code.clear();
  }
  if (site.name.empty()) {
    site.name = marker.name;
    site.is_listed = marker.is_listed;
    site.code.clear();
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
  if (!site.code.empty()) return site.code;
  if (site.is_listed && site.name.starts_with(mark_names::kCount)) {
    site.code = emit_probe(
        {.kind = ProbeKind::count, .name = std::string(mark_names::subject_of(site.name))});
  } else {
    site.code =
        emit_probe({.kind = ProbeKind::mark,
                    .name = site.name,
                    .items = items_for(site.values),
                    .mark_id = id,
                    .mark_source = MarkSource::wasm,
                    .role = site.is_listed ? mark_names::role_of(site.name) : SiteRole::plain});
  }
  return site.code;
}

}  // namespace jitprobe::v8
