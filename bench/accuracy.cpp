// Whether the report, with default instrumenting, says what a sampling profiler says of the program
// that was not instrumented, and whether it states its own share truly.
#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <ranges>
#include <sstream>

#include "bench/harness.h"
#include "bench/lua.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

using Arguments = std::vector<std::string>;
using Shares = std::map<std::string, double>;

constexpr const char* kWorkloads = BENCH_SOURCE_DIR "/../tests/wasm_markers/workloads/";

struct Verdict {
  double rank_of_first = 0;  ///< in the report, of the profiler's first function
  double share_gap = 0;      ///< the widest, among the profiler's first five
  double own_gap = 0;
};

/// In percent, from lines of a weight and a name.
Shares shares_in(const std::string& text) {
  Shares shares;
  double all = 0;
  std::istringstream lines(text);
  std::string name;
  double weight = 0;
  while (std::getline(lines >> weight >> std::ws, name)) {
    shares[name] += weight;
    all += weight;
  }
  if (all == 0) throw Exception("a profile is empty");
  for (double& share : std::views::values(shares)) share *= 100 / all;
  return shares;
}

std::string rows_of(const std::string& trace, const std::string& sql) {
  std::string text = quiet_output_of({JITPROBE_COMMAND, "query", trace, sql, "--format", "csv"});
  std::erase(text, '"');
  return text.substr(text.find('\n') + 1);
}

Verdict judge(const Shares& sampled, const std::string& trace, double added_ns) {
  // What is too short to time has no name, as it has no rank.
  Shares ours = shares_in(rows_of(trace, R"(
      select self_dur || ' ' || name from slice_total where self_dur not null)"));
  std::vector<std::pair<std::string, double>> ranked(sampled.begin(), sampled.end());
  std::ranges::sort(ranked, std::greater(), &decltype(ranked)::value_type::second);
  Verdict verdict;
  for (const auto& [name, share] : ranked | std::views::take(5)) {
    verdict.share_gap = std::max(verdict.share_gap, std::abs(share - ours[name]));
  }
  const double first = ours[ranked[0].first];
  verdict.rank_of_first = static_cast<double>(std::ranges::count_if(
      std::views::values(ours), [&](double share) { return share >= first; }));

  const std::string report = quiet_output_of({JITPROBE_COMMAND, "report", trace});
  const double stated =
      std::stod(report.substr(report.find_first_of("0123456789", report.find("own share"))));
  const double duration = std::stod(rows_of(trace, "select end_ts - start_ts from trace_bounds"));
  verdict.own_gap = std::abs(stated - (100 * added_ns / duration));
  return verdict;
}

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The module goes between the two lists of arguments.
Verdict judge_wasm(const Arguments& script, const std::string& module, const Arguments& rest) {
  const ScratchFolder scratch;
  const std::string marked = scratch.path() / "marked.wasm";
  const std::string trace = scratch.path() / "trace.jpt";
  const auto time_of = [&](const Arguments& start, const std::string& which) {
    return nanoseconds_of(
        [&] { quiet_output_of(joined(joined(joined(start, script), {which}), rest)); });
  };
  quiet_output_of({JITPROBE_COMMAND, "wasm", "instrument", module, "-o", marked});
  time_of({"node", "--cpu-prof", "--cpu-prof-interval=250", "--cpu-prof-dir", scratch.path(),
           "--cpu-prof-name", "profile"},
          module);
  const Arguments record = {JITPROBE_COMMAND, "record", "-o", trace, "--", "node"};
  const double plain = time_of(record, module);
  const double added = time_of(record, marked) - plain;
  return judge(shares_in(output_of(
                   {"node", BENCH_BUILD_DIR "/cpu_profile.cjs", scratch.path() / "profile"})),
               trace, added);
}

Verdict judge_sqlite() {
  const std::string package = installed("JITPROBE_SQLITE");
  return judge_wasm({std::string(kWorkloads) + "sqlite.mjs", package},
                    package + "/dist/sqlite3.wasm", {"10000", "30"});
}

Verdict judge_resvg() {
  const std::string package = installed("JITPROBE_RESVG");
  return judge_wasm({std::string(kWorkloads) + "resvg.mjs", package}, package + "/index_bg.wasm",
                    {"50"});
}

Verdict judge_esbuild() {
  const std::string package = installed("JITPROBE_ESBUILD");
  return judge_wasm(
      {package + "/wasm_exec_node.js"}, package + "/esbuild.wasm",
      {"--minify", BENCH_SOURCE_DIR "/../js/node_modules/rollup/dist/shared/rollup.js"});
}

// perf samples the same IR, compiled ahead of time and not optimized again.
Verdict judge_lua() {
  const ScratchFolder scratch;
  const std::string program = scratch.path() / "lua";
  const std::string samples = scratch.path() / "perf.data";
  const std::string trace = scratch.path() / "trace.jpt";
  const Arguments work = {kLuaWorkload, "2000", "timed"};
  const auto nanoseconds_in = [&](const Arguments& start) {
    const std::string output = quiet_output_of(joined(start, work));
    return 1e6 * std::stod(output.substr(output.rfind(' ')));
  };
  output_of(
      {"clang-19", "-O2", "-Xclang", "-disable-llvm-passes", lua_module(), "-lm", "-o", program});
  nanoseconds_in({"perf", "record", "-N", "-e", "cpu-clock:u", "-o", samples, program});
  const double plain = nanoseconds_in({kOrcRunner, "run", "--", lua_module()});
  const double added =
      nanoseconds_in({JITPROBE_COMMAND, "orc", lua_module(), "-o", trace, "--"}) - plain;
  const char* by_name =
      R"(perf script -i "$0" -F ip,sym,dso | awk '$3 ~ /lua\)$/ { print 1, $2 }')";
  return judge(shares_in(quiet_output_of({"sh", "-c", by_name, samples})), trace, added);
}

std::vector<Row> rows_for(const std::string& name, Verdict (*measure)()) {
  const auto verdict = std::make_shared<std::optional<Verdict>>();
  const auto row = [&](const char* part, double at_most, const char* unit,
                       double Verdict::* member) {
    return Row{
        .name = fmt::format("accuracy/{}/{}", name, part),
        .at_most = at_most,
        .unit = unit,
        .samples = 1,
        .measure = [=] { return (*verdict ? **verdict : verdict->emplace(measure())).*member; }};
  };
  return {row("first", 1, "rank", &Verdict::rank_of_first),
          row("shares", 5, "points", &Verdict::share_gap),
          row("own_share", 10, "points", &Verdict::own_gap)};
}

const Rows kSqlite = rows_for("sqlite", judge_sqlite);
const Rows kResvg = rows_for("resvg", judge_resvg);
const Rows kEsbuild = rows_for("esbuild", judge_esbuild);
const Rows kLua = rows_for("lua", judge_lua);

}  // namespace
}  // namespace jitprobe::bench
