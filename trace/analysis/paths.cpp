#include "trace/analysis/paths.h"

#include "trace/model/by_index.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

[[gnu::flatten]] void Paths::add(const Hit& hit) {
  Trail& trail = element(trails_, hit.thread->index);
  const uint32_t site = (hit.site->first != nullptr ? hit.site->first : hit.site)->index;
  if (trail.hits > 0) {
    const uint32_t transition = add_transition(trail, site, hit.time);
    if (trail.hits >= 3) add_chain(trail.before_last, transition);
    trail.before_last = trail.last;
    trail.last = transition;
  }
  ++trail.hits;
  trail.time = hit.time;
  trail.site = site;
}

uint32_t Paths::add_transition(const Trail& trail, uint32_t site, int64_t now) {
  const int64_t time = time_between(trail.time, now);
  const uint64_t timed = time > 0 ? 1 : 0;
  add_time(time_, time);
  timed_hits_ += timed;
  const uint32_t index = transitions_.find(trail.site, site);
  if (index == kNoRow) {
    ++unlisted_transitions_;
  } else {
    Transition& transition = transitions_[index];
    ++transition.count;
    transition.timed += timed;
    add_time(transition.time, time);
  }
  return index;
}

void Paths::add_chain(uint32_t first, uint32_t last) {
  const uint32_t index = first == kNoRow || last == kNoRow ? kNoRow : chains_.find(first, last);
  ++(index == kNoRow ? unlisted_chains_ : chains_[index].count);
}

std::array<uint32_t, 4> Paths::sites_of(const Chain& chain) const {
  const Transition& first = transitions()[chain.first];
  const Transition& last = transitions()[chain.last];
  return {first.from, first.to, last.from, last.to};
}

}  // namespace jitprobe::trace
