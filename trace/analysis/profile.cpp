#include "trace/analysis/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "trace/model/by_index.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

namespace {

std::string name_without_tag(const SiteProfile& site) {
  const SiteDefinition& definition = site.site->definition;
  const std::string slice = site.slice_name.empty() ? "" : " " + std::string(site.slice_name);
  switch (site.role) {
    case SliceRole::begin: return "begin" + slice;
    case SliceRole::end: return "end" + slice;
    case SliceRole::enter: return "enter" + slice;
    case SliceRole::exit: return "exit" + slice;
    default: break;
  }
  if (!event_name(site.role).empty()) return std::string(event_name(site.role));
  if (!definition.name.empty()) return definition.name;
  switch (definition.kind) {
    case ProbeKind::mark: return fmt::format("mark 0x{:x}", definition.mark_id);
    case ProbeKind::count: return "count";
    case ProbeKind::callback: return "callback";
    case ProbeKind::print: {
      const auto text = std::ranges::find(definition.fields, FieldKind::text, &Field::kind);
      if (text == definition.fields.end()) return "print";
      const std::string& first =
          text->stands_for_text() && !definition.texts.empty() ? definition.texts[0] : text->text;
      return fmt::format("print \"{}\"", first.substr(0, first.find('\n')));
    }
    default: return "snapshot";
  }
}

inline void add_hit(SiteProfile& site, const Hit& hit) {
  if (site.hits++ == 0) site.values = values_of(hit.site->definition);
  if (!site.values.empty()) add_values(site.values, hit.values);
}

}  // namespace

std::string name_of(const SiteProfile& site) {
  return with_tag(name_without_tag(site), site.site->definition);
}

std::vector<const SiteProfile*> ProfileData::probes() const {
  std::vector<const SiteProfile*> all;
  for (const SiteProfile& site : sites) {
    if (site.site->first == nullptr) all.push_back(site.part_of ? &moved[*site.part_of] : &site);
  }
  return all;
}

void Profile::on_site(const Site& site) {
  SiteProfile& profile = element(data_.sites, site.index);
  const SliceBuilder::SiteRole& role = builder_.role_of(site);
  profile = {.site = &site, .slice_name = role.name, .role = role.role};
  if (role.role == SliceRole::begin || role.role == SliceRole::enter) {
    profile.slice_index = data_.slices.index_of(role.name);
  }
  if (site.first == nullptr) return;
  SiteProfile& first = data_.sites[site.first->index];
  if (!first.part_of) {
    data_.moved.push_back(first);
    first.part_of = data_.moved.size() - 1;
  }
  profile.part_of = first.part_of;
}

void Profile::on_code(const Code& code) {
  data_.codes.push_back(&code);
  for (const PlacedSite& placed : code.sites) {
    SiteProfile& site = data_.sites[placed.site->index];
    for (SiteProfile* each : {&site, site.part_of ? &data_.moved[*site.part_of] : &site}) {
      each->site = placed.site;
      each->code = &code;
      each->offset = placed.offset;
    }
  }
}

void Profile::note_events(uint64_t count, int64_t first, int64_t last) {
  if (!std::exchange(data_.has_times, true)) data_.first_time = first;
  data_.events += count;
  data_.last_time = last;
}

inline ThreadProfile& Profile::profile_of(const Thread& thread) {
  ThreadProfile& profile = element(data_.threads, thread.index);
  profile.thread = &thread;
  return profile;
}

void Profile::on_hits(std::span<const Hit> hits) {
  if (hits.empty()) return;
  note_events(hits.size(), hits.front().time, hits.back().time);
  for (const Hit& hit : hits) {
    SiteProfile& site = data_.sites[hit.site->index];
    add_hit(site, hit);
    if (site.part_of) add_hit(data_.moved[*site.part_of], hit);
    profile_of(*hit.thread);
    data_.paths.add(hit);
    if (site.role != SliceRole::none || builder_.role_of(*hit.site).has_frame)
      add_slices(hit, site);
  }
}

void Profile::add_slices(const Hit& hit, SiteProfile& site) {
  const auto [ended, begun] = builder_.add(hit);
  for (const Slice& slice : ended) end_slice(slice);
  if (site.role == SliceRole::end && !ended.empty()) site.slice_name = ended.back().name;
  if (begun == nullptr) return;
  if (begun->kind != SliceKind::region) {
    data_.slices.begin(element(thread_stacks_, hit.thread->index), site.slice_index, hit.time);
  } else if (const int64_t off_cpu = profile_of(*hit.thread).off_cpu; off_cpu != 0) {
    off_cpu_before_[begun->id] = off_cpu;
  }
}

void Profile::end_slice(const Slice& slice) {
  if (slice.kind != SliceKind::region) {
    const int64_t end = slice.ending == SliceEnding::never ? data_.last_time : slice.end;
    data_.slices.end(thread_stacks_[slice.thread->index], end);
  } else if (slice.ending == SliceEnding::normal) {
    RegionProfile& region = data_.regions[slice.name_index];
    region.name = slice.name;
    region.durations.add(time_between(slice.start, slice.end));
    const auto before = off_cpu_before_.extract(slice.id);
    add_time(region.off_cpu, profile_of(*slice.thread).off_cpu - (before ? before.mapped() : 0));
  }
}

void Profile::on_track_event(const TrackEvent& event) {
  note_events(1, event.time, event.time);
  if (event.track->thread != nullptr) profile_of(*event.track->thread);
  if (event.phase == Phase::instant) {
    ++data_.instants[data_.slices.index_of(event.name)];
  } else if (event.phase == Phase::end) {
    end_on_track(event);
  } else if (TrackSlices& track = track_stacks_[event.track->index];
             track.stack.depth() < SliceBuilder::kMaxDepth) {
    data_.slices.begin(track.stack, data_.slices.index_of(event.name), event.time);
  } else {
    ++track.too_deep;
    ++data_.unbalanced.too_deep;
  }
}

void Profile::end_on_track(const TrackEvent& event) {
  TrackSlices& track = track_stacks_[event.track->index];
  if (track.too_deep > 0) {
    --track.too_deep;
  } else if (track.stack.depth() == 0) {
    ++data_.unbalanced.never_begun;
  } else {
    data_.slices.end(track.stack, event.time);
  }
  // A trace may have a track for each asynchronous slice.
  if (track.stack.depth() == 0) track_stacks_.erase(event.track->index);
}

void Profile::on_counter(int64_t time, const Track& track, double value) {
  note_events(1, time, time);
  CounterProfile& counter =
      data_.counters.try_emplace(track.index, CounterProfile{&track, 0, value, value})
          .first->second;
  ++counter.count;
  counter.min = std::min(counter.min, value);
  counter.max = std::max(counter.max, value);
  counter.last = value;
}

void Profile::on_switch(const ContextSwitch& change) {
  note_events(0, change.time, change.time);
  if (change.out != nullptr) {
    ThreadProfile& out = profile_of(*change.out);
    const int64_t since = std::exchange(out.switched_in, std::nullopt).value_or(change.time);
    add_time(out.on_cpu, time_between(since, change.time));
    out.switched_out = change.time;
    const bool has_exited = change.out_state == "X" || change.out_state == "Z";
    if (!has_exited) {
      ++out.switches;
      ++data_.switches;
    }
    if (change.out_state.starts_with('R')) ++out.preemptions;
  }
  if (change.in != nullptr) {
    ThreadProfile& in = profile_of(*change.in);
    const int64_t since = std::exchange(in.switched_out, std::nullopt).value_or(change.time);
    add_time(in.off_cpu, time_between(since, change.time));
    in.switched_in = change.time;
  }
}

void Profile::on_count(const Site& site, const Process& /*in*/, uint64_t hits) {
  SiteProfile& profile = data_.sites[site.index];
  profile.hits += hits;
  if (profile.part_of) data_.moved[*profile.part_of].hits += hits;
  data_.counted += hits;
}

void Profile::on_end(const Health& /*health*/) {
  for (const Slice& slice : builder_.finish()) end_slice(slice);
  SliceCounts& unbalanced = data_.unbalanced;
  for (auto& [index, track] : track_stacks_) {
    unbalanced.never_ended += track.stack.depth();
    while (track.stack.depth() > 0) data_.slices.end(track.stack, data_.last_time);
  }
  unbalanced.unwound += builder_.counts().unwound;
  unbalanced.never_ended += builder_.counts().never_ended;
  unbalanced.never_begun += builder_.counts().never_begun;
  unbalanced.too_deep += builder_.counts().too_deep;
}

}  // namespace jitprobe::trace
