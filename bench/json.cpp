// Loading Chrome JSON, beside Perfetto's trace processor.
#include <fmt/core.h>

#include <fstream>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

constexpr uint64_t kMillion = 1'000'000;

/// Complete slices with an argument on eight threads, each child before its parent.
std::filesystem::path json_trace(uint64_t events) {
  static const ScratchFolder kFolder;
  std::filesystem::path path = kFolder.path() / fmt::format("{}.json", events);
  if (exists(path)) return path;
  std::ofstream file(path);
  file << R"({"traceEvents":[)";
  for (uint64_t i = 0; i < events; ++i) {
    const bool is_parent = i % 2 == 1;
    file << fmt::format(R"({}{{"pid":1,"tid":{},"ts":{},"ph":"X","cat":"v8","name":"task{}",)"
                        R"("dur":{},"args":{{"n":{}}}}})",
                        i == 0 ? "" : ",\n", i / 2 % 8 + 1, i / 2 * 10 + (is_parent ? 0 : 1),
                        i % 100, is_parent ? 9 : 5, i);
  }
  file << "]}\n";
  return path;
}

/// It fails, by an overflow, unless all slices have arrived.
std::string checking_query(uint64_t events) {
  return fmt::format("select abs(-9223372036854775807 - (count(*) != {})) from slice", events);
}

CommandCost load_in_jitprobe(uint64_t events) {
  return cost_of_jitprobe({"query", json_trace(events), checking_query(events)});
}

CommandCost load_in_perfetto(uint64_t events) {
  const std::string folder = BENCH_BUILD_DIR "/../perfetto";
  if (!std::filesystem::exists(folder)) throw Skip("Perfetto is not installed");
  const std::string program = BENCH_SOURCE_DIR "/../tests/tools/perfetto-query";
  return cost_of(
      {"env", "PERFETTO_UI_DIR=" + folder, program, json_trace(events), checking_query(events)});
}

CommandCost load_in_webassembly(uint64_t events) {
  if (!std::filesystem::exists(BENCH_SOURCE_DIR "/../build-wasm/bin/engine.wasm")) {
    throw Skip("the WebAssembly build is missing");
  }
  const std::string script = BENCH_BUILD_DIR "/wasm_query.cjs";
  const std::string package = BENCH_SOURCE_DIR "/../js";
  return cost_of({"node", script, package, json_trace(events), checking_query(events)});
}

Row time_of(Row row, CommandCost (*load)(uint64_t), uint64_t events) {
  row.unit = "ms";
  row.samples = 3;
  row.measure = [=] { return load(events).nanoseconds / 1e6; };
  return row;
}

Row memory_of(Row row, CommandCost (*load)(uint64_t), uint64_t events) {
  row.unit = "MB";
  row.samples = 1;
  row.measure = [=] { return load(events).peak_megabytes; };
  return row;
}

const Rows kRows = {
    time_of({"json/load/perfetto"}, load_in_perfetto, kMillion),
    time_of({"json/load/1M", "json/load/perfetto", 1.0 / 8}, load_in_jitprobe, kMillion),
    time_of({"json/load/10M", "json/load/1M", 11}, load_in_jitprobe, 10 * kMillion),
    time_of({"json/load/1M-wasm", "json/load/perfetto", 0.333}, load_in_webassembly, kMillion),
    memory_of({"json/memory/perfetto"}, load_in_perfetto, kMillion),
    memory_of({"json/memory/1M", "json/memory/perfetto", 0.5}, load_in_jitprobe, kMillion),
    memory_of({"json/memory/10M", "json/memory/1M", 12}, load_in_jitprobe, 10 * kMillion),
};

}  // namespace
}  // namespace jitprobe::bench
