// Functions that are instrumented under ORC: one call, and all of Lua's interpreter.
#include <jitprobe/exception.h>

#include <string>
#include <vector>

#include "bench/harness.h"
#include "bench/lua.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kWarmUpCalls = 200'000;
constexpr uint64_t kCalls = 2'000'000;
constexpr const char* kCallLoop = BENCH_SOURCE_DIR "/orc_calls.ll";

double entry_and_exit() {
  need_runner();
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  const std::string nanoseconds = quiet_output_of(
      {JITPROBE_COMMAND, "orc", kCallLoop, "--functions", "decrement", "-o", trace});
  expect_events(trace, 2 * (kWarmUpCalls + kCalls));
  return std::stod(nanoseconds) / kCalls;
}

enum class Sites : uint8_t { none, slices_off, counts };

std::string run_lua(const char* action, Sites sites, const std::vector<std::string>& words) {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  std::vector<std::string> command = {JITPROBE_COMMAND, "record", "-o", trace};
  if (sites == Sites::slices_off) command.insert(command.end(), {"--only", "none"});
  command.insert(command.end(), {kOrcRunner, action});
  if (sites != Sites::none) command.insert(command.end(), {"--functions", "*"});
  if (sites == Sites::counts) command.emplace_back("--counts-only");
  command.insert(command.end(), {"--", lua_module()});
  command.insert(command.end(), words.begin(), words.end());
  std::string output = quiet_output_of(command);
  expect_events(trace, 0);
  if ((total_of_counts(trace) > 0) != (sites == Sites::counts && action == std::string("run"))) {
    throw Exception("wrong count");
  }
  return output;
}

double running(Sites sites) {
  const std::string output = run_lua("run", sites, {kLuaWorkload, "1000", "timed"});
  const size_t time_at = output.rfind(' ');
  static const std::string first_results = output.substr(0, time_at);
  if (output.substr(0, time_at) != first_results) throw Exception("Lua's output has changed");
  return std::stod(output.substr(time_at));
}

/// Starting LLVM and reading the module are taken off.
double compiling(Sites sites) {
  lua_module();
  const auto time_of = [&](const char* action) {
    return nanoseconds_of([&] { run_lua(action, sites, {"-v"}); });
  };
  return (time_of("run") - time_of("check")) / 1e6;
}

const Rows kRows = {
    {.name = "orc/entry_and_exit",
     .baseline = kRdtsc,
     .at_most = 3,
     .samples = 7,
     .measure = entry_and_exit},
    {.name = "orc/lua/plain",
     .unit = "ms",
     .samples = 5,
     .measure = [] { return running(Sites::none); }},
    {.name = "orc/lua/off",
     .baseline = "orc/lua/plain",
     .at_most = 1.03,
     .unit = "ms",
     .samples = 11,
     .measure = [] { return running(Sites::slices_off); },
     .paired = true},
    {.name = "orc/lua/counts",
     .baseline = "orc/lua/plain",
     .at_most = 1.2,
     .unit = "ms",
     .samples = 7,
     .measure = [] { return running(Sites::counts); },
     .paired = true},
    {.name = "orc/compile/plain",
     .unit = "ms",
     .samples = 5,
     .measure = [] { return compiling(Sites::none); }},
    {.name = "orc/compile/instrumented",
     .baseline = "orc/compile/plain",
     .at_most = 1.25,
     .unit = "ms",
     .samples = 5,
     .measure = [] { return compiling(Sites::slices_off); },
     .paired = true},
    {.name = "orc/compile/counts",
     .baseline = "orc/compile/plain",
     .unit = "ms",
     .samples = 3,
     .measure = [] { return compiling(Sites::counts); },
     .paired = true},
};

}  // namespace
}  // namespace jitprobe::bench
