#include "trace/model/slices/slice_tracks.h"

#include <utility>

#include "trace/model/by_index.h"

namespace jitprobe::trace {

const Track& SliceTracks::add(Track track) {
  track.index = static_cast<uint32_t>(tracks_.size());
  uses_.emplace_back();
  announce_(tracks_.emplace_back(std::move(track)));
  return tracks_[uses_.size() - 1];
}

void SliceTracks::add_imported(const Track& theirs) {
  const Track*& ours = element(imported_, theirs.index);
  if (ours == nullptr) ours = is_threads_own(theirs) ? &of(*theirs.thread) : &add(theirs);
}

const Track& SliceTracks::of(const Thread& thread) {
  const Track*& own = element(threads_, thread.index).own;
  if (own == nullptr) own = &add({.process = thread.process, .thread = &thread});
  return *own;
}

const Track& SliceTracks::for_abandoned(const Thread& thread) {
  const Track*& track = element(threads_, thread.index).abandoned;
  if (track == nullptr) {
    track = &add({.process = thread.process, .thread = &thread, .name = "never ended"});
  }
  return *track;
}

const Track& SliceTracks::take(const Thread& thread, bool may_be_own) {
  const Track& own = of(thread);
  if (may_be_own && !std::exchange(uses_[own.index].is_taken, true)) return own;
  return take_from(0, thread, "overlapping", false);
}

const Track& SliceTracks::take_named(const Thread& thread, uint32_t name_id, std::string_view name,
                                     bool for_regions) {
  const std::string_view unnamed = for_regions ? "region" : "keyed";
  return take_from((uint64_t{name_id} * 2) + (for_regions ? 2 : 1), thread,
                   name.empty() ? unnamed : name, for_regions);
}

const Track& SliceTracks::take_from(uint64_t group, const Thread& thread, std::string_view name,
                                    bool for_regions) {
  FreeTracks& free = groups_[group << 32 | thread.index];
  if (free.empty()) {
    const Track& track = add({.process = thread.process,
                              .thread = &thread,
                              .name = std::string(name),
                              .holds_regions = for_regions});
    uses_[track.index].group = &free;
    return track;
  }
  const Track& track = tracks_[free.top()];
  free.pop();
  return track;
}

void SliceTracks::give_back(const Track& track) {
  Use& use = uses_[track.index];
  use.is_taken = false;
  if (use.group != nullptr) use.group->push(track.index);
}

}  // namespace jitprobe::trace
