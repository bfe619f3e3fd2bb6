// Makes the parts of rawtrace files. It shares no code with the importer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace jitprobe::test::rawtrace {

inline constexpr size_t kPageSize = 4096;

enum Segment : uint8_t {
  formats = 1,
  names = 2,
  groups = 3,
  pages = 4,  ///< plus the CPU
  page_format = 30,
  strings = 31,
  symbols = 32,
};

/// Little-endian, of at most 8 bytes.
inline std::string number(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string padded(std::string bytes, size_t size) {
  bytes.resize(size);
  return bytes;
}

inline std::string file_header(bool hongmeng = false) {
  return "\x49\xDF" + number(hongmeng ? 1 : 0, 2) + number(1, 4) + number(9, 4);
}

inline std::string segment(uint32_t type, const std::string& payload) {
  return number(type, 4) + number(payload.size(), 4) + payload;
}

struct Field {
  std::string declaration;
  size_t size;
  bool is_signed = false;
};

inline std::string field_lines(size_t offset, std::initializer_list<Field> fields) {
  std::string text;
  for (const Field& field : fields) {
    text += "\tfield:" + field.declaration + ";\toffset:" + std::to_string(offset) +
            ";\tsize:" + std::to_string(field.size) + ";\tsigned:" + (field.is_signed ? "1" : "0") +
            ";\n";
    offset += field.size;
  }
  return text;
}

inline std::string format(const std::string& name, int id, std::initializer_list<Field> fields) {
  return "name: " + name + "\nID: " + std::to_string(id) + "\nformat:\n" +
         field_lines(0, {{"unsigned short common_type", 2},
                         {"unsigned char common_flags", 1},
                         {"unsigned char common_preempt_count", 1},
                         {"int common_pid", 4, true}}) +
         "\n" + field_lines(8, fields) + "\nprint fmt: \"\"\n";
}

inline std::string page_format_of(size_t word) {
  return field_lines(
      0, {{"u64 timestamp", 8}, {"local_t commit", word}, {"char data", kPageSize - 8 - word}});
}

inline std::string event(int id, uint32_t tid, const std::string& fields) {
  return number(id, 2) + number(0, 2) + number(tid, 4) + fields;
}

inline std::string record_header(uint32_t kind, uint32_t delta) {
  return number(delta << 5 | kind, 4);
}

inline std::string linux_record(uint32_t delta, const std::string& event) {
  const size_t size = (event.size() + 3) / 4 * 4;
  return (size <= 112 ? record_header(size / 4, delta)
                      : record_header(0, delta) + number(size + 4, 4)) +
         padded(event, size);
}

inline std::string linux_page(uint64_t time, const std::string& records, size_t word = 8,
                              uint64_t lost_events = 0) {
  const uint64_t flags = lost_events != 0 ? 0xFFFFFFFFC0000000 : 0;
  return padded(
      number(time, 8) + number(records.size() | flags, word) + records + number(lost_events, word),
      kPageSize);
}

inline std::string hongmeng_record(uint32_t offset, const std::string& event) {
  return number(offset, 4) + number(event.size(), 2) + padded(event, (event.size() + 3) / 4 * 4);
}

inline std::string hongmeng_page(uint64_t time, int cpu, const std::string& records) {
  return padded(number(time, 8) + number(records.size(), 8) + number(cpu, 1) + records, kPageSize);
}

// Two of Linux's events.

inline std::string linux_formats(size_t word = 8) {
  return format("print", 5, {{"unsigned long ip", word}, {"char buf[]", 0}}) +
         format("sched_switch", 186,
                {{"char prev_comm[16]", 16},
                 {"pid_t prev_pid", 4, true},
                 {"int prev_prio", 4, true},
                 {"long prev_state", word, true},
                 {"char next_comm[16]", 16},
                 {"pid_t next_pid", 4, true},
                 {"int next_prio", 4, true}});
}

inline std::string marker(uint32_t tid, const std::string& text, size_t word = 8) {
  return event(5, tid, number(0x1234, word) + text + "\n" + '\0');
}

inline std::string sched_switch(uint32_t from, uint32_t to, uint64_t state, size_t word = 8) {
  const auto task = [](uint32_t tid) {
    return padded("t" + std::to_string(tid), 16) + number(tid, 4) + number(120, 4);
  };
  return event(186, from, task(from) + number(state, word) + task(to));
}

}  // namespace jitprobe::test::rawtrace
