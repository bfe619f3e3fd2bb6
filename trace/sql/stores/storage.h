// A whole trace in memory, as compact columns.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trace/model/sink.h"
#include "trace/sql/stores/argument_store.h"
#include "trace/sql/stores/probe_store.h"
#include "trace/sql/stores/sched_store.h"
#include "trace/sql/stores/slice_store.h"
#include "trace/sql/stores/stats_store.h"
#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {

class Storage : public Sink {
 public:
  /// SQL that makes the tables which are only another look at those of tables().
  static const char* const kViews;

  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// They refer to this object, and grow with it.
  std::vector<Table> tables() const;
  const ArgumentStore& arguments() const { return arguments_; }
  const ProbeStore& probes() const { return probes_; }

  void on_start(const TraceInfo& info) override {
    sched_.set_rules(info.scheduling_rules);
    probes_.set_architecture(info.architecture);
  }
  void on_process(const Process& process) override { tasks_.add(process); }
  void on_thread(const Thread& thread) override { tasks_.add(thread); }
  void on_track(const Track& track) override { tasks_.add(track); }
  void on_site(const Site& site) override { probes_.add(site); }
  void on_code(const Code& code) override { probes_.add(code); }
  void on_code_release(const Code& code, const Process& in, int64_t time) override;
  void on_hits(std::span<const Hit> hits) override;
  void on_track_event(const TrackEvent& event) override;
  void on_counter(int64_t time, const Track& track, double value) override;
  void on_switch(const ContextSwitch& change) override;
  void on_wakeup(const Wakeup& wakeup) override;
  void on_wait(const Wait& wait) override;
  void on_count(const Site& site, const Process& in, uint64_t hits) override;
  void on_end(const Health& health) override;

 private:
  void note_time(int64_t time);

  StringPool texts_;
  TaskStore tasks_{texts_};
  ArgumentStore arguments_{texts_};
  ProbeStore probes_{texts_};
  SliceStore slices_{texts_, tasks_, arguments_};
  SchedStore sched_{texts_};
  StatsStore stats_{texts_};
  IntColumn counter_times_, counter_tracks_, counter_bits_;
  IntColumn wait_starts_, wait_durations_, wait_threads_;
  std::optional<int64_t> first_time_;
  int64_t last_time_ = 0;
};

}  // namespace jitprobe::trace::sql
