// Turns the time of any clock into the trace's, by the snapshots that read several at once.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace::perfetto {

class Clocks {
 public:
  static constexpr uint32_t kUnstated = 0, kRealtime = 1, kMonotonic = 3, kMonotonicRaw = 5,
                            kBoottime = 6;

  /// First give it all snapshots, then call settle().
  void add_snapshot(uint32_t sequence, std::string_view snapshot);
  void settle(TraceInfo& info);

  /// Then, in the file's order, each snapshot again and each packet's timestamp.
  void restart(uint32_t sequence, std::string_view snapshot);
  /// Nothing if no snapshots lead from that clock to the trace's.
  std::optional<int64_t> time_of(uint32_t sequence, uint32_t clock, uint64_t timestamp);

 private:
  using Id = uint64_t;
  using Readings = std::vector<std::pair<uint64_t, uint64_t>>;

  struct Scale {
    uint64_t unit = 1;
    bool is_incremental = false;
    uint64_t value = 0;
  };

  static Id id_of(uint32_t sequence, uint32_t clock);
  static std::vector<std::pair<Id, Scale>> read_snapshot(uint32_t sequence,
                                                         std::string_view snapshot);

  Id target_ = kBoottime;
  /// What two clocks read at once, in nanoseconds.
  std::map<Id, std::map<Id, Readings>> readings_;
  std::map<Id, Id> towards_target_;
  std::map<Id, Scale> scales_;
};

}  // namespace jitprobe::trace::perfetto
