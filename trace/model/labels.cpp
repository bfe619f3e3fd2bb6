#include "trace/model/labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/mark_names.h"

namespace jitprobe::trace {
namespace {

bool is_plain_mark(const SiteDefinition& site) {
  return site.kind == ProbeKind::mark && site.role <= SiteRole::plain;
}

std::string joined(std::string_view word, std::string_view name) {
  return name.empty() ? std::string(word) : fmt::format("{} {}", word, name);
}

std::string label_of_print(const SiteDefinition& site) {
  const Field* text = std::ranges::find(site.fields, FieldKind::text, &Field::kind);
  if (text == site.fields.end()) return "print";
  const std::string& first =
      text->stands_for_text() && !site.texts.empty() ? site.texts[0] : text->text;
  return fmt::format("print \"{}\"", first.substr(0, first.find('\n')));
}

}  // namespace

bool starts_region(const SiteDefinition& site) {
  return is_plain_mark(site) && site.name.starts_with("START_");
}

bool stops_region(const SiteDefinition& site) {
  return is_plain_mark(site) && site.name.starts_with("STOP_");
}

std::string_view slice_name_of(const SiteDefinition& site) {
  const std::string_view name = site.name;
  if (starts_region(site) || stops_region(site)) return name.substr(name.find('_') + 1);
  if (site.role == SiteRole::enter || site.role == SiteRole::exit)
    return mark_names::subject_of(name);
  const bool is_named_end = site.kind == ProbeKind::end && site.role != SiteRole::innermost;
  return site.kind == ProbeKind::begin || is_named_end ? name : std::string_view();
}

std::string label_of(const SiteDefinition& site) {
  switch (site.role) {
    case SiteRole::enter: return joined("enter", slice_name_of(site));
    case SiteRole::exit: return joined("exit", slice_name_of(site));
    case SiteRole::unwind: return "exception";
    case SiteRole::host_call: return "call from JavaScript";
    case SiteRole::host_return: return "return to JavaScript";
    case SiteRole::host_throw: return "throw to JavaScript";
    case SiteRole::key_digit: return fmt::format("key digit {:x}", site.mark_id % 16);
    case SiteRole::stack_switch: return "switch of stacks";
    default: break;
  }
  if (site.kind == ProbeKind::begin || site.kind == ProbeKind::end) {
    return joined(name_of(site.kind), site.name);
  }
  if (!site.name.empty()) return site.name;
  if (site.kind == ProbeKind::mark) return fmt::format("mark {:#x}", site.mark_id);
  return site.kind == ProbeKind::print ? label_of_print(site) : std::string(name_of(site.kind));
}

std::string_view name_of(ProbeKind kind) {
  constexpr std::array kNames = {"print", "snapshot", "mark", "begin", "end", "count", "callback"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace jitprobe::trace
