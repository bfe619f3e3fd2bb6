// Drawing a frame of the viewer's timeline.
#include <cstdint>
#include <filesystem>
#include <string>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr const char* kScript = BENCH_BUILD_DIR "/viewer_frame.cjs";
constexpr const char* kPackage = BENCH_SOURCE_DIR "/../js";

double frame(uint64_t events) {
  if (!std::filesystem::exists(std::filesystem::path(kPackage) / "dist/viewer")) {
    throw Skip("./dev build makes the viewer");
  }
  const std::string nanoseconds = quiet_output_of(
      {"node", kScript, JITPROBE_COMMAND, large_trace(Shape::slices, events), kPackage});
  return std::stod(nanoseconds) / 1e6;
}

const Rows kRows = {
    {.name = "viewer/frame/100k",
     .unit = "ms",
     .samples = 3,
     .measure = [] { return frame(100'000); }},
    {.name = "viewer/frame/10M",
     .baseline = "viewer/frame/100k",
     .at_most = 2,
     .unit = "ms",
     .samples = 3,
     .measure = [] { return frame(10'000'000); }},
};

}  // namespace
}  // namespace jitprobe::bench
