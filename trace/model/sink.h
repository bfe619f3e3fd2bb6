// The one model of a trace: importers feed a Sink, and all that reads a trace is one.
//
// Times are nanoseconds, of CLOCK_MONOTONIC in our own traces. Each `index` counts from 0 over the
// whole trace, so it can index a vector. A thing is announced before anything refers to it, and
// keeps its address until on_end returns. Text is as the program gave it: escape it for wherever it
// goes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "probes/definitions.h"
#include "runtime/format.h"
#include "trace/model/health.h"
#include "trace/model/kernel_event.h"
#include "trace/model/samples.h"
#include "trace/model/tasks.h"
#include "trace/model/tracks.h"

namespace jitprobe::trace {

enum class Clock : uint8_t { unknown, monotonic, boottime, realtime };

struct TraceInfo {
  format::Architecture architecture = format::Architecture::x86_64;
  int64_t start_time = 0;
  int64_t realtime_offset = 0;  ///< CLOCK_REALTIME less CLOCK_MONOTONIC
  int64_t boottime_offset = 0;  ///< likewise CLOCK_BOOTTIME
  SchedulingRules scheduling_rules = SchedulingRules::one_program;
  uint64_t clock_read_ps = 0;    ///< the least that a timed probe cost; 0 if not known
  Clock clock = Clock::unknown;  ///< of all its times, if the trace says
  bool has_probes = false;       ///< it is one of our own recordings
};

struct Site {
  uint32_t index = 0;
  const Process* process = nullptr;  ///< that emitted it. Its forks may hit it too
  SiteDefinition definition;         ///< a mark without a name has its id's usual one, if any
  /// A probe is another site each time that its code is moved or patched. This is its first, or
  /// null if this one is.
  const Site* first = nullptr;
};

struct PlacedSite {
  const Site* site = nullptr;
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Code {
  uint32_t index = 0;
  const Process* process = nullptr;
  std::string name;
  uint64_t address = 0;
  std::string bytes;
  int64_t load_time = 0;
  std::vector<PlacedSite> sites;
  std::vector<SourceLine> lines;  ///< in the order of their offsets
  uint32_t generation = 1;        ///< among the code of this name in its process
};

/// What only the rest of the trace tells of a slice that a probe begins.
enum class Fate : uint8_t {
  nested,     ///< it ends within the one that it began in
  apart,      ///< it outlasts that one
  alone,      ///< functions that it began before outlast it
  abandoned,  ///< the program has left it without its end
  skipped,    ///< of an end: its begin was left out
};

struct Hit {
  int64_t time;
  const Site* site;
  const Thread* thread;
  std::span<const std::byte> values;  ///< at least the site's `value_bytes`
  bool is_timed = true;               ///< or else it has the time of the record before it
  Fate fate = Fate::nested;
};

/// A thread has stood still for the recorder, or run a callback. That time is not the program's.
struct Wait {
  const Thread* thread;
  int64_t begin;
  int64_t end;
  bool is_callback = false;
  uint32_t overhead_ps = 0;  ///< beside that time
};

class Sink {
 public:
  virtual ~Sink() = default;

  virtual void on_start(const TraceInfo& /*info*/) {}
  /// Both are called again when more is known, such as a new name.
  virtual void on_process(const Process& /*process*/) {}
  virtual void on_thread(const Thread& /*thread*/) {}
  virtual void on_site(const Site& /*site*/) {}
  virtual void on_code(const Code& /*code*/) {}
  virtual void on_code_release(const Code& /*code*/, const Process& /*in*/, int64_t /*time*/) {}
  virtual void on_track(const Track& /*track*/) {}
  virtual void on_symbol(const Symbol& /*symbol*/) {}

  // These come in one time order. Their values and text are gone after the call.
  virtual void on_hits(std::span<const Hit> /*hits*/) {}
  virtual void on_track_event(const TrackEvent& /*event*/) {}
  virtual void on_counter(int64_t /*time*/, const Track& /*track*/, double /*value*/) {}
  virtual void on_switch(const ContextSwitch& /*change*/) {}
  virtual void on_wakeup(const Wakeup& /*wakeup*/) {}
  virtual void on_kernel_event(const KernelEvent& /*event*/) {}
  virtual void on_sample(const Sample& /*sample*/) {}

  /// It comes after the thread's hits before it, and before those after it.
  virtual void on_wait(const Wait& /*wait*/) {}

  /// If true, it gets the kernel's events as they are, in place of the slices, counters and
  /// switches that they mean. A sink that feeds another must pass this on.
  virtual bool takes_kernel_events() const { return false; }

  /// The total of a `count` site in one process. Counts follow all hits.
  virtual void on_count(const Site& /*site*/, const Process& /*in*/, uint64_t /*hits*/) {}
  virtual void on_end(const Health& /*health*/) {}
};

}  // namespace jitprobe::trace
