// What it costs to keep every event, with default options: time, file and memory. A sample is the
// mean of a whole run, from the start of the recording to its end.
#include <fmt/core.h>

#include <sstream>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

struct Run {
  std::vector<std::string> prefix;
  bool has_session = false;  ///< or else it runs under `record`
  const char* values = "counting";
  uint64_t threads = 1;
  uint64_t hits = 100'000'000;
};

struct Figures {
  double nanoseconds = 0;
  double memory = 0;
  double file = 0;
};

Figures figures_of(const Run& run) {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  std::vector<std::string> command = run.prefix;
  if (!run.has_session)
    command.insert(command.end(), {JITPROBE_COMMAND, "record", "-o", trace, "--"});
  command.insert(command.end(), {BENCH_BUILD_DIR "/keeping_program", run.values,
                                 std::to_string(run.threads), std::to_string(run.hits)});
  if (run.has_session) command.push_back(trace);
  Figures figures;
  std::istringstream(quiet_output_of(command)) >> figures.nanoseconds >> figures.memory;
  expect_events(trace, run.threads * run.hits);
  figures.file = bytes_per_event(trace);
  return figures;
}

Row time_row(const char* name, std::optional<double> at_most, const Run& run) {
  return {.name = name,
          .baseline = kRdtsc,
          .at_most = at_most,
          .samples = 5,
          .measure = [run] { return figures_of(run).nanoseconds; },
          .paired = true};
}

Row memory_row(const char* name, const Run& run) {
  return {.name = name,
          .at_most = 8 + (0.25 * static_cast<double>(run.threads)),
          .unit = "MiB",
          .samples = 1,
          .measure = [run] { return figures_of(run).memory / (1 << 20); }};
}

Row size_row(const char* name, std::optional<double> at_most, std::function<double()> measure) {
  return {.name = name,
          .at_most = at_most,
          .unit = "bytes",
          .samples = 1,
          .measure = std::move(measure)};
}

double regex_bytes() {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  const std::string text = BENCH_SOURCE_DIR "/../docs/performance.md";
  quiet_output_of(
      {JITPROBE_COMMAND, "record", "-o", trace, "--", REGEX_EXAMPLE, "[0-9]+(ms|us)", text, "100"});
  return bytes_per_event(trace);
}

const std::vector<std::string> kOneCore = {"taskset", "-c", "0"};

const Rows kRows = {
    time_row("keep/record", 1.2, {}),
    time_row("keep/session", 1.2, {.has_session = true}),
    time_row("keep/record/one_core", 2.2, {.prefix = kOneCore}),
    time_row("keep/session/one_core", 2.2, {.prefix = kOneCore, .has_session = true}),
    time_row("keep/record/ordered", std::nullopt, {.prefix = {"env", "JITPROBE_CLOCK=ordered"}}),
    time_row("keep/record/random", std::nullopt, {.values = "random", .hits = 20'000'000}),
    memory_row("keep/record/memory", {}),
    memory_row("keep/session/memory", {.has_session = true}),
    memory_row("keep/session/memory/200_threads",
               {.has_session = true, .threads = 200, .hits = 100'000}),
    size_row("size/two_registers", std::nullopt,
             [] { return figures_of({.hits = 10'000'000}).file; }),
    size_row("size/random", 32,
             [] { return figures_of({.values = "random", .hits = 10'000'000}).file; }),
    size_row("size/regex", 8, regex_bytes),
};

}  // namespace
}  // namespace jitprobe::bench
