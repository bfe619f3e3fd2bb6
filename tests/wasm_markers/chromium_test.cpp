// The command, the agent and Debian's Chromium together.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>

#include "tests/support/command.h"
#include "tests/support/loaded_trace.h"
#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Counts = std::map<std::string, size_t>;

constexpr const char* kPrelude = R"(
  const bytesOf = async (name) => (await fetch(name)).arrayBuffer();
  const exportsOf = (module) => new WebAssembly.Instance(module).exports;
  const load = async (name) => exportsOf(new WebAssembly.Module(await bytesOf(name)));
  const repeat = (count, f) => { for (let i = 0; i < count; ++i) f(); };
)";

class Chromium : public testing::Test {
 protected:
  void SetUp() override { make_module("m.wasm", "MARK=0xFFFFFFFF"); }

  void make_module(const std::string& file, const std::string& marker) const {
    ASSERT_EQ(run({JITPROBE_COMMAND, "wasm", "markers", marker, "-o", file}).status, 0);
  }

  CommandResult run(std::vector<std::string> command) const {
    return run_command(std::move(command), dir.path());
  }

  CommandResult record(const std::string& page,
                       std::vector<std::string> browser = {"chromium", "--no-sandbox"}) const {
    write_bytes(dir / "page.js", kPrelude + page);
    browser.insert(browser.begin(), {JITPROBE_COMMAND, "record", "--", "node", OPEN_PAGE});
    return run(std::move(browser));
  }

  LoadedTrace trace() const { return load_trace(dir / "trace.jpt"); }

  static Counts counts(const LoadedTrace& loaded) {
    EXPECT_THAT(loaded.warnings, IsEmpty());
    Counts counts;
    for (const LoadedEvent& event : loaded.events) ++counts[event.site->name];
    return counts;
  }

  TempDir dir;
};

/// The build that the agent's signatures were taken from must be recorded. Another may be refused.
class KnownChromium : public Chromium {
 protected:
  void SetUp() override {
    Chromium::SetUp();
    const std::string version = run({"chromium", "--version"}).out;
    if (version.starts_with("Chromium 156.0.8078.159 ")) return;

    const CommandResult result =
        record(R"((await load("m.wasm")).MARK(); document.title = "ran";)");
    ASSERT_EQ(result.out, "ran") << result.err;
    if (!trace().events.empty()) return;
    ASSERT_THAT(result.err, HasSubstr("wasm marks are not recorded in"));
    ASSERT_THAT(trace().warnings, Contains(HasSubstr("wasm marks are not recorded in")));
    GTEST_SKIP() << "chromium/engine.cpp needs new signatures for " << version;
  }
};

TEST_F(KnownChromium, CountsExactlyHoweverAModuleIsCompiledAndCalled) {
  make_module("async.wasm", "ASYNC=1");
  make_module("stream.wasm", "STREAM=2");
  const CommandResult result = record(R"(
    const { MARK } = await load("m.wasm");
    for (let i = 0; i < 400000; ++i) MARK();
    exportsOf(await WebAssembly.compile(await bytesOf("async.wasm"))).ASYNC();
    const { instance } = await WebAssembly.instantiateStreaming(fetch("stream.wasm"));
    repeat(300000, instance.exports.STREAM);
    // V8 shares the streamed module's code with this one.
    (await load("stream.wasm")).STREAM();)");
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.err, Not(HasSubstr("not recorded")));
  EXPECT_EQ(counts(trace()), (Counts{{"MARK", 400'000}, {"ASYNC", 1}, {"STREAM", 300'001}}));
}

TEST_F(KnownChromium, MarksHaveTheirValues) {
  const std::string connector = SOURCE_DIR "/js/dist/jitprobe.js";
  if (!std::filesystem::exists(connector)) GTEST_SKIP() << "./dev build makes the npm package";
  run({"wat2wasm", "--enable-tail-call", (SOURCE_DIR "/tests/places/programs/values.wat")});
  run({JITPROBE_COMMAND, "wasm", "instrument", "values.wasm", "-o", "values.wasm", "--functions",
       "many", "--capture", "args,results"});
  const CommandResult result = record(read_bytes(connector) + R"(
    (await load("values.wasm")).many(1, 2n, 3, 4, 5, 6, 7, 8, 9n, 10, 11, 12, 13, 14, 15);)");
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(run({JITPROBE_COMMAND, "query", "trace.jpt",
                   "select group_concat(coalesce(int_value, real_value), ' ') from probe_value"})
                  .out,
              HasSubstr("1 2 3.0 4.0 5 6 7 8 9 10.0 11.0 12.0 13.0 14.0 15.0 -1 15.0"));
}

TEST_F(KnownChromium, CountsExactlyInWorkersThatShareAModule) {
  write_bytes(dir / "worker.js", std::string(kPrelude) + R"(
    onmessage = ({ data }) => { repeat(200000, exportsOf(data).MARK); postMessage(0); };)");
  const CommandResult result = record(R"(
    const module = await WebAssembly.compileStreaming(fetch("m.wasm"));
    await Promise.all([1, 2, 3].map(() => new Promise((done) => {
      const worker = new Worker("worker.js");
      worker.onmessage = done;
      worker.postMessage(module);
    })));
    exportsOf(module).MARK();)");
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  const LoadedTrace loaded = trace();
  EXPECT_EQ(counts(loaded), (Counts{{"MARK", 600'001}}));
  std::set<uint32_t> threads;
  for (const LoadedEvent& event : loaded.events) threads.insert(event.tid);
  EXPECT_EQ(threads.size(), 4);
}

TEST_F(KnownChromium, KeepsAMarkThatItsOwnModuleWouldInline) {
  const CommandResult result = record(
      R"(
    const name = new TextEncoder().encode("metadata.code.trace_inst");
    const { g } = exportsOf(new WebAssembly.Module(Uint8Array.of(
      0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 3, 2, 0, 0, 7, 5, 1, 1, 103, 0, 1,
      0, 34, 24, ...name, 1, 0, 1, 1, 4, 9, 0, 0, 0,  // the first function has the mark 9
      10, 10, 2, 3, 0, 1, 11, 4, 0, 16, 0, 11)));     // g calls it
    repeat(5000, g);)",
      {"chromium", "--no-sandbox", "--js-flags=--wasm-sync-tier-up --wasm-tiering-budget=1000"});
  ASSERT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_EQ(counts(trace()), (Counts{{"", 5000}}));
}

TEST_F(KnownChromium, KeepsTheUsersFlagsAndOptimizesTheApplication) {
  const CommandResult result =
      record(R"(
    const { MARK } = await load("m.wasm");
    const caller = new WebAssembly.Module(Uint8Array.of(
      0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 2, 7, 1, 1, 109, 1, 102, 0, 0,  // imports m.f
      3, 2, 1, 0, 7, 5, 1, 1, 103, 0, 1, 10, 6, 1, 4, 0, 16, 0, 11));                 // g calls it
    const { g } = new WebAssembly.Instance(caller, { m: { f: MARK } }).exports;
    repeat(5000, g);
    const isOptimized = new Function('f', 'return %IsTurboFanFunction(f)');
    document.title = [isOptimized(g), isOptimized(MARK)];)",
             {"chromium", "--no-sandbox", "--no-zygote",
              "--js-flags=--allow-natives-syntax --wasm-sync-tier-up --wasm-tiering-budget=1000 "
              "--wasm-trace-native=cpuid"});
  EXPECT_EQ(result.out, "true,false") << result.err;
  EXPECT_EQ(counts(trace()), (Counts{{"MARK", 5000}}));
}

TEST_F(KnownChromium, SaysWhenTheUsersFlagsUndoOurs) {
  const CommandResult result =
      record(R"((await load("m.wasm")).MARK();)",
             {"chromium", "--no-sandbox", "--js-flags=--no-wasm-lazy-compilation"});
  EXPECT_THAT(result.err, HasSubstr("undo --wasm-lazy-compilation"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("undo --wasm-lazy-compilation")));
}

TEST_F(Chromium, LeavesTheSandboxOnAndExplains) {
  // Whether a sandbox can start depends on the machine and the user.
  const CommandResult result = record(R"((await load("m.wasm")).MARK();)", {"chromium"});
  EXPECT_THAT(result.err, HasSubstr("pass --no-sandbox"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("pass --no-sandbox")));
  EXPECT_THAT(trace().events, IsEmpty());
}

TEST_F(Chromium, SaysWhenAnUnrecordedBrowserHoldsTheProfile) {
  std::filesystem::create_directory(dir / "profile");
  std::filesystem::create_symlink("host-" + std::to_string(getpid()),
                                  dir / "profile/SingletonLock");
  const CommandResult result = run({JITPROBE_COMMAND, "record", "--", "chromium", "--no-sandbox",
                                    "--user-data-dir=profile", "--version"});
  EXPECT_THAT(result.err, HasSubstr("already runs"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("already runs")));
}

TEST_F(Chromium, RefusesAnUnknownBuildAndLetsItRun) {
  std::filesystem::copy_file("/bin/echo", dir / "chromium");
  const CommandResult result =
      run({JITPROBE_COMMAND, "record", "--", "env", "LD_PRELOAD=libXNVCtrl.so.0", "./chromium",
           "--type=zygote", "--no-sandbox"});
  EXPECT_EQ(result.out, "--type=zygote --no-sandbox\n");
  EXPECT_THAT(result.err, HasSubstr("version is not supported"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("version is not supported")));
}

TEST_F(Chromium, WarnsOfOneThatLostTheEnvironment) {
  const CommandResult result =
      record("", {"env", "-u", "LD_LIBRARY_PATH", "chromium", "--no-sandbox"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("not recorded in Chromium process"));
  EXPECT_THAT(trace().warnings, Contains(HasSubstr("not recorded in Chromium process")));
}

TEST_F(Chromium, StaysOutOfOtherPrograms) {
  const CommandResult result = run({"env", "LD_LIBRARY_PATH=/own", JITPROBE_COMMAND, "record", "--",
                                    "sh", "-c", "echo $LD_LIBRARY_PATH; cat /proc/self/maps"});
  EXPECT_THAT(result.out, HasSubstr(":/own\n"));
  EXPECT_THAT(result.out, Not(HasSubstr("libXNVCtrl")));
  EXPECT_THAT(result.out, Not(HasSubstr("libjitprobe")));
}

}  // namespace
}  // namespace jitprobe::test
