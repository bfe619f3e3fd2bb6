#include "trace/text/hit_text.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "printer/escape.h"
#include "printer/values.h"
#include "trace/model/by_index.h"
#include "trace/model/labels.h"

namespace jitprobe::trace {
namespace {

void for_each_line(std::string_view text, auto visit) {
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    visit(text.substr(start, end - start));
    start = end + 1;
  }
}

std::string escaped_lines(std::string_view text) {
  std::string out;
  for_each_line(text, [&](std::string_view line) { out += escaped(line) + '\n'; });
  out.pop_back();
  return out;
}

Fields escaped_fields(Fields fields) {
  for (Field& field : fields.edit()) {
    field.text = field.kind == FieldKind::text ? escaped_lines(field.text) : escaped(field.text);
    for (std::string& name : field.bit_names) name = escaped(name);
  }
  return fields;
}

/// A print needs none, and a user's mark shows its id too.
std::string heading_of(const SiteDefinition& site) {
  if (site.kind == ProbeKind::end) return "  end";
  if (site.kind == ProbeKind::print && site.name.empty() && !site.tag) return "";
  const std::string label = site.kind == ProbeKind::print ? site.name : label_of(site);
  const bool shows_id = site.kind == ProbeKind::mark && label == site.name;
  return (shows_id ? fmt::format("  mark {:#x} ", site.mark_id) : "  ") +
         with_tag(escaped(label), site);
}

void append_ended_slices(std::string& out, const Hit& hit, std::span<const Slice* const> ended) {
  const bool has_own = !ended.empty() && ended.back()->ending == SliceEnding::normal;
  if (hit.site->definition.kind == ProbeKind::end) {
    const std::string_view name = has_own ? ended.back()->name : hit.site->definition.name;
    if (!name.empty()) append_escaped(out += ' ', name);
  }
  for (size_t i = 0; i + (has_own ? 1 : 0) < ended.size(); ++i) {
    append_escaped(out += i == 0 ? ", unwinding " : ", ", ended[i]->name);
  }
}

}  // namespace

void append_seconds(std::string& out, int64_t nanoseconds) {
  constexpr int64_t kPerSecond = 1'000'000'000;
  const int64_t size = std::abs(nanoseconds);
  std::array<char, 32> text{};
  char* end = nanoseconds < 0
                  ? fmt::format_to(text.data(), "{:>4}", fmt::format("-{}", size / kPerSecond))
                  : fmt::format_to(text.data(), FMT_COMPILE("{:4}"), size / kPerSecond);
  // The leading 1 keeps the fraction's zeros, and makes way for the point.
  char* point = end;
  end = fmt::format_to(point, FMT_COMPILE("{}"), kPerSecond + (size % kPerSecond));
  *point = '.';
  out.append(text.data(), end - text.data());
}

std::string ids_of(const Thread& thread) {
  return (thread.process != nullptr ? id_text(*thread.process) : "?") + "/" + id_text(thread);
}

void HitText::append(std::string& out, const Hit& hit, const SliceStep& step) {
  const SiteText& site = text_of(*hit.site);
  hit.is_timed ? append_seconds(out, hit.time - start_time_) : void(out += "             -");
  out += text_of(*hit.thread);
  out += site.label;
  append_ended_slices(out, hit, step.ended);
  if (step.begun != nullptr && step.begun->ending == SliceEnding::abandoned) out += ", never ended";
  append_items_of(out, site, hit);
  out += '\n';
}

void HitText::append_items_of(std::string& out, const SiteText& site, const Hit& hit) {
  if (site.is_one_line) {
    const size_t start = (out += "  ").size();
    append_items(out, site.definition, hit.values);
    if (out.size() == start) out.resize(start - 2);
    return;
  }
  items_.clear();
  append_items(items_, site.definition, hit.values);
  if (items_.ends_with('\n')) items_.pop_back();
  if (items_.empty()) return;
  if (!site.has_rows && items_.find('\n') == std::string::npos) {
    out.append("  ").append(items_);
    return;
  }
  for_each_line(items_, [&](std::string_view line) {
    out.append(line.empty() ? "\n" : "\n        ").append(line);
  });
}

const HitText::SiteText& HitText::text_of(const Site& site) {
  std::optional<SiteText>& known = element(sites_, site.index);
  if (known) return *known;
  SiteText& text = known.emplace(SiteText{site.definition, heading_of(site.definition)});
  for (std::string& own : text.definition.texts) own = escaped_lines(own);
  const auto [shape, is_new] = escaped_fields_.try_emplace(site.definition.fields.begin());
  if (is_new) shape->second = escaped_fields(site.definition.fields);
  text.definition.fields = shape->second;
  text.has_rows = std::ranges::any_of(shape->second, [](const Field& field) {
    return field.row || field.kind == FieldKind::memory;
  });
  const auto breaks = [](const std::string& part) { return part.find('\n') != std::string::npos; };
  text.is_one_line = !text.has_rows && std::ranges::none_of(text.definition.texts, breaks) &&
                     std::ranges::none_of(shape->second, breaks, &Field::text);
  return text;
}

const std::string& HitText::text_of(const Thread& thread) {
  std::string& text = element(threads_, thread.index);
  if (text.empty()) text = "  " + ids_of(thread);
  return text;
}

}  // namespace jitprobe::trace
