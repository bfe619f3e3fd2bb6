// A mark in Chromium, called from WebAssembly.
#include <cstdint>
#include <filesystem>
#include <string>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

/// As in chromium_mark.ts.
constexpr uint64_t kCalls = 10'000'000;
constexpr const char* kPage = BENCH_BUILD_DIR "/chromium_mark.cjs";
constexpr const char* kOpenPage = BENCH_BUILD_DIR "/open_page.cjs";

double chromium_mark() {
  const ScratchFolder scratch;
  std::filesystem::copy_file(kPage, scratch.path() / "page.js");
  const std::string nanoseconds =
      quiet_output_of({"env", "--chdir", scratch.path(), JITPROBE_COMMAND, "record", "--", "node",
                       kOpenPage, "chromium", "--no-sandbox"});
  expect_events(scratch.path() / "trace.jpt", kCalls);
  return std::stod(nanoseconds);
}

const Rows kRows = {{.name = "wasm/mark/chromium",
                     .baseline = kRdtsc,
                     .at_most = 2.5,
                     .samples = 5,
                     .measure = chromium_mark}};

}  // namespace
}  // namespace jitprobe::bench
