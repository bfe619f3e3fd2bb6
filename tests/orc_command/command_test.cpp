// `jitprobe orc`, as a user runs it.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/cli/cli_test.h"
#include "tests/support/loaded_trace.h"

namespace jitprobe::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kReturnsSeven = "define i32 @main() {\n  ret i32 7\n}\n";

constexpr const char* kSquares = R"(#include <stdio.h>
long square(long x) { return x * x; }
int main(void) {
  long sum = 0;
  for (int i = 0; i < 1000; ++i)
    sum += square(i);
  printf("%ld\n", sum);
}
)";

class Orc : public CliTest {
 protected:
  /// Makes p.bc.
  void compile(const std::string& source, const std::string& flags = "") const {
    write_bytes(dir / "p.c", source);
    const CommandResult result = shell("clang-19 -c -emit-llvm " + flags + " p.c");
    ASSERT_EQ(result.status, 0) << result.err;
  }

  void expect_as_if_linked(const std::string& source, const std::string& flags) const {
    compile(source, flags);
    const CommandResult linked = shell("clang++-19 -no-pie p.bc -o p && ./p -x '[a,b]' ''");
    const CommandResult jitted = jitprobe({"orc", "p.bc", "--blocks", "--", "-x", "[a,b]", ""});
    EXPECT_NE(linked.out, "") << linked.err;
    EXPECT_EQ(jitted.out, linked.out) << jitted.err;
    EXPECT_EQ(jitted.status, linked.status);
  }

  /// The message. Checks that the earlier trace has stayed.
  std::string refusal(std::vector<std::string> arguments) const {
    write_bytes(dir / "trace.jpt", "earlier");
    arguments.insert(arguments.begin(), "orc");
    const CommandResult result = jitprobe(arguments);
    EXPECT_EQ(result.status, 1) << result.err;
    EXPECT_EQ(read_bytes(dir / "trace.jpt"), "earlier");
    return result.err;
  }

  std::string refusal_of(const std::string& module) const {
    write_bytes(dir / "p.ll", module);
    return refusal({"p.ll"});
  }
};

TEST_F(Orc, RunsCAsIfItWereLinked) {
  const std::string source = R"(
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((constructor(102))) static void second(void) { puts("second"); }
    __attribute__((constructor(101))) static void first(void) { puts("first"); }
    __attribute__((destructor(101))) static void last(void) { puts("last"); }
    __attribute__((destructor(102))) static void late(void) { puts("late"); }
    __attribute__((weak)) void absent(void);
    static _Thread_local int local = 5;
    static void handler(void) { puts("handler"); }
    int main(int argc, char** argv) {
      while (*++argv) fprintf(stdout, "<%s>", *argv);
      printf("%f %d %d %d\n", cbrt(argc), atexit(handler), absent != 0, local += argc);
      END(3);
    })";
  expect_as_if_linked(source, "-DEND=return -O2");
  expect_as_if_linked(source, "-DEND=exit -fno-pic");
}

TEST_F(Orc, LeavesOutWhatIsTooSmallToTimeUnlessAsked) {
  compile(kSquares);
  const auto names = [&](const std::string& options) {
    const std::string said = shell("$0 orc p.bc " + options).err;
    return said + shell("$0 query trace.jpt --format csv 'select distinct name from slice'").out;
  };
  EXPECT_THAT(names(""), ContainsRegex("too small to time[^\n]*: 1;.*name\nmain\n$"));
  EXPECT_THAT(names("--functions '*'"),
              ContainsRegex("^jitprobe: recorded.*name\nmain\nsquare\n$"));
  EXPECT_THAT(names("--functions '*' --exclude main"), ContainsRegex("name\nsquare\n$"));
}

TEST_F(Orc, FibersKeepTheirOwnSlices) {
  compile(R"(
    #include <ucontext.h>
    static ucontext_t home, fibers[2];
    static char stacks[2][1 << 16];
    void leaf(void) {}
    void yield(int i) { swapcontext(&fibers[i], &home); }
    void work(int i) { yield(i); leaf(); yield(i); }
    int main(void) {
      for (int i = 0; i < 2; ++i) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        fibers[i].uc_link = &home;
        makecontext(&fibers[i], (void (*)(void))work, 1, i);
      }
      for (int turn = 0; turn < 6; ++turn) swapcontext(&home, &fibers[turn % 2]), leaf();
    })");
  ASSERT_EQ(jitprobe({"orc", "p.bc", "--functions", "*"}).status, 0);
  const LoadedTrace trace = load_trace(dir / "trace.jpt");
  EXPECT_EQ(
      trace.slice_counts.unwound + trace.slice_counts.never_begun + trace.slice_counts.never_ended,
      0);
  const char* sql = R"(
      select p.name, s.name, count(*) n, count(distinct s.track_id) tracks from slice s
      join slice p on p.id = s.parent_id group by 1, 2)";
  EXPECT_EQ(jitprobe({"query", "trace.jpt", "--format", "csv", sql}).out,
            "name,name,n,tracks\nmain,leaf,6,1\nwork,leaf,2,2\nwork,yield,4,2\n");
}

TEST_F(Orc, RunsCxxAsIfItWereLinked) {
  expect_as_if_linked(R"(
    extern "C" int puts(const char*);
    struct Loud { Loud() { puts("made"); } ~Loud() { puts("gone"); } } global;
    void fail(int code) { Loud local; throw code; }
    int main() { try { fail(4); } catch (int code) { return code; } })",
                      "-x c++");
}

TEST_F(Orc, DoesWhatALinkerDoesWithSectionsAndIndirectFunctions) {
  expect_as_if_linked(R"(
    #include <stdio.h>
    #define IN(name) __attribute__((section(name), aligned(8), used)) static
    static void a(void) { puts("a"); }
    static void b(void) { puts("b"); }
    static void c(void) { puts("c"); }
    __attribute__((constructor(200))) static void between(void) { puts("between"); }
    IN(".init_array") void (*late[])(void) = {b, c};
    IN(".init_array.00150") void (*early)(void) = a;
    IN(".preinit_array") void (*first)(void) = c;
    IN(".fini_array") void (*last[])(void) = {a, b};
    IN("table") int entries[] = {1, 2, 3};
    extern int __start_table[], __stop_table[];
    __attribute__((target_clones("avx2", "default"))) int twice(int x) { return 2 * x; }
    int main(int argc, char** argv) {
      printf("%td %d %d\n", __stop_table - __start_table, twice(argc),
             __builtin_cpu_supports("sse2") != 0);
    })",
                      "");
}

TEST_F(Orc, ReachesTheThreadLocalsOfLibraries) {
  expect_as_if_linked(R"(
    #include <cstdio>
    #include <mutex>
    #include <thread>
    std::once_flag first, second;
    void say(std::once_flag& flag) { std::call_once(flag, [] { std::puts("once"); }); }
    int main() {
      say(first);
      std::thread([] { say(first), say(second); }).join();
    })",
                      "-x c++");
}

TEST_F(Orc, ReachingAThreadLocalKeepsTheLoadersError) {
  expect_as_if_linked(R"(
    #include <dlfcn.h>
    #include <cstdio>
    #include <mutex>
    std::once_flag flag;
    int main() {
      dlopen("/absent.so", RTLD_NOW);
      std::call_once(flag, [] { std::printf("%d\n", dlerror() != nullptr); });
    })",
                      "-x c++");
}

TEST_F(Orc, RefusesSectionsThatLinkersDisagreeOn) {
  const auto in = [](const std::string& section) {
    return "@list = global ptr @main, section \"" + section + "\"\n" + kReturnsSeven;
  };
  EXPECT_THAT(refusal_of(in(".ctors")), HasSubstr("use .init_array"));
  EXPECT_THAT(refusal_of(in(".dtors.00100")), HasSubstr("use .fini_array"));
}

TEST_F(Orc, NamesTheProgramAfterItsModule) {
  compile("#include <err.h>\nint main(void) { warnx(\"hello\"); }");
  EXPECT_THAT(jitprobe({"orc", "./p.bc"}).err, testing::StartsWith("p.bc: hello\n"));
}

TEST_F(Orc, GivesFloatsToSqlAndToOtherViewersAsNumbers) {
  compile("float half(float x) { return x / 2; } int main(void) { half(5); }");
  ASSERT_EQ(jitprobe({"orc", "p.bc", "--functions", "half"}).status, 0);
  EXPECT_EQ(jitprobe({"query", "trace.jpt", "--format", "csv",
                      "select real_value, blob_value from probe_value where name = 'result'"})
                .out,
            "real_value,blob_value\n2.5,\n");
  EXPECT_THAT(jitprobe({"convert", "trace.jpt", "--to", "json", "-o", "-"}).out,
              HasSubstr("result\":2.5"));
}

TEST_F(Orc, ReadsTextAsWindowsSavesIt) {
  write_bytes(dir / "p.ll", "\xef\xbb\xbf; p\r\ndefine i32 @main() {\r\n  ret i32 7\r\n}");
  EXPECT_EQ(jitprobe({"orc", "p.ll"}).status, 7);
}

TEST_F(Orc, SucceedsIfMainHasNoResult) {
  compile("int seven(void) { return 7; } void main(void) { seven(); }", "-w");
  EXPECT_EQ(jitprobe({"orc", "p.bc"}).status, 0);
}

TEST_F(Orc, EndsAsACrashDoesAndShowsTheLastCalls) {
  compile("void doomed(void) { __builtin_abort(); } int main(void) { doomed(); }");
  const CommandResult result = jitprobe({"orc", "p.bc", "--functions", "*"});
  EXPECT_EQ(result.signal, SIGABRT);
  EXPECT_THAT(result.err, HasSubstr("doomed"));
}

TEST_F(Orc, RecordsOnlyTheChosenFunctions) {
  compile(kSquares);
  EXPECT_EQ(jitprobe({"orc", "p.bc", "--functions", "sq*", "-o", "t.jpt"}).out, "332833500\n");
  const LoadedTrace trace = load_trace(dir / "t.jpt");
  EXPECT_EQ(trace.events.size(), 2000);
  EXPECT_TRUE(trace.counts.empty());
}

TEST_F(Orc, ReportsFunctionsBlocksAndSourceLines) {
  compile(kSquares, "-g");
  ASSERT_EQ(jitprobe({"orc", "p.bc", "--functions", "*", "--blocks"}).status, 0);
  const std::string report = jitprobe({"report", "trace.jpt"}).out;
  EXPECT_THAT(report, ContainsRegex(" 1,000  square\n"));
  EXPECT_THAT(report, ContainsRegex("Blocks[^\n]*\n +1,001 [^\n]* main\\+0x[0-9a-f]+  p.c:5\n"));
  const std::string listing = jitprobe({"report", "trace.jpt", "--code", "square"}).out;
  EXPECT_THAT(listing, ContainsRegex("1,000 +\\+0x[0-9a-f]+  imul "));
  EXPECT_THAT(listing, HasSubstr("p.c:2\n"));
}

TEST_F(Orc, CountsOnlyRecordsNoEvents) {
  compile(kSquares, "");
  ASSERT_EQ(jitprobe({"orc", "p.bc", "--counts-only"}).status, 0);
  const LoadedTrace trace = load_trace(dir / "trace.jpt");
  EXPECT_TRUE(trace.events.empty());
  EXPECT_EQ(trace.counts.at("square:0"), 1000);
}

TEST_F(Orc, SaysWhyAModuleCannotRun) {
  EXPECT_THAT(refusal({"absent.ll"}), HasSubstr("absent.ll: No such file"));
  EXPECT_THAT(refusal({"."}), HasSubstr("directory"));
  EXPECT_THAT(refusal_of("define i32 @main() {\n  jump\n}"), HasSubstr("line 2, column 3"));
  EXPECT_THAT(refusal_of("define i32 @main() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}"),
              HasSubstr("not valid IR: Only PHI nodes"));
  EXPECT_THAT(refusal_of("BC\xc0\xde damaged"), HasSubstr("not valid IR"));
  EXPECT_THAT(refusal_of(""), HasSubstr("no public function `main`"));
  EXPECT_THAT(refusal_of("target triple = \"wasm32-wasi\"\n" + std::string(kReturnsSeven)),
              HasSubstr("it is for wasm32-wasi"));
  const std::string unresolved = refusal_of(R"(
    declare i32 @"no\1bwhere"()
    declare i32 @unused()
    define i32 @main() { %a = call i32 @"no\1bwhere"() ret i32 %a })");
  EXPECT_THAT(unresolved, HasSubstr("unresolved symbols: no\\x1bwhere."));
  EXPECT_THAT(unresolved, Not(HasSubstr("unused")));

  write_bytes(dir / "p.ll", kReturnsSeven);
  EXPECT_THAT(refusal({"p.ll", "--functions", "main", "--functions", "mian"}),
              HasSubstr("matches 'mian'"));
  EXPECT_EQ(jitprobe({"orc", "p.ll", "-o", "./p.ll"}).status, 2);
}

TEST_F(Orc, RefusesBitcodeOfANewerLlvm) {
  compile(kSquares);
  // The producer's name is in 6-bit characters, at no fixed bit. In them '1' is 53, and '3' is 55.
  std::string bytes = read_bytes(dir / "p.bc");
  const auto character_at = [&](size_t bit) {
    const unsigned low = static_cast<uint8_t>(bytes.at(bit / 8));
    const unsigned high = static_cast<uint8_t>(bytes.at((bit / 8) + 1));
    return ((low | (high << 8)) >> (bit % 8)) & 63;
  };
  size_t bit = 0;
  while (character_at(bit) != 53 || character_at(bit + 6) != 61) ++bit;
  ++bit;
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | (1 << (bit % 8)));
  write_bytes(dir / "p.bc", bytes);
  EXPECT_THAT(refusal({"p.bc"}), ContainsRegex("LLVM 39.*newer.*clang-19"));
}

TEST_F(Orc, SaysWhatToInstallWhereThereIsNoRunner) {
  EXPECT_THAT(shell("ldd $0").out, Not(HasSubstr("LLVM")));
  install_command_alone();
  EXPECT_THAT(shell("bin/jitprobe orc p.ll").err, HasSubstr("llvm-19-dev"));
}

}  // namespace
}  // namespace jitprobe::test
