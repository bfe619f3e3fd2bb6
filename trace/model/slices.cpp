#include "trace/model/slices.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <tuple>
#include <utility>

#include "runtime/mark_names.h"
#include "trace/model/by_index.h"

namespace jitprobe::trace {
namespace {

constexpr uint64_t kOutermostFrame = UINT64_MAX;

/// The role, and the name of the slice.
std::pair<SliceRole, std::string_view> role_and_name(const SiteDefinition& site) {
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, SliceRole>>({
      {"START_", SliceRole::start_region},
      {"STOP_", SliceRole::stop_region},
      {mark_names::kEnter, SliceRole::enter},
      {mark_names::kExit, SliceRole::exit},
      {mark_names::kUnwind, SliceRole::unwind},
      {mark_names::kHostCall, SliceRole::host_call},
      {mark_names::kHostReturn, SliceRole::host_return},
      {mark_names::kHostThrow, SliceRole::host_throw},
  });
  const std::string_view name = site.name;
  if (site.kind == ProbeKind::begin) return {SliceRole::begin, name};
  if (site.kind == ProbeKind::end) return {SliceRole::end, {}};
  if (site.kind == ProbeKind::mark) {
    for (const auto& [prefix, role] : kPrefixes) {
      if (name.starts_with(prefix)) return {role, name.substr(prefix.size())};
    }
  }
  return {SliceRole::none, {}};
}

uint64_t frame_of(const Hit& hit, const SliceBuilder::SiteRole& site) {
  uint64_t frame = 0;
  std::memcpy(&frame, hit.values.data() + site.frame_offset, sizeof(frame));
  return frame;
}

/// Whether this end belongs to a begin that made no slice.
bool ends_too_deep(uint64_t& too_deep) {
  if (too_deep == 0) return false;
  --too_deep;
  return true;
}

}  // namespace

const SliceBuilder::SiteRole& SliceBuilder::learn(const Site& site) {
  SiteRole& role = element(roles_, site.index);
  role.known = true;
  std::tie(role.role, role.name) = role_and_name(site.definition);
  role.name_index = name_indices_.try_emplace(role.name, name_indices_.size()).first->second;
  const bool is_landing = site.definition.kind == ProbeKind::mark &&
                          site.definition.name.starts_with(mark_names::kLanding);
  if (role.role == SliceRole::none && !is_landing) return role;
  for (const Field& field : site.definition.fields) {
    if (field.kind == FieldKind::integer && field.size == 8 && field.text == "frame") {
      role.has_frame = true;
      role.frame_offset = field.offset;
    }
  }
  return role;
}

SliceBuilder::Step SliceBuilder::add(const Hit& hit) {
  now_ = hit.time;
  const SiteRole& site = role_of(*hit.site);
  if (site.role == SliceRole::none && !site.has_frame) return {};
  ThreadSlices& thread = element(threads_, hit.thread->index);
  ended_.clear();
  const Slice* begun = nullptr;
  switch (site.role) {
    case SliceRole::begin: begun = push(thread, hit, site, SliceKind::probe); break;
    case SliceRole::enter: begun = push(thread, hit, site, SliceKind::function); break;
    case SliceRole::end: end_probe(thread, hit, site); break;
    case SliceRole::exit:
    case SliceRole::unwind: end_function(thread, site); break;
    case SliceRole::host_call: thread.host_calls.push_back(thread.stack.size()); break;
    case SliceRole::host_return:
    case SliceRole::host_throw: return_to_host(thread); break;
    case SliceRole::start_region:
      begun = start_region(thread.regions[site.name_index], hit, site);
      break;
    case SliceRole::stop_region: stop_region(thread.regions[site.name_index]); break;
    case SliceRole::none:  // a landing
      while (!thread.stack.empty() && thread.stack.back().frame < frame_of(hit, site)) {
        pop(thread, SliceEnding::unwound);
      }
      break;
  }
  return {ended_, begun};
}

std::span<const Slice> SliceBuilder::finish() {
  ended_.clear();
  for (const ThreadSlices& thread : std::exchange(threads_, {})) {
    for (const Open& open : thread.stack) close(open.slice, SliceEnding::never);
    for (const auto& [name, regions] : thread.regions) {
      for (const Slice& slice : regions.open) close(slice, SliceEnding::never);
    }
  }
  counts_.never_ended += ended_.size();
  std::ranges::sort(ended_, std::greater(), &Slice::id);
  return ended_;
}

inline Slice SliceBuilder::new_slice(const Hit& hit, const SiteRole& site, SliceKind kind,
                                     size_t depth) {
  return {.id = next_id_++,
          .parent = Slice::kNoParent,
          .start = hit.time,
          .end = hit.time,
          .thread = hit.thread,
          .site = hit.site,
          .name = site.name,
          .name_index = site.name_index,
          .depth = static_cast<uint32_t>(depth),
          .kind = kind,
          .ending = SliceEnding::never};
}

inline void SliceBuilder::close(const Slice& slice, SliceEnding ending) {
  Slice& closed = ended_.emplace_back(slice);
  closed.end = now_;
  closed.ending = ending;
  if (ending == SliceEnding::unwound) ++counts_.unwound;
}

inline void SliceBuilder::pop(ThreadSlices& thread, SliceEnding ending) {
  const Slice& slice = thread.stack.back().slice;
  if (slice.kind == SliceKind::function) --thread.functions;
  close(slice, ending);
  thread.stack.pop_back();
  thread.too_deep = 0;
}

const Slice* SliceBuilder::push(ThreadSlices& thread, const Hit& hit, const SiteRole& site,
                                SliceKind kind) {
  std::vector<Open>& stack = thread.stack;
  uint64_t frame = stack.empty() ? kOutermostFrame : stack.back().frame;
  if (site.has_frame) {
    frame = frame_of(hit, site);
    while (!stack.empty() && stack.back().frame <= frame) pop(thread, SliceEnding::unwound);
  }
  if (stack.size() == kMaxDepth) {
    ++thread.too_deep;
    ++counts_.too_deep;
    return nullptr;
  }
  const uint64_t parent = stack.empty() ? Slice::kNoParent : stack.back().slice.id;
  stack.push_back({new_slice(hit, site, kind, stack.size()), frame, site.has_frame});
  stack.back().slice.parent = parent;
  if (kind == SliceKind::function) ++thread.functions;
  return &stack.back().slice;
}

void SliceBuilder::end_probe(ThreadSlices& thread, const Hit& hit, const SiteRole& site) {
  if (ends_too_deep(thread.too_deep)) return;
  const std::vector<Open>& stack = thread.stack;
  if (site.has_frame) {
    const uint64_t frame = frame_of(hit, site);
    while (!stack.empty() && stack.back().frame <= frame) {
      const bool is_own = stack.back().owns_frame && stack.back().frame == frame;
      pop(thread, is_own ? SliceEnding::normal : SliceEnding::unwound);
      if (is_own) return;
    }
  } else if (stack.size() > thread.functions) {
    while (stack.back().slice.kind != SliceKind::probe) pop(thread, SliceEnding::unwound);
    pop(thread, SliceEnding::normal);
    return;
  }
  ++counts_.never_begun;
}

// An exit closes all above its entry. An unwind has no name, and means the innermost function.
void SliceBuilder::end_function(ThreadSlices& thread, const SiteRole& site) {
  if (ends_too_deep(thread.too_deep)) return;
  const bool is_exit = site.role == SliceRole::exit;
  const size_t floor = thread.host_calls.empty() ? 0 : thread.host_calls.back();
  while (thread.functions > 0 && thread.stack.size() > floor) {
    const Slice& top = thread.stack.back().slice;
    const bool is_own =
        top.kind == SliceKind::function && (!is_exit || top.name_index == site.name_index);
    pop(thread, is_own && is_exit ? SliceEnding::normal : SliceEnding::unwound);
    if (is_own) return;
  }
  ++counts_.never_begun;
}

void SliceBuilder::return_to_host(ThreadSlices& thread) {
  size_t floor = 0;
  if (!thread.host_calls.empty()) {
    floor = thread.host_calls.back();
    thread.host_calls.pop_back();
  }
  while (thread.functions > 0 && thread.stack.size() > floor) pop(thread, SliceEnding::unwound);
}

const Slice* SliceBuilder::start_region(Regions& regions, const Hit& hit, const SiteRole& site) {
  if (regions.open.size() == kMaxDepth) {
    ++regions.too_deep;
    ++counts_.too_deep;
    return nullptr;
  }
  return &regions.open.emplace_back(new_slice(hit, site, SliceKind::region, regions.open.size()));
}

void SliceBuilder::stop_region(Regions& regions) {
  if (ends_too_deep(regions.too_deep)) return;
  if (regions.open.empty()) {
    ++counts_.never_begun;
    return;
  }
  close(regions.open.back(), SliceEnding::normal);
  regions.open.pop_back();
}

}  // namespace jitprobe::trace
