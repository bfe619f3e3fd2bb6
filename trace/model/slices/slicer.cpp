#include "trace/model/slices/slicer.h"

#include <utility>

#include "probes/stored_values.h"
#include "trace/model/by_index.h"
#include "trace/model/labels.h"

namespace jitprobe::trace {
namespace {

constexpr uint64_t kOutermostFrame = UINT64_MAX;

/// Whether this end belongs to a begin that made no slice.
bool ends_too_deep(SliceStack& stack) {
  if (stack.too_deep == 0) return false;
  --stack.too_deep;
  return true;
}

uint64_t distance(uint64_t one, uint64_t other) { return one > other ? one - other : other - one; }

}  // namespace

bool may_be_placed(const SiteDefinition& site) {
  return site.kind == ProbeKind::begin && site.field_with(ItemRole::frame) == nullptr;
}

bool needs_rehearsal(const SiteDefinition& site) {
  if (may_be_placed(site)) return site.is_filtered() || site.field_with(ItemRole::key) != nullptr;
  return site.kind == ProbeKind::end && !slice_name_of(site).empty() &&
         site.field_with(ItemRole::frame) == nullptr;
}

void Slicer::add(const Site& site) {
  const SiteDefinition& definition = site.definition;
  Rule& rule = element(rules_, site.index);
  if (definition.kind == ProbeKind::begin) rule.action = Action::begin;
  if (definition.kind == ProbeKind::end) rule.action = Action::end;
  if (starts_region(definition)) rule.action = Action::start_region;
  if (stops_region(definition)) rule.action = Action::stop_region;
  if (definition.kind == ProbeKind::mark && definition.role >= SiteRole::enter) {
    rule.action = Action::by_role;
  }
  if (rule.action == Action::none) return;
  rule.name = slice_name_of(definition);
  rule.name_id = name_ids_.try_emplace(rule.name, name_ids_.size()).first->second;
  rule.key = definition.field_with(ItemRole::key);
  rule.frame = definition.field_with(ItemRole::frame);
  is_filtered_.resize(name_ids_.size());
  if (rule.action == Action::begin && definition.is_filtered()) is_filtered_[rule.name_id] = true;
}

[[gnu::flatten]] SliceStep Slicer::follow(const Hit& hit, Rule& rule) {
  slices_.advance(hit.time);
  ThreadSlices& thread = element(threads_, hit.thread->index);
  SliceStep step;
  switch (rule.action) {
    case Action::begin:
      if (hit.fate == Fate::abandoned) {
        step.begun = abandon(hit, rule);
      } else if (rule.key != nullptr) {
        const KeyedId id = {hit.thread->process, rule.name_id, integer_of(*rule.key, hit.values)};
        step.begun = begin_keyed(hit, rule, id, SliceKind::probe);
      } else {
        step.begun = rule.frame != nullptr ? push(hit, rule, thread, SliceKind::probe)
                                           : begin_by_name(hit, rule, thread);
      }
      break;
    case Action::end:
      if (hit.fate != Fate::skipped && end_probe(hit, rule, thread)) break;
      step.is_idle = hit.fate == Fate::skipped || is_filtered_[rule.name_id];
      if (!step.is_idle) ++slices_.counts.never_begun;
      break;
    case Action::start_region:
    case Action::stop_region: {
      const KeyedId id = {hit.thread, rule.name_id, std::exchange(thread.key, 0)};
      if (!hit.is_timed) break;
      if (rule.action == Action::start_region) {
        step.begun = begin_keyed(hit, rule, id, SliceKind::region);
      } else if (!end_keyed(hit, id)) {
        ++slices_.counts.never_begun;
      }
      break;
    }
    default:
      step.begun = follow_role(hit, rule, thread);
      step.is_idle = hit.site->definition.role == SiteRole::key_digit;
  }
  if (step.begun == nullptr || step.begun->ending == SliceEnding::never)
    step.ended = slices_.ended();
  return step;
}

const Slice* Slicer::follow_role(const Hit& hit, Rule& rule, ThreadSlices& thread) {
  const SiteDefinition& site = hit.site->definition;
  SliceStack& stack = *thread.stack;
  switch (site.role) {
    case SiteRole::enter: return push(hit, rule, thread, SliceKind::function);
    case SiteRole::exit:
    case SiteRole::unwind:
      if (!end_function(rule, stack, site.role == SiteRole::exit)) ++slices_.counts.never_begun;
      break;
    case SiteRole::host_call: stack.host_calls.push_back(slices_.next_id()); break;
    case SiteRole::host_return:
    case SiteRole::host_throw: {
      const uint64_t first = stack.host_calls.empty() ? 0 : stack.host_calls.back();
      if (!stack.host_calls.empty()) stack.host_calls.pop_back();
      while (stack.functions > 0 && stack.top->id >= first) leave_top(stack);
      break;
    }
    case SiteRole::landing:
      if (rule.frame == nullptr) break;
      for (const uint64_t frame = integer_of(*rule.frame, hit.values);
           stack.top != nullptr && stack.top->frame < frame;) {
        leave_top(stack);
      }
      break;
    case SiteRole::key_digit: thread.key = thread.key << 4 | (site.mark_id % 16); break;
    case SiteRole::stack_switch:
      if (rule.key == nullptr) swap_stack(thread, {hit.thread, std::exchange(thread.key, 0)});
      for (const Field& field : site.fields) {
        if (field.role != ItemRole::key) continue;
        thread.last_place = integer_of(field, hit.values);
        swap_stack(thread, {hit.thread->process, thread.last_place});
      }
      break;
    default: break;
  }
  return nullptr;
}

OpenSlice& Slicer::open(const Hit& hit, const Rule& rule, const Track& track, OpenSlice* parent,
                        SliceKind kind) {
  OpenSlice& slice = slices_.open(track, parent, kind, hit.thread);
  slice.site = hit.site;
  slice.name = rule.name;
  slice.name_id = rule.name_id;
  slice.hit_number = hit_number_;
  return slice;
}

Namesakes& Slicer::namesakes_of(const Hit& hit, Rule& rule) {
  if (std::exchange(rule.thread, hit.thread) != hit.thread) {
    rule.namesakes = &namesakes_[uint64_t{hit.thread->index} << 32 | rule.name_id];
  }
  return *rule.namesakes;
}

const Slice* Slicer::push(const Hit& hit, Rule& rule, ThreadSlices& thread, SliceKind kind) {
  const bool has_frame = rule.frame != nullptr;
  const uint64_t frame = has_frame ? integer_of(*rule.frame, hit.values) : 0;
  if (has_frame && thread.stack->top == nullptr) find_stack_of(hit, frame, thread, false);
  SliceStack& stack = *thread.stack;
  while (has_frame && stack.top != nullptr && stack.top->frame <= frame) leave_top(stack);
  if (stack.size == kMaxSliceDepth) {
    ++stack.too_deep;
    ++slices_.counts.too_deep;
    return nullptr;
  }
  const bool is_apart = hit.fate == Fate::apart && !has_frame && kind == SliceKind::probe;
  // A child that was set aside, and is not known to be apart, still has its place.
  OpenSlice* parent =
      is_apart || stack.top == nullptr || stack.top->child != nullptr ? nullptr : stack.top;
  const Track& track =
      parent != nullptr ? *parent->track : slices_.tracks.take(*hit.thread, !is_apart);
  OpenSlice& slice = open(hit, rule, track, parent, kind);
  slice.holds_track = parent == nullptr;
  slice.owns_frame = has_frame;
  slice.frame = stack.top == nullptr ? kOutermostFrame : stack.top->frame;
  if (has_frame) slice.frame = frame;
  stack.push(slice);
  return &slice;
}

const Slice* Slicer::abandon(const Hit& hit, const Rule& rule) {
  OpenSlice& slice =
      open(hit, rule, slices_.tracks.for_abandoned(*hit.thread), nullptr, SliceKind::probe);
  slices_.close(slice, SliceEnding::abandoned);
  return &slice;
}

const Slice* Slicer::begin_by_name(const Hit& hit, Rule& rule, ThreadSlices& thread) {
  Namesakes& namesakes = namesakes_of(hit, rule);
  if (findings_ != nullptr && namesakes.open > 0 &&
      std::max(namesakes.open, thread.stack->size) >= kMaxSliceDepth) {
    take_out(*namesakes.oldest, Fate::abandoned);
  }
  if (hit.fate == Fate::alone) {
    OpenSlice& slice =
        open(hit, rule, slices_.tracks.take(*hit.thread, false), nullptr, SliceKind::probe);
    slice.holds_track = true;
    namesakes.add(slice);
    return &slice;
  }
  if (push(hit, rule, thread, SliceKind::probe) == nullptr) return nullptr;
  namesakes.add(*thread.stack->top);
  return thread.stack->top;
}

const Slice* Slicer::begin_keyed(const Hit& hit, const Rule& rule, const KeyedId& id,
                                 SliceKind kind) {
  SliceStack& stack = keyed_[id];
  if (stack.size == kMaxSliceDepth || keyed_.size() > kMaxSliceDepth) {
    if (stack.size == 0) {
      keyed_.erase(id);
    } else {
      ++stack.too_deep;
    }
    ++slices_.counts.too_deep;
    return nullptr;
  }
  const bool is_region = kind == SliceKind::region;
  const Track& track = stack.top != nullptr ? *stack.top->track
                                            : slices_.tracks.take_named(*hit.thread, rule.name_id,
                                                                        rule.name, is_region);
  OpenSlice& slice = open(hit, rule, track, is_region ? nullptr : stack.top, kind);
  slice.depth = static_cast<uint32_t>(stack.size);
  slice.holds_track = stack.top == nullptr;
  stack.push(slice);
  return &slice;
}

bool Slicer::end_probe(const Hit& hit, Rule& rule, ThreadSlices& thread) {
  if (rule.key != nullptr) {
    return end_keyed(hit, {hit.thread->process, rule.name_id, integer_of(*rule.key, hit.values)});
  }
  SliceStack& stack = *thread.stack;
  if (ends_too_deep(stack)) return true;
  if (rule.frame != nullptr) return end_frame(hit, integer_of(*rule.frame, hit.values), thread);
  if (!rule.name.empty()) return end_by_name(namesakes_of(hit, rule));
  return end_innermost(hit, stack);
}

bool Slicer::end_innermost(const Hit& hit, SliceStack& stack) {
  if (!partners_.empty()) {
    const auto partner = partners_.find(hit.site);
    if (partner != partners_.end() &&
        (stack.top == nullptr || stack.top->name_id != partner->second.name_id)) {
      findings_->note(hit_number_, Fate::skipped);
      return true;
    }
  }
  if (stack.size == stack.functions) return false;
  while (stack.top->kind != SliceKind::probe) leave_top(stack);
  if (findings_ != nullptr && is_filtered_[stack.top->name_id]) {
    Partner& partner = partners_seen_[hit.site];
    if (stack.top->depth >= partner.depth) partner = {stack.top->name_id, stack.top->depth};
  }
  close(*stack.top, SliceEnding::normal);
  return true;
}

bool Slicer::end_by_name(Namesakes& namesakes) {
  if (namesakes.latest == nullptr) return false;
  OpenSlice& slice = *namesakes.latest;
  if (SliceStack* stack = slice.stack) {
    for (const OpenSlice* above = stack->top; findings_ != nullptr && above != &slice;
         above = above->below) {
      if (above->namesakes != nullptr) continue;
      take_out(slice, Fate::alone);
      return true;
    }
    while (stack->top != &slice) leave_top(*stack);
  }
  close(slice, SliceEnding::normal);
  return true;
}

bool Slicer::end_frame(const Hit& hit, uint64_t frame, ThreadSlices& thread) {
  if (thread.stack->top == nullptr || thread.stack->top->frame != frame) {
    find_stack_of(hit, frame, thread, true);
  }
  for (SliceStack& stack = *thread.stack; stack.top != nullptr && stack.top->frame <= frame;) {
    if (stack.top->owns_frame && stack.top->frame == frame) {
      close(*stack.top, SliceEnding::normal);
      return true;
    }
    leave_top(stack);
  }
  return false;
}

// An exit closes all above its entry. An unwind has no name, and means the innermost function.
bool Slicer::end_function(const Rule& rule, SliceStack& stack, bool is_exit) {
  if (ends_too_deep(stack)) return true;
  const uint64_t first = stack.host_calls.empty() ? 0 : stack.host_calls.back();
  while (stack.functions > 0 && stack.top->id >= first) {
    OpenSlice& top = *stack.top;
    if (top.kind == SliceKind::function && (!is_exit || top.name_id == rule.name_id)) {
      close(top, is_exit ? SliceEnding::normal : SliceEnding::unwound);
      return true;
    }
    leave_top(stack);
  }
  return false;
}

bool Slicer::end_keyed(const Hit& hit, const KeyedId& id) {
  const auto found = keyed_.find(id);
  if (found == keyed_.end() || found->second.top == nullptr) return false;
  SliceStack& stack = found->second;
  if (ends_too_deep(stack)) return true;
  // Nobody can say which thread worked for it when, so it keeps its raw time.
  if (stack.top->thread != hit.thread) {
    stack.top->thread = nullptr;
    stack.top->whole = {stack.top->start};
  }
  close(*stack.top, SliceEnding::normal);
  // Most regions have no key, and come again at once.
  if (stack.top == nullptr && std::get<2>(id) != 0) keyed_.erase(found);
  return true;
}

void Slicer::leave_top(SliceStack& stack) {
  OpenSlice& top = *stack.top;
  top.namesakes != nullptr ? stack.remove(top) : close(top, SliceEnding::unwound);
}

void Slicer::close(OpenSlice& slice, SliceEnding ending) {
  if (findings_ != nullptr) {
    if (OpenSlice* child = std::exchange(slice.child, nullptr)) {
      findings_->note(child->hit_number, Fate::apart);
      child->parent = nullptr;
    }
    OpenSlice* parent = slice.open_parent();
    if (slice.stack == nullptr && parent != nullptr) parent->child_set_aside = slice.hit_number;
  }
  if (slice.stack != nullptr) slice.stack->remove(slice);
  slices_.close(slice, ending);
}

void Slicer::take_out(OpenSlice& slice, Fate fate) {
  findings_->note(slice.hit_number, fate);
  if (slice.child_set_aside != 0) findings_->note(slice.child_set_aside, Fate::apart);
  OpenSlice* parent = slice.open_parent();
  if (OpenSlice* child = slice.child; child != nullptr && child->stack != nullptr) {
    child->parent = parent;
    if (parent != nullptr) parent->child = child;
    slice.child = nullptr;
    slice.parent = nullptr;
  }
  close(slice, SliceEnding::abandoned);
}

void Slicer::swap_stack(ThreadSlices& thread, const ParkedId& id) {
  auto parked = parked_.extract(id);
  const bool is_empty = thread.stack->top == nullptr && thread.stack->host_calls.empty();
  if (!is_empty) parked_.emplace(id, std::move(thread.stack));
  if (parked) {
    thread.stack = std::move(parked.mapped());
  } else if (!is_empty) {
    thread.stack = std::make_unique<SliceStack>();
  }
}

// A fiber that ends goes back to another unseen, by its uc_link or by setcontext.
[[gnu::noinline]] void Slicer::find_stack_of(const Hit& hit, uint64_t frame, ThreadSlices& thread,
                                             bool is_end) {
  constexpr uint64_t kLargestStep = 1 << 20;
  const auto is_its = [&](auto parked) {
    const auto& [owner, place] = parked->first;
    const OpenSlice* top = parked->second->top;
    if (owner != hit.thread->process || top == nullptr) return false;
    return is_end ? top->frame == frame
                  : top->frame > frame && top->frame - frame < kLargestStep &&
                        distance(place, frame) < distance(thread.last_place, frame);
  };
  auto parked = parked_.upper_bound({hit.thread->process, frame});
  if (parked == parked_.end() || !is_its(parked)) {
    if (parked == parked_.begin() || !is_its(--parked)) return;
  }
  while (thread.stack->top != nullptr) leave_top(*thread.stack);
  thread.last_place = parked->first.second;
  thread.stack = std::move(parked_.extract(parked).mapped());
}

SliceStep Slicer::add(const TrackEvent& event) {
  slices_.advance(event.time);
  const auto entry = track_stacks_.try_emplace(event.track->index).first;
  SliceStack& stack = entry->second;
  SliceStep step;
  if (event.phase == Phase::end) {
    if (ends_too_deep(stack)) return {};
    stack.top != nullptr ? close(*stack.top, SliceEnding::normal)
                         : void(++slices_.counts.never_begun);
    step.ended = slices_.ended();
  } else if (event.phase == Phase::begin && stack.size == kMaxSliceDepth) {
    ++stack.too_deep;
    ++slices_.counts.too_deep;
  } else {
    const Thread* thread = is_threads_own(*event.track) ? event.track->thread : nullptr;
    OpenSlice& slice = slices_.open(*event.track, stack.top, SliceKind::event, thread);
    slice.name =
        event.phase == Phase::begin ? std::string_view(slice.text = event.name) : event.name;
    event.phase == Phase::begin ? stack.push(slice) : slices_.close(slice, SliceEnding::normal);
    step.begun = &slice;
  }
  // A trace may have a track for each asynchronous slice.
  if (stack.top == nullptr && !is_threads_own(*event.track)) track_stacks_.erase(entry);
  return step;
}

// What is still in a stack may have been running, as `main` is at a call of exit. But a begin whose
// name has come again was left by a side exit, and after an orderly end so was the last of them.
std::span<const Slice* const> Slicer::finish(int64_t time, bool was_cut_short) {
  slices_.advance(time);
  for (OpenSlice* slice : slices_.all_open()) {
    const Namesakes* namesakes = slice->namesakes;
    if (findings_ != nullptr && namesakes != nullptr &&
        (slice->stack == nullptr || slice->id != namesakes->last_id ||
         (!was_cut_short && namesakes->begun > 1))) {
      take_out(*slice, Fate::abandoned);
      continue;
    }
    const bool is_keyed = slice->kind == SliceKind::region ||
                          (slice->site != nullptr && rules_[slice->site->index].key != nullptr);
    if (findings_ != nullptr && is_keyed && slice->kind == SliceKind::probe) {
      findings_->note(slice->hit_number, Fate::abandoned);
    }
    close(*slice, is_keyed ? SliceEnding::abandoned : SliceEnding::never);
  }
  return slices_.ended();
}

}  // namespace jitprobe::trace
