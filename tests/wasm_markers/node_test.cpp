// The command, the agent and the real Node.js together.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Counts = std::map<std::string, size_t>;

constexpr const char* kPrelude = R"(
  const bytes = require("fs").readFileSync("m.wasm");
  const load = (bytes) => new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
)";

/// The parameter is the major version.
class Node : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    const std::string version = std::to_string(GetParam());
    if (!run({"node", "--version"}).out.starts_with("v" + version + ".")) {
      GTEST_SKIP() << "Node.js " << version
                   << " is not installed; ./dev fetches it with micromamba";
    }
    const CommandResult made =
        run({JITPROBE_COMMAND, "wasm", "markers", "HOT=0xFFFFFFFF", "COLD=0", "7", "-o", "m.wasm"});
    ASSERT_EQ(made.status, 0) << made.err;
  }

  CommandResult run(std::vector<std::string> command) const {
    const std::string linked = NODES_DIR "/" + std::to_string(GetParam());
    command.insert(command.begin(), {"env", "PATH=" + linked + ":" + std::getenv("PATH")});
    return run_command(std::move(command), dir.path());
  }

  void assemble(const std::string& name, const std::string& text) const {
    write_bytes(dir / name, text);
    const CommandResult made =
        run({"wat2wasm", "--enable-annotations", "--enable-code-metadata", name});
    ASSERT_EQ(made.status, 0) << made.err;
  }

  void write_app(const std::string& source) const {
    write_bytes(dir / "app.js", kPrelude + source);
  }

  CommandResult record(std::vector<std::string> command = {"node", "app.js"}) const {
    command.insert(command.begin(), {JITPROBE_COMMAND, "record", "--"});
    return run(std::move(command));
  }

  LoadedTrace trace() const { return load_trace(dir / "trace.jpt"); }

  /// By name, from a trace that lost nothing.
  Counts counts() const {
    const LoadedTrace loaded = trace();
    EXPECT_THAT(loaded.warnings, IsEmpty());
    Counts counts;
    for (const LoadedEvent& event : loaded.events) ++counts[event.site->name];
    return counts;
  }

  /// For traces too large to load.
  std::string printed_hot_marks() const {
    return run({"sh", "-c", "\"$0\" print trace.jpt | grep -c HOT", JITPROBE_COMMAND}).out;
  }

  TempDir dir;
};

TEST_P(Node, RecordsIdsNamesAndTimes) {
  write_app(R"(
    const markers = load(bytes);
    const before = process.hrtime.bigint();
    markers.HOT(); markers.f1(); markers.f2();
    console.log(`${before} ${process.hrtime.bigint()}`);)");
  const CommandResult result = record();
  ASSERT_EQ(result.status, 0) << result.err;
  size_t space = 0;
  const int64_t before = std::stoll(result.out, &space);
  const int64_t after = std::stoll(result.out.substr(space));

  constexpr int64_t kCalibrationError = 100'000;
  std::vector<std::pair<uint32_t, std::string>> marks;
  for (const LoadedEvent& event : trace().events) {
    marks.emplace_back(event.site->mark_id, event.site->name);
    EXPECT_EQ(event.site->mark_source, MarkSource::wasm);
    EXPECT_GT(event.time, before - kCalibrationError);
    EXPECT_LT(event.time, after + kCalibrationError);
  }
  EXPECT_EQ(marks, (decltype(marks){{0xffff'ffff, "HOT"}, {0, "COLD"}, {7, ""}}));
  EXPECT_THAT(dir.file_names(), ElementsAre("app.js", "m.wasm", "trace.jpt"));
}

TEST_P(Node, CountsAreExactInALoopThatNeverYields) {
  write_app("const { HOT } = load(bytes); for (let i = 0; i < 5_000_000; i++) HOT();");
  ASSERT_EQ(record().status, 0);
  EXPECT_EQ(printed_hot_marks(), "5000000\n");
}

TEST_P(Node, CountsAreExactAndValuesSurviveInEveryTier) {
  assemble("sum.wat", R"((module
    (func (export "sum") (param $n i32) (result f64) (local $sum f64)
      (loop $again
        (local.set $sum (f64.add (local.get $sum) (f64.convert_i32_u (local.get $n))))
        local.get $n
        i32.const 1
        (@metadata.code.trace_inst "\05\00\00\00") i32.sub
        local.tee $n
        br_if $again)
      local.get $sum)))");
  write_app(R"(
    const { sum } = load(require("fs").readFileSync("sum.wasm"));
    let total = 0;
    for (let i = 0; i < 100; i++) total += sum(100);
    console.log(total);)");
  for (const char* tier :
       {"--liftoff-only", "--no-liftoff", "--wasm-tiering-budget=100", "--no-wasm-lazy-compilation",
        "--no-wasm-dynamic-tiering", "--no-liftoff --no-wasm-lazy-compilation",
        "--no-wasm-dynamic-tiering --no-wasm-lazy-compilation"}) {
    EXPECT_EQ(record({"sh", "-c", std::string("node ") + tier + " app.js"}).out, "505000\n")
        << tier;
    EXPECT_EQ(counts(), (Counts{{"", 10'000}})) << tier;
  }
}

TEST_P(Node, CountsAreExactInFunctionsThatInviteInlining) {
  assemble("small.wat", R"((module
    (table funcref (elem $next))
    (func $next (export "next") (param i32) (result i32)
      local.get 0
      i32.const 1
      (@metadata.code.trace_inst "\05\00\00\00") i32.add)
    (func (export "twice") (param i32) (result i32)
      (call_indirect (param i32) (result i32) (call $next (local.get 0)) (i32.const 0)))))");
  write_app(R"(
    const { next, twice } = load(require("fs").readFileSync("small.wasm"));
    const thrice = (n) => next(twice(n));
    let total = 0;
    for (let round = 0; round < 10; round++) {
      %PrepareFunctionForOptimization(thrice);
      for (let i = 0; i < 500; i++) total = thrice(total);
      %OptimizeFunctionOnNextCall(thrice);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);  // for the compiler
    }
    console.log(total);)");
  const char* inlining = GetParam() == 22 ? "--experimental-wasm-inlining" : "--wasm-inlining";
  const CommandResult result =
      record({"node", "--allow-natives-syntax", "--wasm-tiering-budget=1000", inlining, "app.js"});
  EXPECT_EQ(result.out, "15000\n") << result.err;
  EXPECT_EQ(counts(), (Counts{{"", 15'000}}));
}

TEST_P(Node, TheCallersOfAMarkerModuleAreOptimized) {
  assemble("caller.wat", R"((module
    (import "markers" "HOT" (func $hot))
    (func (export "work") (call $hot))))");
  write_app(R"(
    const caller = new WebAssembly.Module(require("fs").readFileSync("caller.wasm"));
    const { work } = new WebAssembly.Instance(caller, { markers: load(bytes) }).exports;
    let calls = 0;
    const repeat = () => { for (let i = 0; i < 1000; i++, calls++) work(); };
    for (let round = 0; round < 1000 && !%IsTurboFanFunction(work); round++) {
      repeat();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
    repeat();
    console.log(%IsTurboFanFunction(work) ? calls : "not optimized");)");
  const CommandResult result =
      record({"node", "--allow-natives-syntax", "--wasm-tiering-budget=1000", "app.js"});
  EXPECT_EQ(result.out, std::to_string(counts()["HOT"]) + "\n") << result.err;
}

TEST_P(Node, RecordsAModuleThatIsCompiledFromAStream) {
  write_app(R"(
    const response = new Response(bytes, { headers: { "content-type": "application/wasm" } });
    WebAssembly.instantiateStreaming(response).then(async ({ instance }) => {
      for (let round = 0; round < 5; round++) {
        for (let i = 0; i < 1000; i++) instance.exports.HOT();
        await new Promise((resolve) => setTimeout(resolve, 10));  // for the optimizer
      }
      (await WebAssembly.instantiate(bytes)).instance.exports.COLD();
    });)");
  ASSERT_EQ(record({"node", "--wasm-tiering-budget=1000", "app.js"}).status, 0);
  EXPECT_EQ(counts(), (Counts{{"HOT", 5000}, {"COLD", 1}}));
}

TEST_P(Node, RecordsWorkersThatShareAModule) {
  write_app(R"(
    const { Worker, workerData } = require("worker_threads");
    const shared = workerData ?? new WebAssembly.Module(bytes);
    if (!workerData) for (let i = 0; i < 3; i++) new Worker(__filename, { workerData: shared });
    const { HOT } = new WebAssembly.Instance(shared).exports;
    for (let i = 0; i < 250_000; i++) HOT();)");
  ASSERT_EQ(record().status, 0);
  EXPECT_EQ(printed_hot_marks(), "1000000\n");
}

TEST_P(Node, RecordsChildrenOfAShellAndOfNpm) {
  write_app(R"(
    load(bytes).HOT();
    if (!process.send) require("child_process").fork(__filename);)");
  write_bytes(dir / "package.json", R"({"scripts": {"app": "node app.js"}})");
  const CommandResult result =
      record({"sh", "-c", "node app.js && npm run --silent --no-update-notifier app"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(counts(), (Counts{{"HOT", 4}}));
  std::set<uint32_t> pids;
  for (const LoadedEvent& event : trace().events) pids.insert(event.pid);
  EXPECT_EQ(pids.size(), 4U);
}

TEST_P(Node, LeavesTheProgramAsItIs) {
  write_bytes(dir / "my preload.js", std::string(kPrelude) + "load(bytes).COLD();");
  write_app(R"(
    load(bytes).HOT();
    console.log(process.execArgv, process.argv, Object.keys(require.cache), Object.keys(global));
    process.exitCode = 3;)");
  const std::string own = R"(NODE_OPTIONS=--require "./my preload.js")";
  const CommandResult plain = run({"env", own, "node", "--no-warnings", "app.js", "a b"});
  const CommandResult recorded =
      run({"env", own, JITPROBE_COMMAND, "record", "--", "node", "--no-warnings", "app.js", "a b"});
  EXPECT_EQ(recorded.status, 3);
  EXPECT_EQ(recorded.out, plain.out);
  EXPECT_EQ(counts(), (Counts{{"HOT", 1}, {"COLD", 1}}));
}

TEST_P(Node, FindsTheAgentUnderAnyPath) {
  const std::filesystem::path command = JITPROBE_COMMAND;
  const std::filesystem::path prefix = dir / R"(my "odd" tools)";
  std::filesystem::create_directories(prefix / "bin");
  std::filesystem::copy(command, prefix / "bin");
  std::filesystem::copy(
      command.parent_path() / "../lib", prefix / "lib",
      std::filesystem::copy_options::recursive | std::filesystem::copy_options::copy_symlinks);
  write_app("load(bytes).HOT();");
  const CommandResult result = run({prefix / "bin/jitprobe", "record", "--", "node", "app.js"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(counts(), (Counts{{"HOT", 1}}));
}

TEST_P(Node, SaysWhenItCannotRecordAndRunsTheProgram) {
  write_app("load(bytes).HOT(); console.log('ran');");
  const std::string permission = GetParam() == 20 ? "--experimental-permission" : "--permission";
  std::vector<std::pair<std::string, std::string>> cases = {
      {"--no-addons", "leave out --no-addons"},
      {"--freeze-flags-after-init", "leave out --freeze-flags-after-init"},
      {permission + " --allow-fs-read=" + (dir / "*").string(), "--allow-addons"},
  };
  if (GetParam() == 22) cases.emplace_back("--turboshaft-wasm", "from the optimizing compiler");
  for (const auto& [flags, advice] : cases) {
    const CommandResult result = record({"sh", "-c", "node " + flags + " app.js"});
    EXPECT_EQ(result.out, "ran\n") << flags << result.err;
    EXPECT_THAT(result.err, HasSubstr("wasm marks are not recorded")) << flags;
    EXPECT_THAT(trace().warnings, Contains(HasSubstr(advice))) << flags;
  }
}

TEST_P(Node, RunsAScriptThatStartsTheOldPermissionModel) {
  if (GetParam() != 20) GTEST_SKIP() << "only Node.js 20 refuses to read the agent";
  write_bytes(dir / "app.js", "console.log('ran');");
  const std::string line = "node --experimental-permission --allow-fs-read=$PWD/app.js app.js";
  write_bytes(dir / "run.sh", line);
  write_bytes(dir / "run.js",
              "require('child_process').spawn('" + line + "', { shell: true, stdio: 'inherit' });");
  for (const auto& [program, script] : {std::pair{"sh", "run.sh"}, {"node", "run.js"}}) {
    const CommandResult result = record({program, script});
    EXPECT_EQ(result.out, "ran\n") << result.err;
    EXPECT_THAT(trace().warnings, Contains(HasSubstr("--experimental-permission")));
  }
}

TEST_P(Node, RecordsUnderAPermissionModelThatAllowsAddons) {
  if (GetParam() == 20) GTEST_SKIP() << "Node.js 20 has no --permission";
  write_app("load(bytes).HOT();");
  record({"node", "--permission", "--allow-addons", "--allow-fs-read=" + (dir / "*").string(),
          "app.js"});
  EXPECT_EQ(counts(), (Counts{{"HOT", 1}}));
}

TEST_P(Node, KeepsProbesOutOfCodeCaches) {
  write_app(R"(
    const addon = { exports: new WebAssembly.Module(bytes) };
    new WebAssembly.Instance(addon.exports).exports.HOT();
    process.dlopen(addon, process.argv[2]);
    console.log(addon.exports > 0);)");
  const std::vector<std::string> command = {"node", "--no-liftoff", "app.js", SERIALIZE_ADDON};
  EXPECT_EQ(run(command).out, "true\n");
  EXPECT_EQ(record(command).out, "false\n");
  EXPECT_EQ(counts(), (Counts{{"HOT", 1}}));
}

TEST_P(Node, SaysWhenAScriptReplacesNodeOptions) {
  write_app("setTimeout(load(bytes).HOT, 500);");
  const auto errors_with = [&](const std::string& options) {
    return record({"sh", "-c", "NODE_OPTIONS=" + options + " node app.js; true"}).err;
  };
  EXPECT_THAT(errors_with("--no-warnings"), HasSubstr("NODE_OPTIONS was replaced"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("NODE_OPTIONS was replaced")));
  EXPECT_THAT(errors_with(R"("$NODE_OPTIONS --no-warnings")"), Not(HasSubstr("NODE_OPTIONS")));
  EXPECT_EQ(counts(), (Counts{{"HOT", 1}}));
}

TEST_P(Node, SaysWhenV8IgnoresAModulesMarks) {
  write_app(R"(
    const start = bytes.indexOf("metadata.code.trace_inst") - 3;
    const end = start + 2 + bytes[start + 1];
    const parts = [bytes.subarray(0, start), bytes.subarray(end), bytes.subarray(start, end)];
    load(Buffer.concat(parts)).HOT();)");
  EXPECT_THAT(record().err, HasSubstr("must come before the code section"));
  EXPECT_THAT(trace().events, IsEmpty());
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("must come before the code section")));
}

TEST_P(Node, SaysWhenTwoModulesNameAnIdDifferently) {
  ASSERT_EQ(run({JITPROBE_COMMAND, "wasm", "markers", "WARM=0", "-o", "n.wasm"}).status, 0);
  write_app(R"(load(bytes).COLD(); load(require("fs").readFileSync("n.wasm")).WARM();)");
  EXPECT_THAT(record().err, HasSubstr("'COLD' and 'WARM' both have the id 0x0"));
  EXPECT_EQ(counts(), (Counts{{"COLD", 2}}));
}

TEST_P(Node, RunsTheExample) {
  EXPECT_THAT(record({"node", BENCHMARK_EXAMPLE}).out, HasSubstr("78498 primes below 1000000"));
  EXPECT_EQ(
      counts(),
      (Counts{{"START_BENCHMARK", 1}, {"STOP_BENCHMARK", 1}, {"START_ROI", 5}, {"STOP_ROI", 5}}));
}

TEST_P(Node, BadMarkersAreWrongUsageAndLeaveTheOutputAlone) {
  const std::string before = read_bytes(dir / "m.wasm");
  for (const char* second : {"0xg", "A=2", "B=1"}) {
    const CommandResult result =
        run({JITPROBE_COMMAND, "wasm", "markers", "A=1", second, "-o", "m.wasm"});
    EXPECT_EQ(result.status, 2) << second;
    EXPECT_THAT(result.err, HasSubstr("'")) << second;
  }
  EXPECT_EQ(read_bytes(dir / "m.wasm"), before);
  EXPECT_THAT(dir.file_names(), ElementsAre("m.wasm"));
}

INSTANTIATE_TEST_SUITE_P(Version, Node, testing::Values(20, 22, 24, 26),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace jitprobe::test
