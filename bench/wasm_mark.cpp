// A mark in Node.js, called from WebAssembly, beside an imported JavaScript function.
#include <cstdint>
#include <string>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kCalls = 2'000'000;
constexpr const char* kScript = BENCH_BUILD_DIR "/wasm_mark.cjs";

double wasm_mark() {
  const ScratchFolder scratch;
  const std::string markers = scratch.path() / "markers.wasm";
  const std::string trace = scratch.path() / "trace.jpt";
  output_of({JITPROBE_COMMAND, "wasm", "markers", "0x1001", "-o", markers});
  const std::string nanoseconds =
      output_of({JITPROBE_COMMAND, "record", "-o", trace, "--ring", "1M", "--", "node", kScript,
                 std::to_string(kCalls), markers});
  expect_events(trace, kCalls);
  return std::stod(nanoseconds);
}

double imported_function() {
  return std::stod(output_of({"node", kScript, std::to_string(kCalls)}));
}

const Rows kRows = {
    {.name = "wasm/mark", .baseline = kRdtsc, .at_most = 2.0, .samples = 7, .measure = wasm_mark},
    {.name = "peer/imported_javascript",
     .baseline = kRdtsc,
     .samples = 7,
     .measure = imported_function},
};

}  // namespace
}  // namespace jitprobe::bench
