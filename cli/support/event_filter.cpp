#include "cli/support/event_filter.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/support/filters.h"

namespace jitprobe::cli {
namespace {

bool any_matches(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches(pattern, name); });
}

}  // namespace

bool EventFilter::wants_thread(const trace::Thread* thread) {
  const std::vector<std::string>& patterns = selection_.threads;
  if (patterns.empty() || thread == nullptr) return patterns.empty();
  const auto [verdict, is_new] = threads_.try_emplace(thread->index);
  if (is_new) {
    verdict->second =
        any_matches(patterns, thread->name) || any_matches(patterns, id_text(*thread)) ||
        (thread->process != nullptr &&
         any_matches(patterns, fmt::format("{}/{}", id_text(*thread->process), id_text(*thread))));
  }
  return verdict->second;
}

bool EventFilter::wants_name(std::string_view name) const {
  return selection_.sites.empty() || any_matches(selection_.sites, std::string(name));
}

bool EventFilter::wants_site(const trace::Site& site, std::string_view slice) {
  if (selection_.sites.empty()) return true;
  const auto [entry, is_new] = sites_.try_emplace(site.index);
  SiteVerdict& verdict = entry->second;
  if (is_new || verdict.slice != slice) {
    const SiteDefinition& definition = site.definition;
    const auto is_id = [&](const std::string& text) {
      return text == fmt::format("{:#x}", definition.mark_id) ||
             text == fmt::format("0x{:X}", definition.mark_id) ||
             text == std::to_string(definition.mark_id);
    };
    verdict = {slice, wants_name(definition.name) || (!slice.empty() && wants_name(slice)) ||
                          (definition.kind == ProbeKind::mark &&
                           std::ranges::any_of(selection_.sites, is_id))};
  }
  return verdict.wanted;
}

}  // namespace jitprobe::cli
