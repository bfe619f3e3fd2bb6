// Small rawtrace and htrace files that have one of everything.
#pragma once

#include "tests/openharmony/rawtrace_writer.h"

namespace jitprobe::test::rawtrace {

inline std::string linux_file(size_t word) {
  const std::string first = linux_record(0, sched_switch(7, 8, 0x102, word)) +
                            record_header(30, 5) + number(1, 4) +  // 2^27 + 5 later
                            record_header(29, 1) + number(8, 4) + "gone" +
                            linux_record(1, marker(8, std::string(120, 'x'), word)) +
                            record_header(31, 3) + number(2, 4) +  // at 2^28 + 3
                            linux_record(0, marker(9, "E|7", word)) + record_header(29, 0) + "junk";
  return file_header() + segment(formats, linux_formats(word)) +
         segment(pages + 1, linux_page(100, linux_record(0, marker(7, "B|7|a", word)), word)) +
         segment(pages, linux_page(100, first, word)) + segment(names, "7 old\n8 a b") +
         segment(names, "7 main\r\n") + segment(groups, "7 7\n8 7\n") +
         segment(page_format, page_format_of(word));
}

inline std::string hongmeng_file() {
  const std::string described =
      format("sched_switch", 32768,
             {{"int prev_tid", 4, true},
              {"short pprio", 2, true},
              {"int pstate", 4},
              {"int next_tid", 4, true},
              {"short nprio", 2, true},
              {"char ninfo[8]", 8}}) +
      format("sched_wakeup", 32769,
             {{"char pname[16]", 16}, {"int pid", 4}, {"int prio", 4}, {"int target_cpu", 4}}) +
      format("tracing_mark_write", 32770, {{"__data_loc char[] buffer", 4}}) +
      format("tracing_mark_write", 32771, {{"int pid", 4}, {"char name[4]", 4}, {"bool start", 1}});
  const std::string change = number(0, 4) + number(-2, 2) + number(3, 4) + number(7, 4) +
                             number(40, 2) + number(0xff, 4) + number(5 | 2 << 10 | 3 << 13, 4);
  const std::string wakeup = padded("w", 16) + number(9, 4) + number(1, 4) + number(2, 4);
  const auto old_marker = [](int start) {
    return event(32771, 7, number(7, 4) + "work" + number(start, 1));
  };
  return file_header(true) + segment(formats, described) +
         segment(pages,
                 hongmeng_page(100, 3,
                               hongmeng_record(10, event(32768, 0, change)) +
                                   hongmeng_record(30, old_marker(1)) +
                                   hongmeng_record(40, old_marker(0))) +
                     hongmeng_page(
                         100, 1,
                         hongmeng_record(20, event(32769, 7, wakeup)) +
                             hongmeng_record(
                                 21, event(32770, 7, number(5 << 16 | 12, 4) + "E|7|" + '\0')))) +
         segment(names, "7 main\n");
}

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}
inline std::string field(uint32_t tag, uint64_t value) { return varint(tag << 3) + varint(value); }
inline std::string field(uint32_t tag, const std::string& bytes) {
  return varint(tag << 3 | 2) + varint(bytes.size()) + bytes;
}

inline std::string record(const std::string& plugin, const std::string& data) {
  const std::string message = field(1, plugin) + field(3, data);
  return number(message.size(), 4) + message;
}

inline std::string section(const std::string& body, int type = 0) {
  return padded(padded("OHOSPROF" + number(1024 + body.size(), 8), 56) + number(type, 4), 1024) +
         body;
}

inline std::string htrace_event(uint64_t time, uint32_t tag, const std::string& fields) {
  return field(2, field(1, time) + field(2, 7) + field(50, field(4, 8)) + field(tag, fields));
}

inline std::string htrace_file() {
  const std::string wakeup = field(1, "w") + field(2, 9) + field(3, -1);
  const auto stats = [](int status, int overrun) {
    return field(1, field(1, status) + field(2, field(3, overrun)));
  };
  return section(record("ftrace-plugin_config", "\xff") +
                 record("ftrace-plugin",
                        stats(0, 2) + field(2, field(1, 1) + htrace_event(30, 2417, "") +
                                                   htrace_event(10, 2420, wakeup)))) +
         section("PERFILE2", 1) +
         section(record("ftrace-plugin",
                        field(2, htrace_event(10, 3102, field(1, 16) + field(2, 32)) +
                                     htrace_event(15, 999, field(1, 5) + field(3, "a")) +
                                     field(3, 1) + htrace_event(20, 1109, field(2, "B|7|a\n"))) +
                            field(5, field(1, 32) + field(2, "flush")) +
                            field(8, field(1, 8) + field(2, "late")) + stats(1, 7)));
}

}  // namespace jitprobe::test::rawtrace
