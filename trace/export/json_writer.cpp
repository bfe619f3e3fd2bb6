// Chrome's JSON trace format, one event to a line.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "printer/escape.h"
#include "trace/export/ftrace_text.h"
#include "trace/export/text_buffer.h"
#include "trace/export/writers.h"

namespace jitprobe::trace {
namespace {

/// JavaScript rounds larger integers, so they are written as strings.
constexpr int64_t kMaxExact = (int64_t{1} << 53) - 1;

class JsonWriter : public Sink {
 public:
  explicit JsonWriter(WriteBytes write) : write_(std::move(write)) {
    out_ += R"({"traceEvents":[)";
  }

  void on_process(const Process& process) override {
    add_task("process", exported_pid(process), 0, exported_name(process), process.sort_index);
  }

  void on_thread(const Thread& thread) override {
    if (thread.process != nullptr) describe(thread);
  }

  void on_track(const Track& track) override {
    if (track.thread != nullptr && track.thread->process == nullptr) describe(*track.thread);
  }

  void on_track_event(const TrackEvent& event) override {
    if (!is_threads_own(*event.track)) {
      add_async(event);
    } else if (event.phase == Phase::end) {
      add_flows(event);
      add_event("E", event);
    } else if (event.phase == Phase::begin || !event.flows.empty()) {
      // A flow needs an open slice to hold on to.
      add_event("B", event);
      add_flows(event);
      if (event.phase == Phase::instant) add_event("E", {event.time, Phase::end, event.track});
    } else {
      add_event("i", event, R"(,"s":"t")");
    }
  }

  void on_counter(int64_t time, const Track& track, double value) override {
    const Argument argument{"value", value};
    const TrackEvent event{time, Phase::instant, &track, track.name, {}, {&argument, 1}};
    if (!std::isfinite(value)) {
      add_async(event);
    } else if (track.thread != nullptr) {
      add_event("C", event, fmt::format(R"(,"id":"{}")", track.thread->tid));
    } else {
      add_event("C", event, track.cpu ? fmt::format(R"(,"id":"CPU {}")", *track.cpu) : "");
    }
  }

  void on_switch(const ContextSwitch& change) override {
    ContextSwitch kept = change;
    kept.out_state = *states_.emplace(change.out_state).first;
    scheduling_.emplace_back(kept);
  }

  void on_wakeup(const Wakeup& wakeup) override { scheduling_.emplace_back(wakeup); }

  void on_end(const Health& /*health*/) override {
    out_ += "\n]";
    if (!scheduling_.empty()) append_scheduling();
    out_ += ",\n\"displayTimeUnit\":\"ns\"}\n";
    flush();
  }

 private:
  struct OpenSlice {
    std::string name;
    std::string category;
  };

  void describe(const Thread& thread) {
    add_task("thread", exported_pid(thread), exported_tid(&thread), exported_name(thread),
             thread.sort_index);
  }

  void add_task(std::string_view kind, int32_t pid, int32_t tid, std::string_view name,
                int32_t sort_index) {
    const auto add = [&](const Argument& argument) {
      start_event("M", pid, tid);
      out_ += fmt::format(R"(,"name":"{}_{}")", kind, argument.key);
      finish_event({&argument, 1});
    };
    if (!name.empty()) add({"name", name});
    if (sort_index != 0) add({"sort_index", int64_t{sort_index}});
  }

  /// Any track but a thread's own. Its ends must repeat their begins, and flows can't reach it.
  void add_async(TrackEvent event) {
    const Track& track = *event.track;
    std::vector<Argument> arguments(event.arguments.begin(), event.arguments.end());
    std::deque<std::string> keys;
    for (const Flow& flow : event.flows) {
      arguments.push_back({keys.emplace_back(fmt::format("flow {}", flow.id)),
                           flow.ends ? "ends" : std::string_view("passes")});
    }
    event.arguments = arguments;
    if (event.category.empty()) event.category = "track";
    const bool is_local = track.process != nullptr || track.thread != nullptr;
    const std::string id =
        fmt::format(R"(,"id2":{{"{}":"0x{:x}"}})", is_local ? "local" : "global", track.index);
    std::vector<OpenSlice>& open = open_slices_[track.index];
    if (event.phase == Phase::end) {
      event.name = open.back().name;
      event.category = open.back().category;
      add_event("e", event, id);
      open.pop_back();
    } else if (event.phase == Phase::begin) {
      add_event("b", event, id);
      open.push_back({std::string(event.name), std::string(event.category)});
    } else {
      add_event("n", event, id);
    }
  }

  void add_flows(const TrackEvent& event) {
    for (const Flow& flow : event.flows) {
      const bool is_live = flow.ends ? flows_.erase(flow.id) > 0 : !flows_.insert(flow.id).second;
      if (flow.ends && !is_live) continue;
      const std::string_view next = flow.ends ? "f" : "t";
      add_event(is_live ? next : "s", {event.time, Phase::instant, event.track, "flow", "flow"},
                fmt::format(R"(,"id":"0x{:x}","bp":"e")", flow.id));
    }
  }

  void add_event(std::string_view phase, const TrackEvent& event, std::string_view more = {}) {
    const Track& track = *event.track;
    const int32_t pid = track.process != nullptr ? exported_pid(*track.process) : 0;
    if (track.thread != nullptr) {
      start_event(phase, exported_pid(*track.thread), exported_tid(track.thread));
    } else {
      start_event(phase, pid, pid);
    }
    // The leading 1 keeps the fraction's zeros, and makes way for the point.
    out_.format_short(FMT_COMPILE(R"(,"ts":{}{}{})"), std::string_view("-", event.time < 0 ? 1 : 0),
                      std::abs(event.time / 1000), 1000 + std::abs(event.time % 1000));
    out_.from_end(4) = '.';
    if (phase != "E") {
      out_ += ",\"name\":";
      append_value(event.name);
    }
    if (!event.category.empty()) {
      out_ += ",\"cat\":";
      append_value(event.category);
    }
    out_ += more;
    finish_event(event.arguments);
  }

  void start_event(std::string_view phase, int32_t pid, int32_t tid) {
    out_.format_short(FMT_COMPILE(R"({}{{"ph":"{}","pid":{},"tid":{})"),
                      std::exchange(separator_, ",\n"), phase[0], pid, tid);
  }

  void finish_event(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) {
      &argument == arguments.data() ? out_ += ",\"args\":{" : out_ += ',';
      append_value(bare_key(argument.key));
      out_ += ':';
      std::visit([this](auto value) { this->append_value(value); }, argument.value);
    }
    arguments.empty() ? out_ += '}' : out_ += "}}";
    flush_if_full();
  }

  void append_value(std::monostate /*null*/) { out_ += "null"; }
  void append_value(bool truth) { out_ += truth ? "true" : "false"; }
  void append_value(int64_t value) {
    append_number(value, value >= -kMaxExact && value <= kMaxExact);
  }
  void append_value(uint64_t value) { append_number(value, value <= uint64_t{kMaxExact}); }
  void append_value(double value) { append_number(value, std::isfinite(value)); }
  void append_value(std::string_view text) {
    out_ += '"';
    append_in_string(text);
    out_ += '"';
  }

  /// Catapult's tools put traces into pages, so `<` is escaped too.
  void append_in_string(std::string_view text) {
    const auto is_plain = [](char c) {
      return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<';
    };
    if (std::ranges::all_of(text, is_plain)) {
      out_ += text;
      return;
    }
    std::string quoted;
    append_json_string(quoted, valid_utf8(text));
    for (const char c : std::string_view(quoted).substr(1, quoted.size() - 2)) {
      c == '<' ? out_ += "\\u003c" : out_ += c;
    }
  }

  void append_number(auto value, bool is_exact) {
    if (!is_exact) out_ += '"';
    out_.format_short(FMT_COMPILE("{}"), value);
    if (!is_exact) out_ += '"';
  }

  void append_scheduling() {
    out_ += ",\n\"systemTraceEvents\":\"";
    append_in_string(kFtraceHeader);
    for (const auto& entry : scheduling_) {
      append_in_string(std::visit([](const auto& event) { return ftrace_line(event); }, entry));
      flush_if_full();
    }
    out_ += '"';
  }

  void flush_if_full() {
    if (out_.text().size() >= kExportPieceSize) flush();
  }

  void flush() {
    write_(out_.text());
    out_.clear();
  }

  WriteBytes write_;
  TextBuffer out_;
  std::string_view separator_ = "\n";
  std::unordered_map<uint32_t, std::vector<OpenSlice>> open_slices_;
  std::unordered_set<uint64_t> flows_;
  /// The format has scheduling in one string, which can only follow the events.
  std::deque<std::variant<ContextSwitch, Wakeup>> scheduling_;
  std::set<std::string> states_;
};

}  // namespace

std::unique_ptr<Sink> make_json_writer(WriteBytes write) {
  return std::make_unique<JsonWriter>(std::move(write));
}

}  // namespace jitprobe::trace
