#include "trace/text/hit_text.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "printer/escape.h"
#include "printer/values.h"
#include "trace/model/by_index.h"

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

std::string label_of(const SiteDefinition& site, const SliceBuilder::SiteRole& slice) {
  if (slice.role == SliceRole::enter) return "  enter " + escaped(slice.name);
  if (slice.role == SliceRole::exit) return "  exit " + escaped(slice.name);
  if (!event_name(slice.role).empty()) return fmt::format("  {}", event_name(slice.role));
  std::string name = with_tag(escaped(site.name), site);
  if (!name.empty()) name.insert(0, " ");
  switch (site.kind) {
    case ProbeKind::mark: return fmt::format("  mark 0x{:x}{}", site.mark_id, name);
    case ProbeKind::begin: return "  begin" + name;
    case ProbeKind::end: return "  end";
    case ProbeKind::print: return name.empty() ? name : " " + name;
    default: return name.empty() ? "  snapshot" : " " + name;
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
  if (thread.process == nullptr) return fmt::format("?/{}", thread.tid);
  return fmt::format("{}/{}", thread.process->pid, thread.tid);
}

std::string_view HitText::follow(const Hit& hit) {
  ended_ = slices_.add(hit).ended;
  const SliceBuilder::SiteRole& site = slices_.role_of(*hit.site);
  return site.role == SliceRole::end && !ended_.empty() ? ended_.back().name : site.name;
}

void HitText::append_followed(std::string& out, const Hit& hit) {
  const SiteText& site = text_of(*hit.site);
  append_seconds(out, hit.time - start_time_);
  out += text_of(*hit.thread);
  out += site.label;
  append_ended_slices(out);
  append_items_of(out, site, hit);
  out += '\n';
}

void HitText::append_ended_slices(std::string& out) const {
  std::span<const Slice> ended = ended_;
  if (!ended.empty() && ended.back().ending == SliceEnding::normal) {
    if (ended.back().kind == SliceKind::probe && !ended.back().name.empty()) {
      append_escaped(out += ' ', ended.back().name);
    }
    ended = ended.first(ended.size() - 1);
  }
  for (const Slice& slice : ended) {
    append_escaped(out += &slice == ended.data() ? ", unwinding " : ", ", slice.name);
  }
}

void HitText::append_items_of(std::string& out, const SiteText& site, const Hit& hit) {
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
  SiteText& text =
      known.emplace(SiteText{site.definition, label_of(site.definition, slices_.role_of(site))});
  for (std::string& own : text.definition.texts) own = escaped_lines(own);
  const auto [shape, is_new] = escaped_fields_.try_emplace(site.definition.fields.begin());
  if (is_new) shape->second = escaped_fields(site.definition.fields);
  text.definition.fields = shape->second;
  text.has_rows = std::ranges::any_of(shape->second, [](const Field& field) {
    return field.row || field.kind == FieldKind::memory;
  });
  return text;
}

const std::string& HitText::text_of(const Thread& thread) {
  std::string& text = element(threads_, thread.index);
  if (text.empty()) text = "  " + ids_of(thread);
  return text;
}

}  // namespace jitprobe::trace
