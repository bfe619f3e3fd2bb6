// Makes Perfetto's packets, and the wrappers around a trace. It shares no code with the importers.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>

namespace jitprobe::test::packets {

using std::string;

inline string varint(uint64_t value) {
  string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}
inline string number(uint64_t tag, uint64_t value) { return varint(tag << 3) + varint(value); }
inline string field(uint64_t tag, const string& bytes) {
  return varint((tag << 3) | 2) + varint(bytes.size()) + bytes;
}
inline string packet(const string& content) { return field(1, number(10, 1) + content); }
inline string event(uint64_t time, const string& content) {
  return packet(number(8, time) + field(11, content));
}
inline string clock_at(uint64_t id, uint64_t time, const string& more = "") {
  return field(1, number(1, id) + number(2, time) + more);
}
inline string thread_track(uint64_t pid, uint64_t tid) {
  return packet(field(60, number(1, 2) + field(4, number(1, pid) + number(2, tid))));
}

inline constexpr int kZlib = 15, kGzip = 31, kRaw = -15;

inline string deflated(string bytes, int window) {
  z_stream stream{};
  deflateInit2(&stream, 9, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY);
  string out(deflateBound(&stream, bytes.size()), 0);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

inline string little(uint64_t value, size_t size) {
  return {reinterpret_cast<char*>(&value), size};
}

inline string zip_member(const string& name, const string& content, bool is_streamed) {
  const string data = is_streamed ? deflated(content, kRaw) : content;
  const string sums =
      little(crc32(0, reinterpret_cast<const Bytef*>(content.data()), content.size()), 4) +
      little(data.size(), 4) + little(content.size(), 4);
  return "PK\3\4" + little(20, 2) + little(is_streamed ? 0x80008 : 0, 8) +
         (is_streamed ? string(12, 0) : sums) + little(name.size(), 4) + name + data +
         (is_streamed ? "PK\7\x08" + sums : "");
}
inline string zip(const string& members) { return members + "PK\1\2" + string(64, 0); }

/// Microseconds on an incremental clock, which leads to boot time by way of CLOCK_MONOTONIC.
inline string interned_trace() {
  const string nested = field(10, "a") + field(11, field(10, "b") + field(12, number(4, 5)));
  return packet(number(13, 1) + field(59, number(58, 64) + field(11, number(11, 2))) +
                field(6, clock_at(64, 1, number(3, 1) + number(4, 1000)) + clock_at(3, 1000))) +
         packet(field(12, field(2, number(1, 1) + field(2, "f")))) +
         event(1, number(9, 1) + number(10, 1) + field(4, nested)) + packet(number(8, 1)) +
         event(1, field(23, "old") + field(6, number(2, 'X') + number(3, 1))) +
         event(2, number(9, 2)) + event(0, number(9, 4) + number(11, 3) + number(30, 7)) +
         thread_track(10, 11) + packet(field(60, number(1, 3) + field(2, "c") + field(8, ""))) +
         packet(field(6, clock_at(3, 0) + clock_at(6, 500)));
}

}  // namespace jitprobe::test::packets
