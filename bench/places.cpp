// Probes in code that is already built: `record --at`, and values in WebAssembly.
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <fstream>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

using Words = std::vector<std::string>;

constexpr uint64_t kFastHits = 50'000'000;
constexpr uint64_t kSlowHits = 20'000;
constexpr const char* kProgram = BENCH_BUILD_DIR "/calling_program";
constexpr const char* kScript = BENCH_BUILD_DIR "/calling_script.cjs";
constexpr const char* kPackage = BENCH_SOURCE_DIR "/../js";
constexpr const char* kCompiler = BENCH_SOURCE_DIR "/../js/node_modules/typescript/lib/tsc.js";

double each_in(const std::string& output) {
  return std::stod(output.substr(output.rfind("each ") + 5));
}

Words recording(const ScratchFolder& scratch, Words options, const Words& command) {
  options.insert(options.begin(), {JITPROBE_COMMAND, "record", "-o", scratch.path() / "trace.jpt"});
  options.emplace_back("--");
  options.insert(options.end(), command.begin(), command.end());
  return options;
}

/// With the loop and the call round it.
double each_hit(const Words& options, const Words& command, uint64_t hits) {
  const ScratchFolder scratch;
  const double each = each_in(quiet_output_of(recording(scratch, options, command)));
  expect_events(scratch.path() / "trace.jpt", hits);
  return each;
}

double patched_entry() {
  return each_hit({"--at", "callee", "--capture", "rax,rdi"},
                  {"node", kScript, std::to_string(kFastHits)}, kFastHits);
}

double breakpoint() {
  return each_hit({"--at", "callee", "--capture", "rdi,rsi"}, {kProgram, std::to_string(kSlowHits)},
                  kSlowHits);
}

double gdb_hit() {
  return each_in(
      quiet_output_of({"gdb", "-nx", "-batch", "-ex", R"(dprintf *callee,"%lu %lu\n", $rdi, $rsi)",
                       "-ex", "run", "--args", kProgram, std::to_string(kSlowHits)}));
}

double mark_with_two_values() {
  const ScratchFolder scratch;
  const std::string module = scratch.path() / "loop";
  std::ofstream(module + ".wat") << R"((func (export "run") (param i32) (result i32) (local i32)
      (loop (local.set 1 (i32.add (local.get 1) (i32.const 3)))
            (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
      (local.get 1)))";
  output_of({"wat2wasm", module + ".wat", "-o", module});
  output_of({JITPROBE_COMMAND, "wasm", "instrument", module, "-o", module + ".wasm", "--loops",
             "--capture", "local0,local1"});
  return each_hit({}, {"node", kScript, std::to_string(kFastHits), module + ".wasm"}, kFastHits);
}

const Words kCompiling = {"node", kCompiler, "--noEmit", "-p", kPackage};

double milliseconds_of(const Words& command) {
  return nanoseconds_of([&] { quiet_output_of(command); }) / 1e6;
}

double counted_compiler() {
  const ScratchFolder scratch;
  const double time =
      milliseconds_of(recording(scratch, {"--at", "* *tsc.js:*", "--counts-only"}, kCompiling));
  if (total_of_counts(scratch.path() / "trace.jpt") == 0) throw Exception("no call was counted");
  return time;
}

const Rows kRows = {
    {.name = "at/entry",
     .baseline = kRdtsc,
     .at_most = 1.5,
     .samples = 5,
     .measure = patched_entry},
    {.name = "at/breakpoint",
     .baseline = "peer/gdb_dprintf",
     .at_most = 0.1,
     .samples = 3,
     .measure = breakpoint},
    {.name = "peer/gdb_dprintf", .samples = 3, .measure = gdb_hit},
    {.name = "at/compiler/plain",
     .unit = "ms",
     .samples = 1,
     .measure = [] { return milliseconds_of(kCompiling); }},
    {.name = "at/compiler/counted",
     .baseline = "at/compiler/plain",
     .at_most = 1.1,
     .unit = "ms",
     .samples = 5,
     .measure = counted_compiler,
     .paired = true},
    {.name = "wasm/two_values",
     .baseline = kRdtsc,
     .at_most = 1.3,
     .samples = 5,
     .measure = mark_with_two_values},
};

}  // namespace
}  // namespace jitprobe::bench
