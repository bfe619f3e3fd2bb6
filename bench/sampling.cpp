// `record --sample` on TypeScript's compiler, beside perf and Node.js's own profiler.
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <sstream>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"
#include "trace/io/read_file.h"

namespace jitprobe::bench {
namespace {

/// It checks the types of our own npm package and viewer.
const std::string kCompiler = BENCH_SOURCE_DIR
    "/../js/node_modules/typescript/lib/tsc.js --noEmit -p " BENCH_SOURCE_DIR "/../js";
const std::string kOurs = JITPROBE_COMMAND " record --sample --";
const std::string kPerf = "perf record -N -g -k 1 -F 1000 -e task-clock:u -o perf.data";

std::string run_in(const ScratchFolder& scratch, const std::string& script) {
  // perf keeps a cache in the home folder.
  return quiet_output_of({"sh", "-ec", "cd \"$0\"; export HOME=$PWD; " + script, scratch.path()});
}

/// Of the compiler alone, as seen from within the recording.
double milliseconds_under(const std::string& recorder, const std::string& flags) {
  const ScratchFolder scratch;
  return std::stod(run_in(
             scratch,
             fmt::format(
                 "{} sh -ec 'start=$(date +%s%N); node {} {}; echo $(($(date +%s%N) - start))'",
                 recorder, flags, kCompiler))) /
         1e6;
}

double milliseconds_added_by(const std::string& script) {
  const ScratchFolder scratch;
  const double all = nanoseconds_of([&] { run_in(scratch, script); });
  return (all / 1e6) - milliseconds_under("", "");
}

double ours_until_listing() {
  return milliseconds_added_by(
      fmt::format("{} node {}; {} report trace.jpt | grep -q 'hot loop\\|Code'", kOurs, kCompiler,
                  JITPROBE_COMMAND));
}

double perfs_until_listing() {
  return milliseconds_added_by(
      fmt::format("{} node --perf-prof --interpreted-frames-native-stack {}; perf inject --jit -i "
                  "perf.data -o jit.data; "
                  "perf report -i jit.data --stdio --no-children -g none -s sym -q > report; "
                  "perf annotate -i jit.data --stdio -s \"$(sed -n '1s/.*\\[\\.\\] //p' report | "
                  "sed 's/  .*//')\" > listing",
                  kPerf, kCompiler));
}

struct Shares : trace::Sink {
  void on_sample(const trace::Sample& sample) override {
    const trace::Symbol& symbol = *sample.stack[0].symbol;
    add(symbol.function);
    if (symbol.kind == trace::CodeKind::engine || symbol.kind == trace::CodeKind::probe) return;
    ++generated;
    if (symbol.kind == trace::CodeKind::unknown || symbol.function.starts_with("unnamed code"))
      ++unnamed;
  }

  // The same builtin has one name in a perf map, and another in the program's symbols.
  void add(std::string function) {
    if (function.starts_with("Builtin:")) function.replace(7, 1, "s_");
    ++by_function[function];
    ++all;
  }

  std::map<std::string, double> by_function;
  double all = 0;
  double generated = 0;
  double unnamed = 0;
};

double percent_unnamed() {
  const ScratchFolder scratch;
  run_in(scratch, kOurs + " node " + kCompiler);
  Shares shares;
  trace::read_file(scratch.path() / "trace.jpt", shares);
  return 100 * shares.unnamed / shares.generated;
}

/// Both sample the same run.
double widest_gap_to_perf() {
  const ScratchFolder scratch;
  std::istringstream lines(run_in(
      scratch, fmt::format("{} {} sh -c 'echo $$ > pid; exec node --perf-basic-prof {}'; "
                           "perf script -i perf.data --pid $(cat pid) -G -F ip,sym --no-demangle | "
                           "c++filt; rm /tmp/perf-$(cat pid).map",
                           kPerf, kOurs, kCompiler)));
  Shares theirs;
  std::string address;
  for (std::string name; std::getline(lines >> address >> std::ws, name);) {
    theirs.add(trace::symbol_named(name, trace::CodeKind::generated).function);
  }
  Shares ours;
  trace::read_file(scratch.path() / "trace.jpt", ours);
  if (theirs.all == 0 || ours.all == 0) throw Exception("a profile is empty");
  double gap = 0;
  for (const Shares* shares : {&ours, &theirs}) {
    std::vector<std::pair<double, std::string>> ranked;
    ranked.reserve(shares->by_function.size());
    for (const auto& [name, samples] : shares->by_function) ranked.emplace_back(-samples, name);
    std::ranges::sort(ranked);
    for (const std::string& name : ranked | std::views::take(10) | std::views::values) {
      gap = std::max(gap, std::abs((ours.by_function[name] / ours.all) -
                                   (theirs.by_function[name] / theirs.all)));
    }
  }
  return 100 * gap;
}

struct Memory {
  double record = 0;
  double report = 0;
};

/// In megabytes, when one process goes on compiling for so long.
const Memory& memory_after(int seconds) {
  static std::map<int, Memory> known;
  if (known.contains(seconds)) return known[seconds];
  const ScratchFolder scratch;
  const double kilobytes =
      std::stod(run_in(scratch, fmt::format("{} node " BENCH_BUILD_DIR
                                            "/compile_for.cjs " BENCH_SOURCE_DIR "/../js {}",
                                            kOurs, seconds)));
  return known[seconds] = {
             kilobytes / 1000,
             cost_of_jitprobe({"report", scratch.path() / "trace.jpt"}).peak_megabytes};
}

Row slowdown(const char* name, std::optional<double> at_most, const std::string& recorder,
             const std::string& flags) {
  return {.name = name,
          .baseline = "sample/plain",
          .at_most = at_most,
          .unit = "ms",
          .samples = 7,
          .measure = [=] { return milliseconds_under(recorder, flags); },
          .paired = true};
}

Row memory(const std::string& command, int seconds, double Memory::* member) {
  const bool is_long = seconds > 3;
  return {.name = "sample/memory/" + command + (is_long ? "/ten_times" : ""),
          .baseline = is_long ? "sample/memory/" + command : "",
          .at_most = is_long ? std::optional(1.5) : std::nullopt,
          .unit = "MB",
          .samples = 1,
          .measure = [=] { return memory_after(seconds).*member; }};
}

const Rows kRows = {
    {.name = "sample/plain",
     .unit = "ms",
     .samples = 3,
     .measure = [] { return milliseconds_under("", ""); }},
    slowdown("sample/slowdown", 1.03, kOurs, ""),
    slowdown("peer/perf_slowdown", std::nullopt, kPerf,
             "--perf-prof --interpreted-frames-native-stack"),
    slowdown("peer/cpu_prof_slowdown", std::nullopt, "", "--cpu-prof"),
    {.name = "peer/perf_until_listing", .unit = "ms", .samples = 3, .measure = perfs_until_listing},
    {.name = "sample/until_listing",
     .baseline = "peer/perf_until_listing",
     .at_most = 0.2,
     .unit = "ms",
     .samples = 5,
     .measure = ours_until_listing},
    {.name = "sample/unnamed",
     .at_most = 1,
     .unit = "percent",
     .samples = 1,
     .measure = percent_unnamed},
    {.name = "sample/gap_to_perf",
     .at_most = 2,
     .unit = "points",
     .samples = 1,
     .measure = widest_gap_to_perf},
    memory("record", 3, &Memory::record),
    memory("record", 30, &Memory::record),
    memory("report", 3, &Memory::report),
    memory("report", 30, &Memory::report),
};

}  // namespace
}  // namespace jitprobe::bench
