// The hits of breakpoints, until the recorder's thread writes them as those of any probe.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "probes/definitions.h"
#include "recorder/perf/records.h"
#include "recorder/source.h"

namespace jitprobe::places {

class HitLog {
 public:
  /// Returns the site. One with the same name and values is used again.
  uint32_t define(SiteDefinition definition);
  /// A thread's come in time order.
  void add(uint32_t site, const perf::RecordId& id, const format::TaskName& process_name,
           const format::TaskName& thread_name, std::span<const std::byte> values);
  /// Says in the trace, once, what it lacks.
  void report(const std::string& reason);

  /// Returns how many hits found no room so far.
  uint64_t write(const Source::Outlet& outlet);

 private:
  struct Run {
    std::vector<std::byte> records;  ///< with nanoseconds for ticks
    uint32_t hits = 0;
  };

  struct Thread {
    std::vector<Run> runs;  ///< each fits a block
    uint64_t last_ticks = 0;
  };

  struct Process {
    format::TaskName name{};
    uint32_t number = 0;
    uint32_t sites_written = 0;
    std::map<uint32_t, uint32_t> ids;  ///< by site, in the order of their first hits
    std::vector<uint32_t> sites;       ///< the other way round, less 1
    std::vector<uint64_t> counts;      ///< likewise
    std::map<uint32_t, Thread> threads;
  };

  void write(const Source::Outlet& outlet, uint32_t pid, Process& process);

  std::vector<SiteDefinition> sites_;
  std::map<uint32_t, Process> processes_;  ///< by pid
  std::set<std::string> reported_;
  std::vector<std::string> unwritten_reports_;
  uint64_t without_room_ = 0;
};

}  // namespace jitprobe::places
