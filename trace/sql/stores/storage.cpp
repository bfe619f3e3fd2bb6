#include "trace/sql/stores/storage.h"

#include <bit>

namespace jitprobe::trace::sql {

const char* const Storage::kViews = R"(
  CREATE VIEW track AS
    SELECT id, name, type, dimension_arg_set_id, parent_id, source_arg_set_id, track_group_id
    FROM _track;
  CREATE VIEW thread_track AS
    SELECT id, name, type, parent_id, source_arg_set_id, utid
    FROM _track WHERE utid NOT NULL AND NOT is_counter;
  CREATE VIEW process_track AS
    SELECT id, name, type, parent_id, source_arg_set_id, upid
    FROM _track WHERE upid NOT NULL AND NOT is_counter;
  CREATE VIEW counter_track AS
    SELECT id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, unit, description
    FROM _track WHERE is_counter;
  CREATE VIEW thread_counter_track AS
    SELECT id, name, type, parent_id, source_arg_set_id, unit, description, utid
    FROM _track WHERE utid NOT NULL AND is_counter;
  CREATE VIEW process_counter_track AS
    SELECT id, name, type, parent_id, source_arg_set_id, unit, description, upid
    FROM _track WHERE upid NOT NULL AND is_counter;
  CREATE VIEW cpu_counter_track AS
    SELECT id, name, type, parent_id, source_arg_set_id, unit, description, cpu
    FROM _track WHERE cpu NOT NULL AND is_counter;
  CREATE VIEW sched_slice AS
    SELECT id, ts, dur, cpu, utid, end_state, priority, ucpu FROM sched;
)";

void Storage::on_code_release(const Code& code, const Process& in, int64_t time) {
  probes_.release(code, in, time);
}

void Storage::on_hit(const Hit& hit, const SliceStep& step) {
  slices_.add(step, probes_.add(hit, thread_clocks().reading(*hit.thread, hit.time)));
  slice_times_.add(step);
}

void Storage::on_event(const TrackEvent& event, const SliceStep& step) {
  slices_.add(step, event);
  slice_times_.add(step);
}

void Storage::on_counter_value(int64_t time, const Track& track, double value) {
  counter_times_.push_back(time);
  counter_tracks_.push_back(track.index);
  counter_bits_.push_back(std::bit_cast<int64_t>(value));
}

void Storage::on_switch(const ContextSwitch& change) {
  SliceSink::on_switch(change);
  has_switches_ = true;
  sched_.add(change);
}

void Storage::on_wakeup(const Wakeup& wakeup) {
  SliceSink::on_wakeup(wakeup);
  sched_.add(wakeup);
}

void Storage::on_sample(const Sample& sample) {
  SliceSink::on_sample(sample);
  samples_.add(sample);
  functions_.add(sample);
  probes_.add_sample(sample.stack[0]);
}

void Storage::on_wait(const Wait& wait) {
  SliceSink::on_wait(wait);
  if (wait.is_callback) return;
  wait_starts_.push_back(wait.begin);
  wait_durations_.push_back(wait.end - wait.begin);
  wait_threads_.push_back(utid_of(*wait.thread));
}

void Storage::on_count(const Site& site, const Process& /*in*/, uint64_t hits) {
  probes_.add_count(site, hits);
}

void Storage::on_end(const Health& health) {
  SliceSink::on_end(health);
  is_loaded_ = true;
  sched_.finish();
  slices_.finish();
  stats_.add(health);
  stats_.add(slice_counts());
  stats_.add_mismatched_switches(sched_.mismatched_switches());
}

std::vector<Table> Storage::tables() const {
  std::vector<Table> all = {
      arguments_.table(),
      stats_.table(),
      {"counter",
       size_of_table(counter_times_),
       {
           row_number("id"),
           sorted("ts", stored(counter_times_)),
           reference("track_id", stored(counter_tracks_)),
           computed("value", "REAL",
                    [this](size_t row) { return std::bit_cast<double>(counter_bits_[row]); }),
           absent("arg_set_id"),
       }},
      {"recorder_wait",
       size_of_table(wait_starts_),
       {
           row_number("id"),
           integer("ts", stored(wait_starts_)),
           integer("dur", stored(wait_durations_)),
           integer("utid", stored(wait_threads_)),
       }},
      {"trace_bounds",
       [] { return size_t{1}; },
       {
           integer("start_ts", [this](size_t) { return first_time().value_or(0); }),
           integer("end_ts", [this](size_t) { return last_time(); }),
       }},
  };
  for (const auto& tables : {tasks_.tables(), probes_.tables(), slices_.tables(has_switches_),
                             sched_.tables(), samples_.tables()}) {
    all.insert(all.end(), tables.begin(), tables.end());
  }
  return all;
}

}  // namespace jitprobe::trace::sql
