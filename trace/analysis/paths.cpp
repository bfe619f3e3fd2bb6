#include "trace/analysis/paths.h"

#include "trace/model/by_index.h"

namespace jitprobe::trace {

[[gnu::flatten]] void Paths::add(uint32_t thread, uint32_t site,
                                 const std::optional<Timing>& clock) {
  Trail& trail = element(trails_, thread);
  if (trail.hits > 0) {
    const uint32_t transition = add_transition(trail, site, clock);
    if (trail.hits >= 3) add_chain(trail.before_last, transition);
    trail.before_last = trail.last;
    trail.last = transition;
  }
  ++trail.hits;
  trail.clock = clock;
  trail.site = site;
}

uint32_t Paths::add_transition(const Trail& trail, uint32_t site,
                               const std::optional<Timing>& clock) {
  const uint32_t index = transitions_.find(trail.site, site);
  ++(index == kNoRow ? unlisted_transitions_ : transitions_[index].count);
  if (!clock || !trail.clock) return index;
  const Timing time = *clock - *trail.clock;
  (index == kNoRow ? unlisted_time_ : transitions_[index].time) += time;
  if (index != kNoRow) transitions_[index].is_timed = true;
  return index;
}

Timing Paths::time() const {
  Timing all = unlisted_time_;
  for (const Transition& transition : transitions()) all += transition.time;
  return all;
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
