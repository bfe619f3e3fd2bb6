// A mark in Node.js, called from WebAssembly, beside an imported JavaScript function.
#include <cstdint>
#include <filesystem>
#include <string>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kCalls = 2'000'000;
constexpr const char* kScript = BENCH_BUILD_DIR "/wasm_mark.cjs";

/// The one that ./dev has linked, or else the one on PATH. Throws Skip if it is another version.
std::string find_node(const std::string& version) {
  const std::string linked = BENCH_BUILD_DIR "/../nodes/" + version + "/node";
  std::string node = std::filesystem::exists(linked) ? linked : "node";
  if (!output_of({node, "--version"}).starts_with("v" + version + ".")) {
    throw Skip("Node.js " + version + " is not installed; ./dev fetches it with micromamba");
  }
  return node;
}

double wasm_mark(const std::string& version) {
  const std::string node = find_node(version);
  const ScratchFolder scratch;
  const std::string markers = scratch.path() / "markers.wasm";
  const std::string trace = scratch.path() / "trace.jpt";
  output_of({JITPROBE_COMMAND, "wasm", "markers", "0x1001", "-o", markers});
  const std::string nanoseconds = quiet_output_of({JITPROBE_COMMAND, "record", "-o", trace, "--",
                                                   node, kScript, std::to_string(kCalls), markers});
  expect_events(trace, kCalls);
  return std::stod(nanoseconds);
}

double imported_function() {
  return std::stod(output_of({"node", kScript, std::to_string(kCalls)}));
}

Row mark_row(const std::string& version, double at_most = 2.5) {
  return {.name = "wasm/mark/node" + version,
          .baseline = kRdtsc,
          .at_most = at_most,
          .samples = 7,
          .measure = [version] { return wasm_mark(version); }};
}

const Rows kRows = {
    mark_row("20", 2.0),
    mark_row("22"),
    mark_row("24"),
    mark_row("26"),
    {.name = "peer/imported_javascript",
     .baseline = kRdtsc,
     .samples = 7,
     .measure = imported_function},
};

}  // namespace
}  // namespace jitprobe::bench
