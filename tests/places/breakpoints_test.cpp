// `record --at`, by hardware breakpoints.
#include "tests/places/placed_test.h"

namespace jitprobe::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Breakpoints : public Placed {};

TEST_F(Breakpoints, EveryHitHasTheProgramsOwnValues) {
  for (const std::string mode : {"plain", "threads"}) {
    const CommandResult run = record({"--at", "triple"}, {STEPPER, mode, "3000"});
    EXPECT_EQ(count_and_sum("triple", "rdi"), run.out);
    EXPECT_THAT(run.err, Not(HasSubstr("warning")));
  }
  EXPECT_THAT(printed(), ContainsRegex("triple.* rax:<.* rdi:<0x7 7> .* r15:<"));
}

TEST_F(Breakpoints, MangledNamesAreFound) {
  record({"--at", "std::thread::join", "--counts-only"}, {STEPPER, "threads", "1"});
  EXPECT_EQ(hits("std::thread::join"), "2\n");
}

TEST_F(Breakpoints, AProgramWithASanitizerStartsAndItsConstructorsAreSeen) {
  write_bytes(dir / "early.c",
              "void work(void) {} __attribute__((constructor)) void early(void) { work(); }");
  write_bytes(dir / "main.c", "void work(void); int main(void) { work(); }");
  for (const std::string sanitizer : {"address", "thread"}) {
    ASSERT_EQ(shell("cc -shared -fPIC early.c -o early.so && cc main.c ./early.so -fsanitize=" +
                    sanitizer)
                  .status,
              0);
    record({"--at", "work", "--counts-only"}, {"setarch", "-R", "./a.out"});
    EXPECT_EQ(hits("work"), "2\n") << sanitizer;
  }
}

TEST_F(Breakpoints, AFunctionThatIsPickedAtLoadIsNotMistakenForItsResolver) {
  EXPECT_THAT(record({"--at", "strlen"}, {STEPPER, "plain", "1"}).err,
              HasSubstr("strlen has no probe: libc.so.6 picks one of several"));
}

TEST_F(Breakpoints, ForksAndLaterProgramsHaveThemToo) {
  record({"--at", "triple", "--counts-only"},
         {"sh", "-c", STEPPER " fork 100 && exec " STEPPER " plain 7"});
  EXPECT_EQ(hits("triple"), "207\n");
}

TEST_F(Breakpoints, ValuesAreThoseThatGdbSees) {
  if (shell("command -v gdb").status != 0) GTEST_SKIP() << "there is no gdb";
  record({"--at", "triple+5", "--capture", " EAX, u64[rsp] ,dil"}, {STEPPER, "plain", "300"});
  const std::string ours = rows(
      "select group_concat(int_value, ' ') from probe_value group by "
      "hit_id");
  const CommandResult theirs = shell(
      R"(gdb -nx -batch -ex 'dprintf *triple+5,"= %d %lu %d\n", $eax, *(long*)$rsp, $dil' -ex run --args )" STEPPER
      " plain 300 | sed -n 's/^= //p'");
  EXPECT_THAT(ours, HasSubstr("\n27 27 9\n"));
  EXPECT_EQ(ours, theirs.out) << theirs.err;
}

TEST_F(Breakpoints, MemoryOffTheStackIsUnreadableAndTheTraceSaysWhy) {
  record({"--at", "triple", "--capture", "string[rsi]"}, {STEPPER, "plain", "1"});
  const CommandResult print = jitprobe({"print", "trace.jpt"});
  EXPECT_THAT(print.out, ContainsRegex("string.rsi.@0x[0-9a-f]+:<unreadable>"));
  EXPECT_THAT(print.err, HasSubstr("only the top of the stack can be read at the moment"));
}

TEST_F(Breakpoints, EachCaptureIsForThePlaceBeforeIt) {
  record({"--at", "triple", "--capture", "rdi", "--at", "triple+0x4", "--capture", "rax"},
         {STEPPER, "plain", "10"});
  EXPECT_EQ(count_and_sum("triple", "rdi"), "10,45\n");
  EXPECT_EQ(count_and_sum("triple+0x4", "rax"), "10,135\n");
  EXPECT_EQ(rows("select count(*) from probe_value"), "20\n");
}

TEST_F(Breakpoints, RegisteredCodeIsFollowedAndItsSuccessorIsNotMistakenForIt) {
  const CommandResult run = record({"--at", "block+4"}, {STEPPER, "generated", "100"});
  EXPECT_EQ(count_and_sum("block+0x4", "rdi"), "200,9900\n");
  EXPECT_THAT(run.err, Not(HasSubstr("warning")));
}

TEST_F(Breakpoints, ARunningProcess) {
  const CommandResult run = shell("mkfifo go; " STEPPER R"( wait 50 < go & exec 3> go
    until [ /proc/$!/exe -ef )" STEPPER R"( ]; do sleep 0.01; done
    "$0" record --at triple --pid $! 2>&1 3>&- | { read started; echo >&3; cat >&2; })");
  EXPECT_EQ(count_and_sum("triple", "rdi"), run.out) << run.err;
}

TEST_F(Breakpoints, ARingKeepsTheLatest) {
  record({"--at", "triple", "--ring", "64K", "--sample"}, {STEPPER, "plain", "60000"});
  EXPECT_EQ(rows("select max(int_value), min(int_value) > 0 from probe_value where name = 'rdi'"),
            "59999,1\n");
}

TEST_F(Breakpoints, WhatCanHaveNoProbeIsTold) {
  const CommandResult run =
      record({"--at", "triple+2", "--at", "triple+99", "--at", "tripel", "--at", "*printf"},
             {STEPPER, "plain", "1"});
  EXPECT_THAT(run.err, AllOf(HasSubstr("triple+0x2 has no probe: it lies inside `lea rax, [rdi + "
                                       "rdi*2]` at +0x0; the next is at +0x4"),
                             HasSubstr("triple+0x63 has no probe: that code has only 0x7 bytes"),
                             HasSubstr("no code matched --at 'tripel'"),
                             HasSubstr("too many places: '*printf' matches")));
  EXPECT_THAT(record({"--at", "main", "--at", "triple", "--at", "triple+4", "--at", "triple+5",
                      "--at", "triple+6"},
                     {STEPPER, "plain", "1"})
                  .err,
              HasSubstr("a process has 4 breakpoints, so triple+0x6 has none"));
}

TEST_F(Breakpoints, CodeThatMayHaveRunSoonerIsTold) {
  const CommandResult run =
      record({"--at", "triple"}, {"env", "-u", "LD_PRELOAD", STEPPER, "plain", "30000"});
  EXPECT_THAT(run.err, HasSubstr("triple may have run before its breakpoint was set"));
}

TEST_F(Breakpoints, AWrongOptionRunsNothing) {
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--at a+1 --at a+2 --at a+3 --at a+4 --at a+5", "too many places"},
           {"--at a+4c", "no number"},
           {"--capture rax --at a", "--capture follows"},
           {"--at a --capture rxa", "can't capture rxa"},
           {"--at a --capture rax --counts-only", "not both"},
           {"--counts-only", "is for --at"},
           {"--wasm-functions a --capture rax", "WebAssembly has args"}}) {
    const CommandResult run = shell("\"$0\" record " + options + " -- touch ran");
    EXPECT_EQ(run.status, 2) << options;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
  EXPECT_FALSE(exists(dir / "ran"));
}

}  // namespace
}  // namespace jitprobe::test
