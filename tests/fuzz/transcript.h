// All that a Sink is told, as text to compare. It throws where the Sink's contract is broken.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <iterator>
#include <string>

#include "printer/escape.h"
#include "printer/values.h"
#include "tests/fuzz/targets.h"
#include "trace/model/sink.h"

namespace jitprobe::fuzz {

inline void require_safe_for_terminal(std::string_view text) {
  for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(text.size(), end + 1))) {
    end = std::min(text.find('\n'), text.size());
    const std::string_view line = text.substr(0, end);
    require(escaped(line) == line, "text for a terminal is escaped", line);
  }
}

class Transcript : public trace::Sink {
 public:
  std::string text;

 private:
  template <typename... Values>
  void note(const Values&... values) {
    (fmt::format_to(std::back_inserter(text), "{} ", values), ...);
    text += '\n';
  }

  void note_at(int64_t time, const auto&... values) {
    require(time >= time_, "events come in the order of their times", text);
    time_ = time;
    note(time, values...);
  }

  static int64_t index_of(const auto* thing, uint32_t announced) {
    if (thing == nullptr) return -1;
    require(thing->index < announced, "a thing is announced before it is referred to");
    return thing->index;
  }
  int64_t id(const trace::Process* process) const { return index_of(process, processes_); }
  int64_t id(const trace::Thread* thread) const { return index_of(thread, threads_); }
  int64_t id(const trace::Track* track) const { return index_of(track, tracks_); }
  int64_t id(const trace::Site* site) const { return index_of(site, sites_); }

  static void announce(uint32_t index, uint32_t& announced) {
    require(index <= announced, "indices leave no gaps");
    if (index == announced) ++announced;
  }

  void on_process(const trace::Process& process) override {
    announce(process.index, processes_);
    note("process", process.pid, process.name);
  }
  void on_thread(const trace::Thread& thread) override {
    announce(thread.index, threads_);
    note("thread", id(thread.process), thread.tid, thread.name);
  }
  void on_track(const trace::Track& track) override {
    announce(track.index, tracks_);
    note("track", id(track.process), id(track.thread), track.name);
  }
  void on_site(const trace::Site& site) override {
    announce(site.index, sites_);
    note("site", id(site.process), site.definition.name);
  }
  void on_code(const trace::Code& code) override {
    note("code", id(code.process), code.name, code.load_time);
    for (const trace::PlacedSite& placed : code.sites) note(id(placed.site), placed.offset);
  }
  void on_hits(std::span<const trace::Hit> hits) override {
    for (const trace::Hit& hit : hits) {
      note_at(hit.time, "hit", id(hit.site), id(hit.thread));
      // Alone on the heap, so that AddressSanitizer sees a read past them.
      const std::vector<std::byte> values(hit.values.begin(), hit.values.end());
      append_items(text, hit.site->definition, values);
    }
  }
  void on_track_event(const trace::TrackEvent& event) override {
    note_at(event.time, static_cast<int>(event.phase), id(event.track), event.name, event.category);
    for (const trace::Argument& argument : event.arguments) {
      std::visit(
          [&]<typename T>(T value) {
            if constexpr (!std::is_empty_v<T>) note(argument.key, value);
          },
          argument.value);
    }
    for (const trace::Flow& flow : event.flows) note(flow.id, flow.ends);
  }
  void on_symbol(const trace::Symbol& symbol) override {
    announce(symbol.index, symbols_);
    note("symbol", symbol.function, symbol.tier, symbol.module);
  }
  void on_sample(const trace::Sample& sample) override {
    require(!sample.stack.empty() && sample.period > 0, "a sample has a stack and a period");
    note_at(sample.time, "sample", id(sample.thread), sample.period);
    for (const auto [symbol, offset] : sample.stack) note(index_of(symbol, symbols_), offset);
  }
  void on_counter(int64_t time, const trace::Track& track, double value) override {
    note_at(time, "counter", id(&track), value);
  }
  void on_switch(const trace::ContextSwitch& change) override {
    note_at(change.time, "switch", change.cpu, id(change.out), id(change.in), change.out_state);
  }
  void on_wakeup(const trace::Wakeup& wakeup) override {
    note_at(wakeup.time, "wakeup", wakeup.cpu, id(wakeup.thread), id(wakeup.waker));
  }
  void on_count(const trace::Site& site, const trace::Process& in, uint64_t hits) override {
    note("count", id(&site), id(&in), hits);
  }
  void on_end(const trace::Health& health) override {
    note(health.events);
    for (const auto& [name, count] : health.skipped) note(name, count);
    for (const std::string& warning : warnings(health)) {
      require_safe_for_terminal(warning);
      note(warning);
    }
  }

  int64_t time_ = INT64_MIN;
  uint32_t processes_ = 0;
  uint32_t threads_ = 0;
  uint32_t tracks_ = 0;
  uint32_t sites_ = 0;
  uint32_t symbols_ = 0;
};

}  // namespace jitprobe::fuzz
