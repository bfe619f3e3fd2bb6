// The trace inside a wrapper.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/import/importer.h"

namespace jitprobe::trace {

/// It stands between the trace's importer and the sink, to add the wrapper's losses to the health.
class Content : private Sink {
 public:
  Content(Sink& sink, const Origin& origin)
      : sink_(sink), importer_(make_importer(*this, origin)) {}

  void write(std::string_view bytes) { importer_->parse(std::as_bytes(std::span(bytes))); }
  void report_loss(std::string reason) { losses_.push_back(std::move(reason)); }

  Health finish(bool is_cut_off) {
    is_cut_off_ = is_cut_off;
    try {
      importer_->finish();
    } catch (const Refusal& refusal) {
      if (!is_cut_off) throw;
      throw Refusal(std::string("the compressed file was cut off, and of what is left, ") +
                    refusal.what());
    }
    return health_;
  }

 private:
  void on_start(const TraceInfo& info) override { sink_.on_start(info); }
  void on_process(const Process& process) override { sink_.on_process(process); }
  void on_thread(const Thread& thread) override { sink_.on_thread(thread); }
  void on_site(const Site& site) override { sink_.on_site(site); }
  void on_code(const Code& code) override { sink_.on_code(code); }
  void on_code_release(const Code& code, const Process& in, int64_t time) override {
    sink_.on_code_release(code, in, time);
  }
  void on_track(const Track& track) override { sink_.on_track(track); }
  void on_hits(std::span<const Hit> hits) override { sink_.on_hits(hits); }
  void on_track_event(const TrackEvent& event) override { sink_.on_track_event(event); }
  void on_counter(int64_t time, const Track& track, double value) override {
    sink_.on_counter(time, track, value);
  }
  void on_switch(const ContextSwitch& change) override { sink_.on_switch(change); }
  void on_wakeup(const Wakeup& wakeup) override { sink_.on_wakeup(wakeup); }
  void on_wait(const Wait& wait) override { sink_.on_wait(wait); }
  void on_kernel_event(const KernelEvent& event) override { sink_.on_kernel_event(event); }
  bool takes_kernel_events() const override { return sink_.takes_kernel_events(); }
  void on_count(const Site& site, const Process& in, uint64_t hits) override {
    sink_.on_count(site, in, hits);
  }
  void on_end(const Health& health) override {
    health_ = health;
    health_.cut_off |= is_cut_off_;
    health_.loss_reports.insert(health_.loss_reports.end(), losses_.begin(), losses_.end());
    sink_.on_end(health_);
  }

  Sink& sink_;
  std::unique_ptr<Importer> importer_;
  std::vector<std::string> losses_;
  Health health_;
  bool is_cut_off_ = false;
};

}  // namespace jitprobe::trace
