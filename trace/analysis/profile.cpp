#include "trace/analysis/profile.h"

#include <algorithm>

#include "trace/model/by_index.h"
#include "trace/model/labels.h"

namespace jitprobe::trace {

namespace {

inline void add_hit(SiteProfile& site, const Hit& hit) {
  if (site.hits++ == 0) site.values = values_of(hit.site->definition);
  if (!site.values.empty()) add_values(site.values, hit.values);
}

}  // namespace

std::string name_of(const SiteProfile& site) {
  return with_tag(label_of(site.site->definition), site.site->definition);
}

std::vector<const SiteProfile*> ProfileData::probes() const {
  std::vector<const SiteProfile*> all;
  for (const SiteProfile& site : sites) {
    if (site.site->first == nullptr) all.push_back(site.part_of ? &moved[*site.part_of] : &site);
  }
  return all;
}

void Profile::on_start(const TraceInfo& info) {
  SliceSink::on_start(info);
  data_.info = info;
  data_.instructions.start(info.architecture);
}

void Profile::on_sample(const Sample& sample) {
  SliceSink::on_sample(sample);
  if (data_.scope && !data_.scope->holds(*sample.thread)) {
    ++data_.samples_outside;
    return;
  }
  data_.sampled_threads.insert(sample.thread->index);
  data_.functions.add(sample);
  data_.instructions.add(sample);
}

void Profile::on_site(const Site& site) {
  SliceSink::on_site(site);
  SiteProfile& profile = element(data_.sites, site.index);
  profile = {.site = &site};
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

void Profile::on_hit(const Hit& hit, const SliceStep& step) {
  ++data_.events;
  SiteProfile& site = data_.sites[hit.site->index];
  add_hit(site, hit);
  if (site.part_of) add_hit(data_.moved[*site.part_of], hit);
  std::optional<Timing> clock;
  if (hit.is_timed) {
    clock = thread_clocks().reading(*hit.thread, hit.time);
  } else {
    ++untimed_hits_;
  }
  data_.paths.add(hit.thread->index,
                  (hit.site->first != nullptr ? hit.site->first : hit.site)->index, clock);
  data_.slices.add(step);
  if (data_.scope) data_.scope->add(step);
}

void Profile::on_event(const TrackEvent& event, const SliceStep& step) {
  ++data_.events;
  if (event.track->thread != nullptr) thread_clocks().of(*event.track->thread);
  data_.slices.add(step);
  if (data_.scope) data_.scope->add(step);
}

void Profile::on_counter_value(int64_t /*time*/, const Track& track, double value) {
  ++data_.events;
  CounterProfile& counter =
      data_.counters.try_emplace(track.index, CounterProfile{&track, 0, value, value})
          .first->second;
  ++counter.count;
  counter.min = std::min(counter.min, value);
  counter.max = std::max(counter.max, value);
  counter.last = value;
}

void Profile::on_count(const Site& site, const Process& /*in*/, uint64_t hits) {
  SiteProfile& profile = data_.sites[site.index];
  profile.hits += hits;
  if (profile.part_of) data_.moved[*profile.part_of].hits += hits;
  data_.counted += hits;
}

void Profile::on_end(const Health& health) {
  SliceSink::on_end(health);
  data_.unbalanced = slice_counts();
  data_.threads = clocks().all();
  const std::optional<int64_t> first = first_time();
  if (first && (data_.events == 0 || data_.events > untimed_hits_)) {
    data_.duration = time_between(*first, last_time());
  }
}

}  // namespace jitprobe::trace
