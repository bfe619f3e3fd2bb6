// The memory of `query`, and its speed beside Perfetto's trace processor.
#include <algorithm>
#include <stdexcept>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kSliceEvents = 2'000'000;
constexpr const char* kByName = "select name, count(*), sum(dur) from slice group by name";
constexpr const char* kBySite = "select site_id, count(*) from probe_hit group by site_id";

/// For each event: at most half as much again as its record has before it is packed.
Row memory_of(const char* name, Shape shape, uint64_t events) {
  return {.name = name,
          .at_most = shape == Shape::snapshots ? 48 : 24,
          .unit = "bytes",
          .samples = 1,
          .measure = [=] {
            const std::filesystem::path& trace = large_trace(shape, events);
            return cost_of_jitprobe({"query", trace, kBySite}).peak_megabytes * 1e6 /
                   static_cast<double>(events);
          }};
}

double milliseconds_to_group(const std::vector<std::string>& command) {
  std::string csv;
  const double nanoseconds = nanoseconds_of([&] { csv = output_of(command); });
  if (std::ranges::count(csv, '\n') != 5 || csv.find(",250000,") == std::string::npos) {
    throw std::runtime_error("expected four names of 250000 slices, but got " + csv);
  }
  return nanoseconds / 1e6;
}

double group_in_perfetto() {
  const std::string folder = BENCH_BUILD_DIR "/../perfetto";
  if (!std::filesystem::exists(folder)) throw Skip("Perfetto is not installed");
  const ScratchFolder scratch;
  const std::string exported = scratch.path() / "slices.pftrace";
  cost_of_jitprobe({"convert", large_trace(Shape::slices, kSliceEvents), "-o", exported});
  const std::string program = BENCH_SOURCE_DIR "/../tests/tools/perfetto-query";
  return milliseconds_to_group({"env", "PERFETTO_UI_DIR=" + folder, program, exported, kByName});
}

double group_in_jitprobe() {
  return milliseconds_to_group({JITPROBE_COMMAND, "query", large_trace(Shape::slices, kSliceEvents),
                                kByName, "--format", "csv"});
}

const Rows kRows = {
    {.name = "query/group/perfetto", .unit = "ms", .samples = 3, .measure = group_in_perfetto},
    {.name = "query/group",
     .baseline = "query/group/perfetto",
     .at_most = 0.1,
     .unit = "ms",
     .samples = 3,
     .measure = group_in_jitprobe},
    memory_of("query/memory/10M", Shape::snapshots, 10'000'000),
    memory_of("query/memory/100M", Shape::snapshots, 100'000'000),
    memory_of("query/memory/100M/marks", Shape::marks, 100'000'000),
    memory_of("query/memory/100M/slices", Shape::slices, 100'000'000),
};

}  // namespace
}  // namespace jitprobe::bench
