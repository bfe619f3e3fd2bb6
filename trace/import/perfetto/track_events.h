// TrackEvents: slices, instants, counters and flows, typed or with Chrome's old phases.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "trace/import/perfetto/annotations.h"
#include "trace/import/perfetto/descriptors.h"
#include "trace/import/perfetto/fields.h"
#include "trace/import/perfetto/sequence.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::perfetto {

/// For an old trace's event, whose packet has no timestamp: its time on CLOCK_MONOTONIC.
std::optional<uint64_t> old_timestamp(std::string_view event, Sequence& sequence);

class TrackEvents {
 public:
  TrackEvents(Timeline& timeline, Descriptors& descriptors)
      : timeline_(timeline), descriptors_(descriptors), annotations_(timeline.budget()) {}

  void add(int64_t time, std::string_view message, Sequence& sequence);

 private:
  struct Counters {
    std::vector<uint64_t> uuids;
    std::vector<double> values;
  };

  struct Decoded {
    uint64_t type = 0;
    std::optional<uint64_t> uuid;
    std::string_view name;
    std::string category;
    std::string_view legacy;
    double value = 0;
    std::vector<Flow> flows;
    Counters counters;
    Counters real_counters;
  };

  void decode(const Field& field, const Sequence& sequence, Decoded& event);
  void add_counter(int64_t time, uint64_t uuid, double value, Sequence& sequence);
  void add_counters(int64_t time, const Counters& counters, const std::vector<uint64_t>& usual,
                    Sequence& sequence);
  const Track& track_of(const Decoded& event, const Sequence& sequence);
  /// Whether it was a slice or an instant.
  bool add_legacy(TrackEvent event, std::string_view legacy);
  void add_async(TrackEvent event, Phase phase, std::string_view legacy);
  uint64_t unique_id(const TrackEvent& event, std::string_view legacy);

  Timeline& timeline_;
  Descriptors& descriptors_;
  Annotations annotations_;
  /// By process, id, category and scope.
  std::map<std::tuple<const Process*, uint64_t, std::string, std::string_view>, uint64_t> ids_;
  /// These count down, and so never meet those.
  std::unordered_map<uint64_t, uint64_t> bind_ids_;
};

}  // namespace jitprobe::trace::perfetto
