// The slices that are open, with their tracks and times, whatever the rule that pairs them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "trace/model/slices/slice.h"
#include "trace/model/slices/slice_tracks.h"
#include "trace/model/thread_clocks.h"

namespace jitprobe::trace {

struct OpenSlice;

struct SliceStack {
  OpenSlice* top = nullptr;
  size_t size = 0;
  uint64_t too_deep = 0;  ///< begins that made no slice, and whose ends are yet to come
  size_t functions = 0;   ///< of WebAssembly
  /// The next slice's id at each call from JavaScript that is under way, but for the outermost.
  std::vector<uint64_t> host_calls;

  void push(OpenSlice& slice);
  void remove(OpenSlice& slice);
};

/// The open slices that a thread's probes have begun under one name.
struct Namesakes {
  OpenSlice* oldest = nullptr;
  OpenSlice* latest = nullptr;
  size_t open = 0;
  uint64_t begun = 0;
  uint64_t last_id = 0;

  void add(OpenSlice& slice);
  void remove(OpenSlice& slice);
};

struct OpenSlice : Slice {
  const Thread* thread;  ///< whose clock times it, if any
  OpenSlice* child;      ///< that is open
  bool is_open;
  bool holds_track;
  bool owns_frame;
  uint32_t name_id;
  uint64_t frame;  ///< its own, or else that of the one below

  SliceStack* stack;  ///< null once it is out of it
  OpenSlice* below;
  OpenSlice* above;
  Namesakes* namesakes;  ///< null for one that its frame or key ends, or WebAssembly
  OpenSlice* earlier;
  OpenSlice* later;

  uint64_t hit_number;
  uint64_t child_set_aside;  ///< the hit that began one which left the stack with it, or 0
  std::string text;          ///< an event's name

  OpenSlice* open_parent() const { return static_cast<OpenSlice*>(const_cast<Slice*>(parent)); }
};

class OpenSlices {
 public:
  explicit OpenSlices(std::function<void(const Track&)> announce) : tracks(std::move(announce)) {}

  /// Starts a step. What the last one ended is gone.
  void advance(int64_t time) {
    now_ = time;
    for (const Slice* slice : ended_)
      free_.push_back(static_cast<OpenSlice*>(const_cast<Slice*>(slice)));
    ended_.clear();
  }
  std::span<const Slice* const> ended() const { return ended_; }
  uint64_t next_id() const { return next_id_; }

  OpenSlice& open(const Track& track, OpenSlice* parent, SliceKind kind, const Thread* thread);
  /// First ends all that is open within it, as unwound. None of them may be in a stack.
  void close(OpenSlice& slice, SliceEnding ending);
  /// The latest first.
  std::vector<OpenSlice*> all_open();

  SliceTracks tracks;
  ThreadClocks clocks;
  SliceCounts counts;

 private:
  Timing reading(const Thread* thread) {
    return thread != nullptr ? clocks.reading(*thread, now_) : Timing{now_};
  }
  void close_alone(OpenSlice& slice, SliceEnding ending);

  std::deque<OpenSlice> pool_;
  std::vector<OpenSlice*> free_;
  std::vector<const Slice*> ended_;
  uint64_t next_id_ = 0;
  int64_t now_ = 0;
};

inline void SliceStack::push(OpenSlice& slice) {
  slice.stack = this;
  slice.below = top;
  slice.above = nullptr;
  if (top != nullptr) top->above = &slice;
  top = &slice;
  ++size;
  if (slice.kind == SliceKind::function) ++functions;
}

inline void SliceStack::remove(OpenSlice& slice) {
  (slice.above != nullptr ? slice.above->below : top) = slice.below;
  if (slice.below != nullptr) slice.below->above = slice.above;
  slice.stack = nullptr;
  --size;
  too_deep = 0;
  if (slice.kind == SliceKind::function) --functions;
}

inline void Namesakes::add(OpenSlice& slice) {
  slice.namesakes = this;
  slice.earlier = latest;
  slice.later = nullptr;
  (latest != nullptr ? latest->later : oldest) = &slice;
  latest = &slice;
  ++open;
  ++begun;
  last_id = slice.id;
}

inline void Namesakes::remove(OpenSlice& slice) {
  (slice.later != nullptr ? slice.later->earlier : latest) = slice.earlier;
  (slice.earlier != nullptr ? slice.earlier->later : oldest) = slice.later;
  --open;
}

inline OpenSlice& OpenSlices::open(const Track& track, OpenSlice* parent, SliceKind kind,
                                   const Thread* thread) {
  if (free_.empty()) free_.push_back(&pool_.emplace_back());
  OpenSlice& slice = *free_.back();
  free_.pop_back();
  slice.id = next_id_++;
  slice.parent = parent;
  slice.track = &track;
  slice.site = nullptr;
  slice.start = now_;
  slice.depth = parent != nullptr ? parent->depth + 1 : 0;
  slice.kind = kind;
  slice.ending = SliceEnding::never;
  slice.whole = reading(thread);
  slice.in_children = {};
  slice.thread = thread;
  slice.child = nullptr;
  slice.is_open = true;
  slice.holds_track = slice.owns_frame = false;
  slice.stack = nullptr;
  slice.namesakes = nullptr;
  slice.child_set_aside = 0;
  if (parent != nullptr) parent->child = &slice;
  return slice;
}

inline void OpenSlices::close_alone(OpenSlice& slice, SliceEnding ending) {
  slice.is_open = false;
  slice.ending = ending;
  slice.whole = ending == SliceEnding::abandoned ? Timing{} : reading(slice.thread) - slice.whole;
  if (OpenSlice* parent = slice.open_parent()) {
    parent->in_children += slice.whole;
    parent->child = nullptr;
  }
  if (slice.namesakes != nullptr) slice.namesakes->remove(slice);
  if (slice.holds_track) tracks.give_back(*slice.track);
  if (ending != SliceEnding::normal) {
    ++(ending == SliceEnding::unwound ? counts.unwound : counts.never_ended);
    if (ending == SliceEnding::abandoned) ++counts.abandoned;
  }
  ended_.push_back(&slice);
}

inline void OpenSlices::close(OpenSlice& slice, SliceEnding ending) {
  OpenSlice* inner = &slice;
  while (inner->child != nullptr) inner = inner->child;
  for (; inner != &slice; inner = inner->open_parent()) close_alone(*inner, SliceEnding::unwound);
  close_alone(slice, ending);
}

inline std::vector<OpenSlice*> OpenSlices::all_open() {
  std::vector<OpenSlice*> all;
  for (OpenSlice& slice : pool_) {
    if (slice.is_open) all.push_back(&slice);
  }
  std::ranges::sort(all, std::greater(), &Slice::id);
  return all;
}

}  // namespace jitprobe::trace
