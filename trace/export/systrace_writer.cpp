// The kernel's events as the kernel prints them, and all others as the markers of Android's atrace.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>
#include <vector>

#include "printer/escape.h"
#include "trace/export/ftrace_text.h"
#include "trace/export/writers.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kLegend = R"(
#
#                                          _-----=> irqs-off/BH-disabled
#                                         / _----=> need-resched
#                                        | / _---=> hardirq/softirq
#                                        || / _--=> preempt-depth
#                                        ||| / _-=> migrate-disable
#                                        |||| /     delay
#           TASK-PID       TGID    CPU#  |||||  TIMESTAMP  FUNCTION
#              | |           |       |   |||||     |         |
)";

std::string header(uint64_t events, uint64_t cpus) {
  std::string text = fmt::format("{0}# entries-in-buffer/entries-written: {1}/{1}   #P:{2}",
                                 kFtraceHeader, events, cpus);
  text.resize(kSystraceHeaderSize - kLegend.size(), ' ');
  return text.append(kLegend);
}

/// As the kernel's trace_print_lat_fmt.
void append_flags(std::string& out, const KernelEvent& event) {
  const auto bit = [&](unsigned mask) { return (event.flags & mask) != 0 ? size_t{1} : 0; };
  constexpr std::string_view kInterruptsOff = ".dbD";
  constexpr std::string_view kRescheduling = ".lnbpLNB";
  constexpr std::string_view kContext = ".hsHzZzZ";
  constexpr std::string_view kDepth = ".123456789abcdef";
  out += kInterruptsOff[bit(0x01) + (2 * bit(0x80))];
  out += kRescheduling[bit(0x02) + (2 * bit(0x04)) + (4 * bit(0x20))];
  out += kContext[bit(0x08) + (2 * bit(0x10)) + (4 * bit(0x40))];
  out += kDepth[event.preempt_count % 16];
  out += kDepth[event.preempt_count / 16];
}

/// The kernel's text is kept, but for what could end the line or drive a terminal.
void append_in_line(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; };
  if (std::ranges::all_of(text, is_plain)) {
    out += text;
  } else {
    append_escaped(out, text);
  }
}

/// A field of a marker.
std::string field(std::string_view name) {
  std::string text;
  for (const char c : escaped(name.empty() ? "unnamed" : name)) {
    text += c == '|' ? "\\x7c" : std::string_view(&c, 1);
  }
  return text;
}

class SystraceWriter : public Sink {
 public:
  SystraceWriter(WriteBytes write, WriteBytes write_header)
      : write_(std::move(write)), write_header_(std::move(write_header)) {}

  bool takes_kernel_events() const override { return true; }

  void on_kernel_event(const KernelEvent& event) override {
    // The kernel rounds to microseconds. Text that had more digits keeps them.
    append_line(event, !event.flag_text.empty() && event.time % 1000 != 0);
  }

  void on_track_event(const TrackEvent& event) override {
    const Track& track = *event.track;
    const int32_t pid = pid_of(track);
    if (track.name == kWarningsTrack && event.phase == Phase::instant) {
      out_ += fmt::format("# warning: {}\n", escaped(event.name));  // no event, so not counted
    } else if (!is_threads_own(track)) {
      append_marker(event.time, track, marker_on_other_track(event, pid));
    } else if (event.phase == Phase::end) {
      append_marker(event.time, track, fmt::format("E|{}", pid));
    } else {
      const char letter = event.phase == Phase::begin ? 'B' : 'I';
      append_marker(event.time, track, fmt::format("{}|{}|{}", letter, pid, field(event.name)));
    }
  }

  void on_counter(int64_t time, const Track& track, double value) override {
    // A marker's counter belongs to a process, so only the name tells a thread's or a CPU's apart.
    std::string name = field(track.name);
    if (track.thread != nullptr) name += fmt::format(" (thread {})", exported_tid(track.thread));
    if (track.cpu) name += fmt::format(" (CPU {})", *track.cpu);
    append_marker(time, track, fmt::format("C|{}|{}|{}", pid_of(track), name, value));
  }

  void on_switch(const ContextSwitch& change) override {
    out_ += ftrace_line(change);
    end_line(change.cpu);
  }

  void on_wakeup(const Wakeup& wakeup) override {
    out_ += ftrace_line(wakeup);
    end_line(wakeup.cpu);
  }

  void on_end(const Health& /*health*/) override {
    write_(out_);
    write_header_(header(events_, cpus_));
  }

 private:
  static int32_t pid_of(const Track& track) {
    if (track.thread != nullptr) return exported_pid(*track.thread);
    return track.process != nullptr ? exported_pid(*track.process) : 0;
  }

  std::string marker_on_other_track(const TrackEvent& event, int32_t pid) {
    if (event.phase == Phase::instant) {
      return fmt::format("N|{}|{}|{}", pid, field(event.track->name), field(event.name));
    }
    std::vector<std::string>& open = open_[event.track->index];
    if (event.phase == Phase::begin) {
      open.push_back(fmt::format("{}|{}|{}", pid, field(event.name), next_cookie_++));
      return "S|" + open.back();
    }
    std::string marker = "F|" + open.back();
    open.pop_back();
    return marker;
  }

  void append_marker(int64_t time, const Track& track, std::string_view marker) {
    const int32_t pid = pid_of(track);
    const bool has_thread = track.thread != nullptr;
    const std::string command = has_thread ? plain_command(track.thread) : "";
    append_line({.time = time,
                 .cpu = track.cpu.value_or(0),
                 .tid = static_cast<uint32_t>(has_thread ? exported_tid(track.thread) : pid),
                 .tgid = pid,
                 .comm = command,
                 .name = kMarkerEvent,
                 .body = marker},
                true);
  }

  void append_line(const KernelEvent& event, bool with_nanoseconds) {
    append_task(event);
    if (event.flag_text.empty()) append_flags(out_, event);
    append_in_line(out_, event.flag_text);
    append_time(event.time, with_nanoseconds);
    append_in_line(out_, event.name);
    if (!event.name.empty()) out_ += ": ";
    append_in_line(out_, event.body);
    out_ += '\n';
    end_line(event.cpu);
  }

  void append_task(const KernelEvent& event) {
    constexpr size_t kNameWidth = 16;
    const std::string_view unknown = event.tid == 0 ? "<idle>" : "<...>";
    const std::string_view name = event.comm.empty() ? unknown : event.comm;
    // A line that starts with "#" is a comment.
    const size_t least_padding = name.starts_with('#') ? 1 : 0;
    out_.append(std::max(kNameWidth - std::min(name.size(), kNameWidth), least_padding), ' ');
    append_in_line(out_, name);
    const auto out = std::back_inserter(out_);
    if (const uint32_t tgid = event.tgid.value_or(0); tgid != 0) {
      fmt::format_to(out, FMT_COMPILE("-{:<7} ({:>7}) [{:03}] "), event.tid, tgid, event.cpu);
    } else {
      fmt::format_to(out, FMT_COMPILE("-{:<7} (-------) [{:03}] "), event.tid, event.cpu);
    }
  }

  void append_time(int64_t time, bool with_nanoseconds) {
    constexpr uint64_t kMillion = 1'000'000;
    if (with_nanoseconds || time < 0) {
      out_ += fmt::format(" {:>15}: ", ftrace_seconds(time));
      return;
    }
    const uint64_t micros = (static_cast<uint64_t>(time) + 500) / 1000;
    fmt::format_to(std::back_inserter(out_), FMT_COMPILE(" {:>5}.{:06}: "), micros / kMillion,
                   micros % kMillion);
  }

  void end_line(uint32_t cpu) {
    ++events_;
    cpus_ = std::max(cpus_, uint64_t{cpu} + 1);
    if (out_.size() < kExportPieceSize) return;
    write_(out_);
    out_.clear();
  }

  WriteBytes write_;
  WriteBytes write_header_;
  std::string out_;
  std::unordered_map<uint32_t, std::vector<std::string>> open_;  ///< by track: "pid|name|cookie"
  uint64_t next_cookie_ = 1;
  uint64_t events_ = 0;
  uint64_t cpus_ = 1;
};

}  // namespace

std::unique_ptr<Sink> make_systrace_writer(WriteBytes write, WriteBytes write_header) {
  return std::make_unique<SystraceWriter>(std::move(write), std::move(write_header));
}

}  // namespace jitprobe::trace
