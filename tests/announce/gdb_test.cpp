// What the real gdb makes of announced code.
#include "tests/announce/announced.h"

namespace jitprobe::test {
namespace {

using namespace testing;

/// A backtrace from the callback, through a function of the step "make", to that function's caller.
auto passes_through(const std::string& function) {
  return ContainsRegex("#0 [^\n]* stop_here [^\n]*\n(#[^\n]*\n)+#[^\n]* " + function +
                       " \\(\\) at main.toy:200\n(#[^\n]*\n)+#[^\n]* main \\(");
}

class Gdb : public Announced {
 protected:
  void SetUp() override {
    const CommandResult result = run("", {"gdb", "-batch", "-nx", "-ex", "run", "true"});
    if (result.out.find("exited normally") == std::string::npos) {
      GTEST_SKIP() << "gdb can't run programs here: " << result.err;
    }
  }

  /// Gives the commands once the program is in stop_here.
  std::string debug(const Words& steps, const Words& commands, const std::string& tools = "gdb") {
    Words gdb = {"gdb", "-batch", "-nx", "-ex", "set startup-with-shell off"};
    for (const Words& group : {settings, {"break stop_here", "run"}, commands}) {
      for (const std::string& command : group) gdb.insert(gdb.end(), {"-ex", command});
    }
    gdb.insert(gdb.end(), {"--args", program});
    const CommandResult result = run(tools, gdb, steps);
    EXPECT_THAT(result.err, Not(HasSubstr("JIT")));
    return result.out;
  }

  std::string program = ANNOUNCED_PROGRAM;
  Words settings;
};

TEST_F(Gdb, KnowsNothingUnlessAskedFor) {
  EXPECT_THAT(debug({"make=generated", "run"}, {"bt"}, ""),
              AllOf(HasSubstr(" in ?? ()"), Not(HasSubstr("generated"))));
}

// A site has a stub of its own only if it is direct.
const std::string kListStubs = "info functions ^probe:";

TEST_F(Gdb, BacktraceFromACallback) {
  EXPECT_THAT(debug({"make=generated", "run"}, {"bt", kListStubs}),
              AllOf(passes_through("generated"), HasSubstr("probe:probe")));
}

TEST_F(Gdb, NamesFinalizedCodeFromBeforeTheCall) {
  EXPECT_THAT(debug({"finalize=early", "ask-for-gdb", "run"}, {"bt"}, ""),
              ContainsRegex("#[^\n]* in early \\(\\)\n"));
}

TEST_F(Gdb, BreaksByNameAndByLine) {
  settings = {"set breakpoint pending on", "break plain", "break library.toy:3"};
  EXPECT_THAT(debug({"finalize=plain", "run", "make=generated", "run"}, {"c", "c", "c"}),
              ContainsRegex("Breakpoint 1, [^\n]*plain \\(\\).*"
                            "Breakpoint 2, generated \\(\\) at library.toy:3"));
}

TEST_F(Gdb, AsTheManualSays) {
  EXPECT_THAT(run_sample("perf-and-gdb/gdb.sh"), HasSubstr("#0  my_function () at main.toy:70"));
}

TEST_F(Gdb, ForgetsWhatIsReleased) {
  const std::string out = debug({"make=code_kept", "make-counting=code_gone", "release", "stop"},
                                {"info functions ^code_", kListStubs});
  EXPECT_THAT(out, AllOf(HasSubstr("code_kept"), HasSubstr("probe:probe"),
                         Not(HasSubstr("code_gone")), Not(HasSubstr("tally"))));
}

TEST_F(Gdb, FindsTheCodeWhenItAttaches) {
  const CommandResult result =
      run("gdb", {program},
          {"make=code_a", "make=code_b", "release", "make=code_c", "let-attach",
           "shell=gdb -batch -nx -p $PPID -ex 'info functions ^code_'"});
  if (result.err.find("ptrace: ") != std::string::npos) GTEST_SKIP() << result.err;
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("code_a"), Not(HasSubstr("code_b")), HasSubstr("code_c")));
}

TEST_F(Gdb, NeedsNoSymbolTableInTheLibrary) {
  ASSERT_EQ(run("", {"strip", LIBRARY, "-o", "stripped.so"}).status, 0);
  settings = {"set environment LD_PRELOAD=" + (dir / "stripped.so").native()};
  EXPECT_THAT(debug({"make=generated", "run"}, {"bt"}),
              AllOf(passes_through("generated"), HasSubstr("stripped.so")));
}

#ifdef LLVM_JIT

class GdbWithLlvm : public Gdb {
 protected:
  void expect_both_jits() {
    const std::string load_llvm = "load=" LLVM_JIT;
    const std::string out =
        debug({"make=early", load_llvm, "llvm=first", "run", "release", "make=late", "llvm=second",
               "run"},
              {"bt", "c", "bt", "c", "bt", "c", "bt", "info functions -q ^\\(early\\|first\\)$"});
    EXPECT_THAT(out, AllOf(passes_through("early"), passes_through("late")));
    EXPECT_THAT(out, ContainsRegex(" first \\(\\) at llvm.c:2.* second \\(\\) at llvm.c:2"));
    EXPECT_THAT(out.substr(out.rfind(" main (")),
                AllOf(HasSubstr("first"), Not(HasSubstr("early"))));
  }
};

TEST_F(GdbWithLlvm, LoadedLater) { expect_both_jits(); }

TEST_F(GdbWithLlvm, LoadedFirst) {
  settings = {"set environment LD_PRELOAD=libLLVM.so.19.1"};
  expect_both_jits();
}

TEST_F(GdbWithLlvm, WhoseDescriptorIsInTheExecutable) {
  program = PROGRAM_WITH_DESCRIPTOR;
  expect_both_jits();
}

TEST_F(Announced, CodeOfOrcIsInTheMap) {
  write_bytes(dir / "app.ll", R"(
    @format = constant [12 x i8] c"process %d\0A\00"
    declare i32 @printf(ptr, ...)
    declare i32 @getpid()
    define i32 @main() {
      %pid = call i32 @getpid()
      call i32 (ptr, ...) @printf(ptr @format, i32 %pid)
      ret i32 0
    })");
  ASSERT_EQ(run("perf-map", {JITPROBE_COMMAND, "orc", "app.ll"}).status, 0);
  EXPECT_THAT(read_bytes(map_of(pid)), AllOf(HasSubstr(" main\n"), HasSubstr(" probe:begin\n")));
}

#else

TEST(GdbWithLlvm, NeedsLlvm) { GTEST_SKIP(); }

#endif

}  // namespace
}  // namespace jitprobe::test
