// What `wasm instrument` costs: to rewrite a large module, and to run SQLite with all its marks.
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <fstream>
#include <sstream>

#include "bench/harness.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

using Arguments = std::vector<std::string>;

constexpr double kMillisecond = 1e6;
constexpr const char* kWorkload = BENCH_SOURCE_DIR "/../tests/wasm_markers/workloads/sqlite.mjs";

std::string large_module() { return installed("JITPROBE_ESBUILD") + "/esbuild.wasm"; }
std::string sqlite_module() { return installed("JITPROBE_SQLITE") + "/dist/sqlite3.wasm"; }

Arguments instrument(const std::string& input, const std::string& output) {
  return {JITPROBE_COMMAND, "wasm", "instrument", input, "--functions", "*", "-o", output};
}

double milliseconds_of(const Arguments& command) {
  return nanoseconds_of([&] { output_of(command); }) / kMillisecond;
}

double instrument_time() {
  const ScratchFolder scratch;
  return milliseconds_of(instrument(large_module(), scratch.path() / "out.wasm"));
}

double wasm_opt_time() {
  const ScratchFolder scratch;
  return milliseconds_of(
      {installed("JITPROBE_WASM_OPT"), "-all", "-q", large_module(), "-o", scratch.path() / "out"});
}

double instrument_memory() {
  const ScratchFolder scratch;
  Arguments command = instrument(large_module(), scratch.path() / "out.wasm");
  command.insert(command.begin(), {"env", "time", "-f", "%M", "-o", scratch.path() / "peak"});
  output_of(command);
  double kibibytes = 0;
  if (!(std::ifstream(scratch.path() / "peak") >> kibibytes)) throw Exception("time said nothing");
  return kibibytes * 1024 / static_cast<double>(std::filesystem::file_size(large_module()));
}

struct SqliteRun {
  double milliseconds = 0;
  std::string results;
  uint64_t imported_calls = 0;
};

SqliteRun run_sqlite(const std::string& module, Arguments command = {}) {
  command.insert(command.end(),
                 {"node", kWorkload, installed("JITPROBE_SQLITE"), module, "10000", "4"});
  std::istringstream lines(quiet_output_of(command));
  SqliteRun run;
  std::getline(lines >> run.milliseconds >> std::ws, run.results) >> run.imported_calls;
  run.milliseconds /= kMillisecond;
  return run;
}

double added_by(const SqliteRun& marked) {
  const SqliteRun plain = run_sqlite(sqlite_module());
  if (marked.results != plain.results) throw Exception("the marks changed SQLite's results");
  return marked.milliseconds - plain.milliseconds;
}

/// SQLite with every function marked, and the same marks as imported calls.
struct MarkedSqlite {
  MarkedSqlite() {
    output_of(instrument(sqlite_module(), calls));
    output_of({BENCH_SOURCE_DIR "/peers/imported_marks.sh", calls, imports});
    hits = run_sqlite(imports).imported_calls;
    if (hits == 0) throw Exception("the imported function was never called");
  }

  ScratchFolder scratch;
  std::string calls = scratch.path() / "calls.wasm";
  std::string imports = scratch.path() / "imports.wasm";
  uint64_t hits = 0;
};

const MarkedSqlite& marked_sqlite() {
  static const MarkedSqlite kMarked;
  return kMarked;
}

double added_by_recorded_marks() {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  const SqliteRun run =
      run_sqlite(marked_sqlite().calls, {JITPROBE_COMMAND, "record", "-o", trace, "--"});
  // The trace also has a mark for each nested call from JavaScript.
  const uint64_t events = total_of_events(trace);
  if (events < marked_sqlite().hits) {
    throw Exception(fmt::format("{} events for {} marks", events, marked_sqlite().hits));
  }
  return added_by(run);
}

double bytes_per_mark() {
  const ScratchFolder scratch;
  const std::string trace = scratch.path() / "trace.jpt";
  run_sqlite(marked_sqlite().calls, {JITPROBE_COMMAND, "record", "-o", trace, "--"});
  return bytes_per_event(trace);
}

Row in_milliseconds(Row row) {
  row.unit = "ms";
  row.samples = 3;
  return row;
}

const Rows kRows = {
    in_milliseconds({.name = "instrument/time",
                     .baseline = "peer/wasm_opt",
                     .at_most = 0.33,
                     .measure = instrument_time}),
    in_milliseconds({.name = "peer/wasm_opt", .measure = wasm_opt_time}),
    {.name = "instrument/memory",
     .at_most = 5,
     .unit = "files",
     .samples = 1,
     .measure = instrument_memory},
    {.name = "size/sqlite", .at_most = 4, .unit = "bytes", .samples = 1, .measure = bytes_per_mark},
    in_milliseconds({.name = "sqlite/plain",
                     .measure = [] { return run_sqlite(sqlite_module()).milliseconds; }}),
    in_milliseconds({.name = "sqlite/added_unrecorded",
                     .baseline = "sqlite/plain",
                     .at_most = 0.15,
                     .measure = [] { return added_by(run_sqlite(marked_sqlite().calls)); }}),
    in_milliseconds({.name = "sqlite/added_recorded",
                     .baseline = "peer/sqlite_imports",
                     .at_most = 0.5,
                     .measure = added_by_recorded_marks}),
    in_milliseconds({.name = "peer/sqlite_imports",
                     .measure = [] { return added_by(run_sqlite(marked_sqlite().imports)); }}),
};

}  // namespace
}  // namespace jitprobe::bench
