#include "tests/fuzz/seeds.h"
#include "tests/openharmony/small_files.h"
#include "tests/perfetto/packet_writer.h"

namespace jitprobe::fuzz {
namespace {

using namespace test::packets;

constexpr const char* kScheduling = R"(# tracer: nop
# entries-in-buffer/entries-written: 9/12   #P:2
 a b-7 (  7) [000] d..2 1.000001: sched_switch: prev_comm=a prev_pid=7 prev_prio=120 prev_state=S|D ==> next_comm=c next_pid=8 next_prio=120
 c-8 (-----) [000] d..2 1.000002: sched_waking: comm=a pid=7 prio=120 target_cpu=001
 c-8 [000] 1.000003: task_newtask: pid=9 comm=c clone_flags=10000 oom_score_adj=0
 c-8 [000] 1.000004: task_rename: pid=9 oldcomm=c newcomm=d oom_score_adj=0
CPU:1 [LOST 3 EVENTS]
)";

constexpr const char* kProcessors = R"(# tracer: nop
 <idle>-0 [001] 1.5: cpu_idle: state=4294967295 cpu_id=1
 <idle>-0 [001] 1.6: cpu_frequency_limits: min=1 max=2 cpu_id=1
 <idle>-0 [001] 1.7: irq_handler_entry: irq=3 name=timer
 <idle>-0 [001] 1.8: irq_handler_exit: irq=3 ret=handled
 <idle>-0 [001] 1.9: softirq_entry: vec=1 [action=TIMER]
 <idle>-0 [001] 2.0: softirq_exit: vec=1 [action=TIMER]
)";

string markers() {
  string text = "# tracer: nop\n";
  for (int time = 0; const char* marker : {"B|7|H:a|M62", "I|7|i", "E|7", "C|7|c|1.5", "S|7|s|1",
                                           "F|7|s 1", "G|7|t|g|2", "N|7|t|n", "H|7|t|2"}) {
    text += "a-7 [000] 1." + std::to_string(time++) + ": tracing_mark_write: " + marker + "\n";
  }
  return text;
}

constexpr const char* kSlices = R"([{"ph":"B","ts":1,"pid":1,"tid":2,"name":"a\u00e9","cat":"c"},
{"ph":"X","ts":1.5,"dur":2e0,"pid":1,"tid":2,"bind_id":"0x1","flow_out":true,
 "args":{"a":[1,-2.5,null,{"b":true}],"c":"d"}},
{"ph":"s","ts":2,"pid":1,"tid":2,"id":1},{"ph":"f","bp":"e","ts":3,"pid":1,"tid":2,"id":1},
{"ph":"E","ts":"9","pid":1,"tid":2},{"ph":"i","s":"g","ts":4,"pid":"p","tid":"t"}])";

constexpr const char* kOtherEvents = R"({"traceEvents":[
{"ph":"b","ts":1,"id2":{"local":"1"},"scope":"s"},{"ph":"e","ts":2,"id2":{"local":"1"},"scope":"s"},
{"ph":"S","ts":1,"id":2,"name":"n"},{"ph":"C","ts":3,"name":"c","args":{"v":1}},
{"ph":"M","name":"thread_name","args":{"name":"t"}},
{"ph":"M","name":"process_sort_index","args":{"sort_index":1}}],"metadata":{"clock-domain":"LINUX_CLOCK_MONOTONIC"},
"systemTraceEvents":"# tracer: nop\na-7 [000] 1.1: tracing_mark_write: B|7|a\n"})";

constexpr const char* kFuchsia =
    R"({"traceEvents":[],"systemTraceEvents":{"type":"fuchsia","events":[
{"ph":"p","pid":1,"name":"p","sort_index":1},{"ph":"t","pid":1,"tid":2,"name":"t"},
{"ph":"k","ts":1,"cpu":0,"out":{"tid":3,"state":3,"prio":0},"in":{"tid":2,"prio":1}},
{"ph":"k","ts":2,"cpu":0,"out":{"tid":2,"state":1},"in":{"tid":6444000001}}]}})";

string kernel_packets() {
  const string compact = field(5, "a") + field(1, "\x70\x10") + field(2, "\1\2") +
                         field(3, "\6\5") + field(4, "xx") + field(6, string(2, 0)) +
                         number(7, 120) + number(8, 5) + number(9, 1) + number(10, 1) +
                         number(11, 0);
  const auto plain = [](uint64_t tag, const string& content) {
    return field(2, number(1, tag) + number(2, 5) + field(tag, content));
  };
  return packet(field(45, field(1, field(3, "4.9")))) +
         packet(field(1, field(4, compact) + plain(4, field(5, "a") + number(6, 5)) +
                             plain(3, field(2, "B|4|a\n")) + plain(24, number(1, 1)) +
                             plain(236, number(1, 5) + field(3, "b")) +
                             plain(327, field(1, "x") + field(2, field(1, "y") + number(4, 1))))) +
         packet(field(2, field(1, number(1, 9)) + field(2, number(1, 6) + number(3, 9))));
}

string legacy_packets() {
  string packets = packet(field(44, number(1, 1) + number(2, 2)));
  const string old_value = field(8, field(2, "k") + field(3, number(5, 1)));
  for (const char phase : std::string_view("BsbnefE")) {
    packets += packet(field(11, number(1, 5) + field(22, "c") + field(4, old_value) +
                                    field(6, number(2, phase) + number(6, 1))));
  }
  packets += packet(field(12, field(4, number(1, 1) + field(2, "a.c") + number(4, 7)))) +
             event(8, number(9, 3) + number(34, 1) + field(33, field(3, "f")));
  return packets + event(9, number(9, 3) + number(36, 1) + number(31, 3) + number(12, 1));
}

/// Its content is in plain sight, where a mutation reaches the importer inside.
string stored_zlib(const string& content) {
  const string zlib = deflated(content, kZlib);
  return "\x78\x01\x01" + little(content.size(), 2) + little(~content.size(), 2) + content +
         zlib.substr(zlib.size() - 4);
}

}  // namespace

Seeds json_seeds() { return {kSlices, kOtherEvents, kFuchsia}; }

Seeds cpu_profile_seeds() {
  return {R"json({"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},
{"id":2,"callFrame":{"functionName":"f","url":"a","lineNumber":0,"columnNumber":4}},
{"id":3,"callFrame":{"functionName":"(idle)"},"parent":2}],
"startTime":10,"endTime":99,"samples":[2,3,2],"timeDeltas":[10,5,-3]})json"};
}

Seeds perfetto_seeds() {
  return {interned_trace(), kernel_packets(), legacy_packets(),
          field(1, field(50, stored_zlib(interned_trace())))};
}

Seeds systrace_seeds() {
  const auto script = [](const string& text) {
    return "<script class=\"trace-data\" type=\"application/text\">\n" + text + "</script>";
  };
  string through_terminal;
  for (const char c : "done\nTRACE:\n" + stored_zlib(markers())) {
    through_terminal += c == '\n' ? "\r\n" : string(1, c);
  }
  return {kScheduling,
          kProcessors,
          markers(),
          "<html>" + script(markers()) + script("{}"),
          "TRACE:\n" + deflated(kScheduling, kZlib),
          through_terminal};
}

Seeds rawtrace_seeds() {
  using namespace test::rawtrace;
  const std::string other = test::rawtrace::format(
      "other", 9, {{"u8 b[2]", 2}, {"const char * c", 8}, {"void * function", 8}});
  const std::string record = linux_record(0, test::rawtrace::event(9, 1, padded("ab\x10", 18)));
  // Small pages leave a mutation less padding to land in.
  const std::string small_pages =
      field_lines(0, {{"u64 timestamp", 8}, {"local_t commit", 8}, {"char data", 1008}});
  return {linux_file(4), linux_file(8), hongmeng_file(),
          file_header() + segment(formats, other) + segment(strings, "0x10 : \"a\"\n") +
              segment(symbols, "0 t run\n") + segment(page_format, small_pages) +
              segment(pages, linux_page(1, record).substr(0, 1024))};
}

Seeds htrace_seeds() { return {test::rawtrace::htrace_file()}; }

Seeds wrapper_seeds() {
  return {stored_zlib(kSlices), stored_zlib(deflated(interned_trace(), kGzip)),
          deflated(kScheduling, kGzip) + deflated(markers(), kGzip) + '\0',
          zip(zip_member("README", "hello", true) + zip_member("t", interned_trace(), false)),
          zip(zip_member("a/", "", false) + zip_member("a/t", kSlices, true) +
              zip_member("b", markers(), true))};
}

}  // namespace jitprobe::fuzz
