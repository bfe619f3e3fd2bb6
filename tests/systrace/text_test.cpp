#include <fmt/core.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <random>

#include "trace/export/exporter.h"
#include "trace/import/ftrace/text_reader.h"
#include "trace/import/importer.h"
#include "trace/import/timeline.h"

namespace jitprobe::test {
namespace {

using namespace trace;

/// A line for each event, and each warning.
class Log : public Sink {
 public:
  void on_track_event(const TrackEvent& event) override {
    constexpr std::string_view kPhases = "BEI";
    text += fmt::format("{} {} {} @{}\n", event.time, kPhases[static_cast<size_t>(event.phase)],
                        event.phase == Phase::end ? "" : event.name, place(*event.track));
  }
  void on_counter(int64_t time, const Track& track, double value) override {
    text += fmt::format("{} {} @{}\n", time, value, place(track));
  }
  void on_switch(const ContextSwitch& change) override {
    text += fmt::format("{} {} {} > {}\n", change.time, name(change.out), change.out_state,
                        name(change.in));
  }
  void on_wakeup(const Wakeup& wakeup) override {
    text += fmt::format("{} {} wakes {}\n", wakeup.time, name(wakeup.waker), name(wakeup.thread));
  }
  void on_end(const Health& health) override {
    for (const std::string& warning : warnings(health)) text += warning + "\n";
  }

  std::string text;

 private:
  static std::string name(const Thread* thread) {
    return thread == nullptr ? "idle" : fmt::format("{}/{}", thread->name, thread->tid);
  }
  static std::string place(const Track& track) {
    if (track.thread != nullptr) return name(track.thread);
    if (track.cpu) return fmt::format("{}/cpu{}", track.name, *track.cpu);
    return fmt::format("{}/pid{}", track.name, track.process->pid);
  }
};

void feed(std::string_view text, Sink& sink, size_t piece_size = SIZE_MAX) {
  const auto importer = make_importer(sink);
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), piece_size))) {
    importer->parse(std::as_bytes(std::span(text.substr(0, piece_size))));
  }
  importer->finish();
}

std::string read(std::string_view text, size_t piece_size = SIZE_MAX) {
  Log log;
  feed(text, log, piece_size);
  return log.text;
}

/// What the writer makes of all that `fill` gives it.
std::string written(const std::function<void(Sink&)>& fill) {
  std::string text;
  fill(*make_systrace_exporter([&](std::string_view bytes) { text += bytes; },
                               [&](std::string_view header) { text.insert(0, header); }));
  return text;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string markers(std::initializer_list<std::string_view> bodies) {
  std::string text;
  for (int time = 0; const std::string_view body : bodies) {
    text += fmt::format("t-2 [000] 0.{:09}: tracing_mark_write: {}\n", ++time, body);
  }
  return text;
}

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  compress(reinterpret_cast<Bytef*>(bytes.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  return bytes.substr(0, size);
}

constexpr std::string_view kHeader =
    "# tracer: nop\n#\n# entries-in-buffer/entries-written: 9/9   #P:2\n";
constexpr std::string_view kEvents =
    "          <idle>-0       (-------) [001] d.h1.     0.000001: irq_handler_entry: irq=5 name=a "
    "b\n"
    "          <idle>-0       (-------) [001] d.h2.     0.000002: sched_waking: comm=a-1 [2] pid=3 "
    "pid=7 prio=120 target_cpu=001\n"
    "          <idle>-0       (-------) [001] d.h1.     0.000003: irq_handler_exit: irq=5 "
    "ret=handled\n"
    "          <idle>-0       (-------) [001] d..2.     0.000004: sched_switch: "
    "prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=a-1 [2] pid=3 "
    "next_pid=7 next_prio=120\n"
    "   a-1 [2] pid=3-7       (      6) [001] .....     0.000005: cpu_frequency: state=800000 "
    "cpu_id=0\n"
    "   a-1 [2] pid=3-7       (      6) [001] ..s..     0.000006: softirq_entry: vec=9 "
    "[action=RCU]\n"
    "   a-1 [2] pid=3-7       (      6) [001] d..2.     0.000007: sched_switch: prev_comm=a-1 [2] "
    "pid=3 prev_pid=7 prev_prio=120 prev_state=D|K ==> next_comm=swapper/1 next_pid=0 "
    "next_prio=120\n"
    "          <idle>-0       (-------) [001] d....     0.000008: cpu_idle: state=1 cpu_id=1\n"
    "           <...>-8       (      6) [000] .....     0.000009: tracing_mark_write: B|6|work\n";
constexpr std::string_view kModel = R"(1000 B IRQ (a b) @Irq Cpu 1/cpu1
2000 idle wakes a-1 [2] pid=3/7
3000 E  @Irq Cpu 1/cpu1
4000 idle R > a-1 [2] pid=3/7
5000 800000 @cpufreq/cpu0
6000 B RCU @SoftIrq Cpu 1/cpu1
7000 a-1 [2] pid=3/7 DK > idle
8000 1 @cpuidle/cpu1
9000 B work @/8
)";

std::string clean() { return std::string(kHeader).append(kEvents); }

/// Long enough that the importer, and not only the choice of format, gets it in pieces.
std::string padded(const std::string& text) {
  return std::string(kHeader) + "#" + std::string(kStartSize, ' ') + "\n" + text;
}

TEST(SystraceText, FilesAsPeopleHaveThemReadAlikeInAnyPieces) {
  const std::string events(kEvents);
  for (const std::string& text : {
           clean(),
           events,
           padded(events),
           replaced(padded(events), "\n", "\r\n"),
           replaced(clean(), "\n", "\\n\\\n"),
           replaced(clean(), "\n", "\n\n\t"),
           "\xef\xbb\xbf" + clean(),
           "\xef\xbb\xbf" + events,
           "capturing trace... done\nTRACE:\n" + clean(),
           clean().substr(0, clean().size() - 1),
           replaced(replaced(events, "(-------)", ""), "(      6)", ""),
           replaced(replaced(events, "       (-------)", " (-----)"), " ..... ", " "),
           replaced(events, "tracing_mark_write:", "print:"),
           replaced(events, "tracing_mark_write:", "print: 0xffc0:"),
           "<!DOCTYPE html>\n<html><title>Android System Trace</title>" +
               std::string(kStartSize, 'x') +
               R"(<script class="trace-data" type="application/text">)" + "\n" + clean() +
               "  </script></html>",
           "<!DOCTYPE HTML>\n<html><title>Android System Trace</title>" +
               std::string(kStartSize, 'x') +
               R"(/var linuxPerfData = "\\$/ var linuxPerfData = "\)" + "\n" +
               replaced(clean(), "\n", "\\n\\\n") + "\\n\";\n  </script></html>",
       }) {
    for (const size_t piece_size : {size_t{1}, size_t{7}, SIZE_MAX}) {
      EXPECT_EQ(read(text, piece_size), kModel) << text.substr(0, 400);
    }
  }
}

TEST(SystraceText, ReadsWhatAtraceCompressed) {
  std::mt19937 random(1);
  std::string noise = "#";
  while (noise.size() < 4 * kStartSize) noise += std::to_string(random());
  const std::string file = "done\nTRACE:\n" + deflated(clean() + noise + "\n");
  EXPECT_EQ(read(file, 1), kModel);
  EXPECT_EQ(read(replaced(file, "\n", "\r\n"), 1), kModel);
}

TEST(SystraceText, ACutKeepsWholeEventsAndIsReported) {
  const std::string text = clean();
  const size_t last_line = text.rfind('\n', text.size() - 2);
  for (size_t size = kHeader.size(); size <= last_line + 1; ++size) {
    const std::string result = read(text.substr(0, size));
    const size_t warning = result.find("the trace was cut off");
    ASSERT_NE(warning, std::string::npos) << size;
    const std::string kept = result.substr(0, warning);
    const std::string left = text.substr(0, size);
    const bool ends_whole = left.ends_with("next_prio=120") || left.ends_with("target_cpu=001");
    EXPECT_EQ(std::ranges::count(kept, '\n'),
              std::ranges::count(left, '\n') - (ends_whole ? 2 : 3));
  }
}

TEST(SystraceText, CountsWhatIsLostOrSkipped) {
  Sink nobody;
  Timeline timeline(nobody);
  ftrace::TextReader reader(timeline);
  reader.parse(
      "# entries-in-buffer/entries-written: 2/7   #P:2\nCPU:1 [LOST 25 EVENTS]\n"
      "a-1 [000] 1.0: binder_lock: tag=x\nnoise\na-1 [000] 1.0: sched_switch: prev_comm=a\n");
  reader.finish();
  const Health health = timeline.finish();
  EXPECT_EQ(health.events, 2);
  EXPECT_EQ(health[Stat::overwritten_events], 5);
  EXPECT_EQ(health[Stat::dropped_events], 25);
  EXPECT_EQ(health[Stat::damaged_events], 1);
  EXPECT_EQ(health.skipped.at("ftrace_binder_lock"), 1);
  EXPECT_EQ(health.skipped.at("unparsed_lines"), 1);
}

TEST(SystraceText, RefusesTextThatNoKernelWrites) {
  EXPECT_THROW(read(replaced(clean(), "\n", "\r")), Refusal);
  EXPECT_THROW(read("\xff\xfe#"), Refusal);
}

TEST(SystraceText, ReadsMarkersOfEveryForm) {
  EXPECT_EQ(read(markers({"B|1|a|b", "E", "B|1|H:c |M62|k=v", "E|1|M62", "I|1|i", "N|1|row|n",
                          "C|1|depth|-2.5", "C|1|H:old form 3 ", "C|1|H:new|4|I05", "S|1|H:job 7",
                          "F|1|H:job|7|M62", "G|1|row|g|8", "H|1|row|8"})),
            R"(1 B a|b @t/2
2 E  @t/2
3 B H:c @t/2
4 E  @t/2
5 I i @t/2
6 I n @row/pid1
7 -2.5 @depth/pid1
8 3 @H:old form/pid1
9 4 @H:new/pid1
10 B H:job @H:job/pid1
11 E  @H:job/pid1
12 B g @row/pid1
13 E  @row/pid1
)");
}

TEST(SystraceText, SortsLinesAndKeepsNamesThatAreNotUtf8) {
  EXPECT_EQ(read("\xff: x-2 [000] 2.0: print: E\n\xff: x-2 [000] 1.0: print: B|1|a\n"),
            "1000000000 B a @\xff: x/2\n2000000000 E  @\xff: x/2\n");
}

TEST(SystraceWriter, CopiesTheKernelsLinesUnderTheirCount) {
  const std::string text = written([](Sink& sink) { feed(kEvents, sink); });
  EXPECT_TRUE(text.starts_with(kHeader.substr(0, kHeader.size() - 1)));
  EXPECT_EQ(text.substr(kSystraceHeaderSize), kEvents);
}

TEST(SystraceWriter, RoundsTimesAndSpellsFlags) {
  const std::string text = written([](Sink& sink) {
    Timeline timeline(sink);
    timeline.add(KernelEvent{
        .time = 1'999'999'500, .flags = 0x3d, .preempt_count = 0x1a, .name = "x", .body = "a\nb"});
    timeline.finish();
  });
  EXPECT_EQ(text.substr(kSystraceHeaderSize),
            "          <idle>-0       (-------) [000] dNHa1     2.000000: x: a\\nb\n");
}

TEST(SystraceWriter, NoNameBreaksALineOrAField) {
  std::mt19937 random(1);
  const std::array<std::string_view, 12> parts = {
      "|", "\n", "\r", " ", "#", "\\n\\", "\xff", "-3 [000] 1.0: ", "H:", "|M62", "7", "==>"};
  for (int round = 0; round < 300; ++round) {
    std::string name;
    for (size_t i = random() % 5; i > 0; --i) name += parts[random() % parts.size()];
    const std::string text = written([&](Sink& sink) {
      Timeline timeline(sink);
      const Thread& thread = timeline.thread(1, 2);
      timeline.set_name(thread, name);
      const Track& row = timeline.track(TrackKey{.process = thread.process, .name = name});
      timeline.add_complete({.time = 1, .track = &timeline.track(thread), .name = name}, 1);
      timeline.add_complete({.time = 3, .track = &row, .name = name}, 1);
      timeline.add(TrackEvent{.time = 5, .track = &row, .name = name});
      timeline.add_counter(
          6, timeline.track({.is_counter = true, .process = thread.process, .name = name}), 0.5);
      timeline.add(ContextSwitch{.time = 7, .out = &thread, .out_state = "S"});
      timeline.finish();
    });
    const std::string model = read(text);
    ASSERT_EQ(std::ranges::count(model, '\n'), 7) << text << model;
    for (const char* start : {"1 B ", "/2\n2 E ", "/2\n3 B ", "/pid1\n4 E ", "/pid1\n5 I ",
                              "/pid1\n6 0.5 @", "/pid1\n7 ", "/2 S > idle\n"}) {
      ASSERT_NE(model.find(start), std::string::npos) << text << model;
    }
  }
}

}  // namespace
}  // namespace jitprobe::test
