// One event of a JSON trace, taken apart.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "trace/model/tracks.h"

namespace jitprobe::trace::json {

/// Each field is the text of a string or a number, so 7 and "7" are the same. Empty if absent.
struct Record {
  /// One side of a Fuchsia context switch.
  struct Side {
    std::string_view tid, state, prio;
  };

  std::string_view ph, name, cat, ts, dur, pid, tid;
  std::string_view id, local_id, scope, s, bp, bind_id, flow_in, flow_out;
  std::string_view cpu, sort_index;
  Side in, out;
  std::span<const Argument> arguments;
};

/// What it returns is valid until its next call. Invalid UTF-8 becomes U+FFFD.
class RecordParser {
 public:
  RecordParser();
  ~RecordParser();

  /// Null if the text is not a JSON object.
  const Record* parse(std::string_view text);
  /// Of the inside of a JSON string.
  std::optional<std::string_view> unescape(std::string_view text);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace jitprobe::trace::json
