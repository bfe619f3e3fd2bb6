// What the real perf makes of the files.
#include "tests/announce/announced.h"

namespace jitprobe::test {
namespace {

using namespace testing;

class Perf : public Announced {
 protected:
  void SetUp() override {
    const CommandResult result = run("", record_, {"true"});
    if (result.status != 0) GTEST_SKIP() << "perf can't record here: " << result.err;
  }

  void record(const std::string& tools, const Words& command) {
    const CommandResult result = run(tools, record_, command);
    ASSERT_EQ(result.status, 0) << result.out << result.err;
  }

  void inject() {
    const CommandResult result =
        run("", {"perf", "inject", "--jit", "-i", data_, "-o", "jit.data"});
    ASSERT_EQ(result.status, 0) << result.err;
    data_ = "jit.data";
  }

  std::string report(const std::string& columns, const Words& options = {}) {
    return run("", {"perf", "report", "--stdio", "-i", data_, "--sort", columns}, options).out;
  }

 private:
  std::string data_ = "perf.data";
  Words record_ = {"perf", "record", "-k", "1", "-e", "cpu-clock:u", "--no-buildid", "--"};
};

TEST_F(Perf, NamesCodeAndStubsFromTheMap) {
  record("perf-map", {ANNOUNCED_PROGRAM, "make-counting=hot function", "spin"});
  EXPECT_THAT(report("sym"), AllOf(HasSubstr("[.] hot function"), HasSubstr("[.] probe:count")));
}

TEST_F(Perf, NamesCodeStubsAndLinesFromTheDump) {
  record("jitdump", {ANNOUNCED_PROGRAM, "make-counting=hot function", "spin"});
  EXPECT_THAT(report("sym"), Not(HasSubstr("hot function")));
  inject();
  EXPECT_THAT(report("sym"), AllOf(HasSubstr("[.] hot function"), HasSubstr("[.] probe:count")));
  EXPECT_THAT(report("sym,srcline", {"--symbols", "hot function"}),
              AllOf(HasSubstr(" main.toy:70"), HasSubstr(" library.toy:3")));
}

TEST_F(Perf, AsTheManualSays) {
  EXPECT_THAT(run_sample("perf-and-gdb/perf.sh"), HasSubstr("[.] my_function"));
  EXPECT_THAT(run_sample("perf-and-gdb/perf-2.sh"), HasSubstr("[.] my_function"));
}

TEST_F(Perf, TellsApartCodeThatHadOneAddress) {
  record("jitdump", {ANNOUNCED_PROGRAM, "make-counting=former", "spin", "release",
                     "make-counting=latter", "spin"});
  ASSERT_EQ(made.at(0).address, made.at(1).address);
  inject();
  EXPECT_THAT(report("sym"), AllOf(HasSubstr("[.] former"), HasSubstr("[.] latter")));
}

TEST_F(Perf, FollowsAFork) {
  record("jitdump", {ANNOUNCED_PROGRAM, "make-counting=inherited", "fork", "spin",
                     "make-counting=of_child", "spin"});
  inject();
  EXPECT_THAT(report("sym"), AllOf(HasSubstr("[.] inherited"), HasSubstr("[.] of_child")));
}

TEST_F(Announced, NodeKeepsItsOwnMapBesideTheStubsOfMarks) {
  if (run("", {"uname", "-m"}).out != "x86_64\n") GTEST_SKIP() << "marks need x86-64";
  ASSERT_EQ(run("", {JITPROBE_COMMAND, "wasm", "markers", "7", "-o", "m.wasm"}).status, 0);
  write_bytes(dir / "app.cjs", R"(
    console.log("process " + process.pid);
    const marks = new WebAssembly.Module(require("fs").readFileSync("m.wasm"));
    new WebAssembly.Instance(marks).exports.f0();
    for (let i = 0; i < 300; ++i) eval(`(function later_${i}() {})()`);)");
  const CommandResult result =
      run("perf-map", {JITPROBE_COMMAND, "record", "--", "node", "--perf-basic-prof",
                       "--interpreted-frames-native-stack", "app.cjs"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(read_bytes(map_of(pid)),
              AllOf(HasSubstr("Builtin:"), ContainsRegex("\n[0-9a-f]+ [0-9a-f]+ probe:[^ ]+\n"),
                    HasSubstr("later_299")));
}

}  // namespace
}  // namespace jitprobe::test
