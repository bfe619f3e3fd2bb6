#include "trace/merge/clocks.h"

#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

/// In 2001. No machine has been up for so long.
constexpr int64_t kEarliestDate = 1'000'000'000'000'000'000;
/// How far a machine's date may be corrected between two recordings. A reboot takes longer.
constexpr int64_t kMaxDateStep = 2'000'000'000;
constexpr int64_t kLeastSleep = 100'000'000;

int64_t difference(int64_t from, int64_t less) {
  return shifted(from, less == INT64_MIN ? INT64_MAX : -less);
}

/// Chrome and Node use CLOCK_MONOTONIC, and the tools that record the kernel CLOCK_BOOTTIME.
Clock likely_clock(const TraceInfo& info) {
  if (info.clock != Clock::unknown) return info.clock;
  if (info.start_time >= kEarliestDate) return Clock::realtime;
  return info.scheduling_rules == SchedulingRules::whole_machine ? Clock::boottime
                                                                 : Clock::monotonic;
}

/// What turns a time of one clock into that of another, by what `info` knows.
int64_t between(Clock from, Clock to, const TraceInfo& info) {
  const auto offset_of = [&](Clock clock) {
    if (clock == Clock::realtime) return info.realtime_offset;
    return clock == Clock::boottime ? info.boottime_offset : 0;
  };
  return difference(offset_of(to), offset_of(from));
}

}  // namespace

Alignment align(const TraceInfo& trace, const TraceInfo& reference) {
  const Clock from = likely_clock(trace);
  const Clock to = likely_clock(reference);
  if (!knows_clocks(trace) || !knows_clocks(reference)) return {between(from, to, reference)};

  const auto through = [&](Clock common) {
    return shifted(between(from, common, trace), between(common, to, reference));
  };
  const auto agree = [&](Clock one, Clock other, int64_t within) {
    const int64_t gap = difference(through(one), through(other));
    return gap > -within && gap < within;
  };
  if (!agree(Clock::boottime, Clock::realtime, kMaxDateStep)) {
    return {through(Clock::realtime), Alignment::Basis::wall_clock};
  }
  // CLOCK_MONOTONIC saves the error of reading two clocks, unless the machine slept in between.
  const bool slept = !agree(Clock::boottime, Clock::monotonic, kLeastSleep);
  return {through(slept ? Clock::boottime : Clock::monotonic), Alignment::Basis::same_boot};
}

}  // namespace jitprobe::trace
