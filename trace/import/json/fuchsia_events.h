// Fuchsia's processes, threads and context switches, by the rules of Catapult's importer.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "trace/import/json/record.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::json {

class FuchsiaEvents {
 public:
  explicit FuchsiaEvents(Timeline& timeline) : timeline_(timeline) {}

  /// False if it lacks what its phase needs.
  bool add(const Record& record);
  /// Switches wait for this, as a thread's record may follow them.
  void finish();

 private:
  struct Switch {
    ContextSwitch change;
    std::optional<uint64_t> out_tid;  ///< none if idle
    std::optional<uint64_t> in_tid;
  };

  struct ListedThread {
    const Thread* thread;
    std::string name;
  };

  bool add_task(const Record& record);
  bool add_switch(const Record& record);
  std::string_view title_of(uint64_t tid);

  Timeline& timeline_;
  std::unordered_map<uint64_t, std::string> process_names_;
  std::unordered_map<uint64_t, ListedThread> threads_;
  std::set<std::string> titles_;
  std::deque<Switch> switches_;
};

}  // namespace jitprobe::trace::json
