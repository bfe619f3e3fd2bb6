// Imports a binary format of kernel events that can't be read as it comes: its CPUs' events are far
// apart, and its tables come last. A file is read in place; other input is kept in memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "trace/import/ftrace/interpreter.h"
#include "trace/import/importer.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::ftrace {

inline constexpr uint64_t kMaxKeptBytes = uint64_t{2} << 30;

/// Takes the events of the second pass, in time order.
class EventOutput {
 public:
  explicit EventOutput(Sink& sink);

  /// Fill it in before the first event.
  TraceInfo& info() { return timeline_.info(); }
  Health& health() { return timeline_.health(); }
  TextBudget& budget() { return timeline_.budget(); }

  /// Adds what `decoder` makes of the bytes, if anything.
  void add(auto& decoder, uint64_t time, uint32_t cpu, std::string_view bytes) {
    if (time > Timeline::kMaxTime || cpu >= kMaxCpus) {
      ++health()[Stat::damaged_events];
    } else if (const auto event = decoder.decode(static_cast<int64_t>(time), cpu, bytes)) {
      interpreter_.add(*event);
    }
  }

  Health finish() { return timeline_.finish(); }

 private:
  static constexpr uint32_t kMaxCpus = 8192;  ///< Linux's own limit

  Timeline timeline_;
  Interpreter interpreter_;
};

using ReadEvents = void (*)(const RandomAccess& file, EventOutput& output);

std::unique_ptr<Importer> make_two_pass_importer(Sink& sink, const Origin& origin, ReadEvents read);

/// Replaces `bytes` with `count` bytes, or with fewer at the end of the file.
void read_into(std::string& bytes, const RandomAccess& file, uint64_t offset, size_t count);

/// The caller has checked that it lies within `bytes`.
template <typename Number>
Number load(std::string_view bytes, size_t offset) {
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

}  // namespace jitprobe::trace::ftrace
