// The events of Chrome's Trace Event Format, named and placed as Perfetto does it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "trace/import/json/record.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::json {

class ChromeEvents {
 public:
  explicit ChromeEvents(Timeline& timeline) : timeline_(timeline) {}

  /// False if it lacks what its phase needs.
  bool add(const Record& record);

 private:
  uint64_t task_id(std::string_view text);
  const Process& process_of(const Record& record);
  const Thread& thread_of(const Record& record);
  /// The same for events of the same id, scope, category and `name`.
  uint64_t id_of(const Record& record, std::string_view name);
  uint64_t intern(const std::string& id);
  void add_metadata(const Record& record);
  bool add_slice(const Record& record, TrackEvent event);
  /// To the event that was just added.
  void bind_flow(const Record& record);
  void add_instant(const Record& record, TrackEvent event);
  bool add_async(const Record& record, TrackEvent event);
  bool add_flow(const Record& record, int64_t time);
  void add_counters(const Record& record, int64_t time);

  Timeline& timeline_;
  std::map<std::string, uint64_t, std::less<>> named_tasks_;
  std::unordered_map<std::string, uint64_t> ids_;
  std::string text_;
};

}  // namespace jitprobe::trace::json
