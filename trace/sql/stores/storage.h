// A whole trace in memory, as compact columns.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/analysis/hot_functions.h"
#include "trace/analysis/slice_times.h"
#include "trace/model/slices/slice_sink.h"
#include "trace/sql/stores/argument_store.h"
#include "trace/sql/stores/probe_store.h"
#include "trace/sql/stores/sample_store.h"
#include "trace/sql/stores/sched_store.h"
#include "trace/sql/stores/slice_store.h"
#include "trace/sql/stores/stats_store.h"
#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {

class Storage : public SliceSink {
 public:
  /// SQL that makes the tables which are only another look at those of tables().
  static const char* const kViews;

  Storage() { functions_.keep_stacks(); }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// They refer to this object, and grow with it.
  std::vector<Table> tables() const;
  const ArgumentStore& arguments() const { return arguments_; }
  const ProbeStore& probes() const { return probes_; }
  const SliceTimes& slice_times() const { return slice_times_; }
  const HotFunctions& functions() const { return functions_; }
  bool has_switches() const { return has_switches_; }
  /// Until then, all tables are empty.
  bool is_loaded() const { return is_loaded_; }

  void on_start(const TraceInfo& info) override {
    SliceSink::on_start(info);
    sched_.set_rules(info.scheduling_rules);
    probes_.set_architecture(info.architecture);
    samples_.set_architecture(info.architecture);
  }
  void on_process(const Process& process) override { tasks_.add(process); }
  void on_thread(const Thread& thread) override { tasks_.add(thread); }
  void on_site(const Site& site) override {
    SliceSink::on_site(site);
    probes_.add(site);
  }
  void on_code(const Code& code) override { probes_.add(code); }
  void on_code_release(const Code& code, const Process& in, int64_t time) override;
  void on_switch(const ContextSwitch& change) override;
  void on_wakeup(const Wakeup& wakeup) override;
  void on_sample(const Sample& sample) override;
  void on_wait(const Wait& wait) override;
  void on_count(const Site& site, const Process& in, uint64_t hits) override;
  void on_end(const Health& health) override;

 protected:
  void on_new_track(const Track& track) override { tasks_.add(track); }
  void on_hit(const Hit& hit, const SliceStep& step) override;
  void on_event(const TrackEvent& event, const SliceStep& step) override;
  void on_counter_value(int64_t time, const Track& track, double value) override;
  void on_slice_left_open(const Slice& slice) override { slice_times_.end(slice); }

 private:
  StringPool texts_;
  TaskStore tasks_{texts_};
  ArgumentStore arguments_{texts_};
  ProbeStore probes_{texts_};
  SliceStore slices_{texts_, arguments_};
  SliceTimes slice_times_{true};
  SampleStore samples_{texts_};
  HotFunctions functions_;
  SchedStore sched_{texts_};
  StatsStore stats_{texts_};
  IntColumn counter_times_, counter_tracks_, counter_bits_;
  IntColumn wait_starts_, wait_durations_, wait_threads_;
  bool has_switches_ = false;
  bool is_loaded_ = false;
};

}  // namespace jitprobe::trace::sql
