#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cfenv>
#include <random>
#include <thread>

#include "tests/emitters/recorded.h"
#include "tests/orc/test_jit.h"

namespace jitprobe::test {

// Or else the tests' names would hold its padding bytes.
void PrintTo(const JitSetup& setup, std::ostream* out) { *out << setup.threads << " threads"; }

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;
using testing::ThrowsMessage;

const orc::Options kAll = {.functions = {"*"}};

/// In the order of ending: a dot for each level, the name, ! if it was unwound, ? if it is open.
/// Snapshots stand between them.
std::string slices_of(const LoadedTrace& loaded) {
  std::string text;
  auto slice = loaded.slices.begin();
  for (size_t i = 0; i <= loaded.events.size(); ++i) {
    for (; slice != loaded.slices.end() && slice->events_before_end == i; ++slice) {
      text += std::string(slice->depth, '.') + slice->name;
      text += std::array{"? ", " ", "! ", "? "}[static_cast<size_t>(slice->ending)];
    }
    if (i < loaded.events.size() && loaded.events[i].site->kind == ProbeKind::snapshot) {
      text += "(" + loaded.events[i].site->name + ") ";
    }
  }
  EXPECT_EQ(loaded.slice_counts.never_begun, 0U);
  return text;
}

const LoadedCode& code_named(const LoadedTrace& trace, const std::string& name) {
  for (const LoadedCode& code : trace.code) {
    if (code.name == name) return code;
  }
  throw Exception("no code is named " + name);
}

const std::string kFactorial = R"(
  define i64 @f(i64 %n) {
  entry:
    %small = icmp ult i64 %n, 2
    br i1 %small, label %one, label %more
  one:
    ret i64 1
  more:
    %less = sub i64 %n, 1
    %rest = call i64 @f(i64 %less)
    %product = mul i64 %rest, %n
    ret i64 %product
  })";

class EachJit : public testing::TestWithParam<JitSetup> {};

std::string name_of_jit(const testing::TestParamInfo<JitSetup>& each) {
  if (each.param.lazy) return "Lazy";
  return each.param.fast_codegen ? "FastCodegen" : "Plain";
}

INSTANTIATE_TEST_SUITE_P(Orc, EachJit,
                         testing::Values(JitSetup{}, JitSetup{.fast_codegen = true},
                                         JitSetup{.lazy = true}),
                         name_of_jit);

TEST_P(EachJit, RecursionNestsAndBlocksAreCounted) {
  const LoadedTrace trace = record([] {
    TestJit jit({.functions = {"f"}, .blocks = {"f"}}, GetParam());
    jit.add(kFactorial);
    EXPECT_EQ(jit.find<int64_t(int64_t)>("f")(3), 6);
  });
  EXPECT_EQ(slices_of(trace), "..f .f f ");
  ASSERT_EQ(trace.events.size(), 6U);
  EXPECT_EQ(trace.events[0].value("n"), 3U);
  EXPECT_EQ(trace.events[3].value("result"), 1U);
  EXPECT_EQ(trace.events[5].value("result"), 6U);
  EXPECT_THAT(trace.counts, ElementsAre(Pair("f:entry", 3), Pair("f:more", 2), Pair("f:one", 1)));
  EXPECT_EQ(code_named(trace, "f").sites.size(), 6U);
}

TEST_P(EachJit, CountsOnlyHasNoEventsAndIsExactOverThreads) {
  const LoadedTrace trace = record([] {
    TestJit jit({.functions = {"f"}, .counts_only = true}, GetParam());
    jit.add(kFactorial);
    auto* const f = jit.find<int64_t(int64_t)>("f");
    EXPECT_EQ(f(3), 6);
    disable_probes("f:more");
    f(2);
    enable_probes("f:more");
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 100'000; ++i) f(2);
      });
    }
  });
  EXPECT_TRUE(trace.events.empty());
  EXPECT_THAT(trace.counts, ElementsAre(Pair("f:entry", 600'005), Pair("f:more", 300'002),
                                        Pair("f:one", 300'002)));
}

TEST_P(EachJit, ArgumentsOfEveryScalarTypeAreCaptured) {
  const LoadedTrace trace = record([] {
    TestJit jit(kAll, GetParam());
    jit.add(R"(define float @f(i1 %a, i8 %b, i16 %c, i32 %d, ptr %frame, float %x, double %y,
                               i64 %e, i32 %stack, x86_fp80 %other) { ret float %x })");
    using Signature = float(bool, int8_t, int16_t, int32_t, uintptr_t, float, double, int64_t,
                            int32_t, long double);
    EXPECT_EQ(jit.find<Signature>("f")(true, 2, 3, 4, 5, 1.5F, 2.0, 6, 7, 0), 1.5F);
  });
  ASSERT_EQ(trace.events.size(), 2U);
  uint64_t expected = 0;
  for (const char* name : {"a", "b", "c", "d", "%frame", "e", "stack"}) {
    EXPECT_EQ(trace.events[0].value(name), ++expected) << name;
  }
  EXPECT_THAT(trace.events[0].text(), testing::HasSubstr(" x:<1.5> "));
  EXPECT_EQ(std::bit_cast<double>(trace.events[0].value("y")), 2.0);
  EXPECT_THAT(trace.events[1].text(), testing::StartsWith("result:<1.5> "));
}

TEST_P(EachJit, CapturingAFloatRaisesNoFloatingPointException) {
  const LoadedTrace trace = record([] {
    TestJit jit(kAll, GetParam());
    // The call spills some, and the last two are past those that stay in place.
    jit.add(R"(declare i32 @getpid()
               define float @f(float %a, float %b, float %c, float %d, float %e, float %f, float %g,
                               float %h, float %i, float %j, float %k, float %l) {
                 call i32 @getpid()
                 ret float %a
               })",
            [](const orc::Probes& probes, const Values& value) {
              probes.snapshot("late", value("b"), value("l"));
            });
    auto* function = jit.find<float(float, float, float, float, float, float, float, float, float,
                                    float, float, float)>("f");
    std::feclearexcept(FE_ALL_EXCEPT);
    function(std::numeric_limits<float>::signaling_NaN(), 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  });
  ASSERT_EQ(trace.events.size(), 3U);
  EXPECT_THAT(trace.events[0].text(), testing::HasSubstr("h:<8> i:<9> j:<10> k:<11> l:<12> "));
  EXPECT_EQ(trace.events[1].text(), "b:<2> l:<12>");
}

TEST_P(EachJit, ProbesInIrCaptureValuesMemoryAndRegisters) {
  const LoadedTrace trace = record([] {
    TestJit jit({}, GetParam());
    jit.add(R"(define ptr @f(ptr %text, ptr %bad) {
                 %slot = alloca <8 x i32>
                 store <8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>, ptr %slot
                 %v = load volatile <8 x i32>, ptr %slot
                 ret ptr %slot
               })",
            [](const orc::Probes& probes, const Values& value) {
              probes.print("v is ", value("v"));
              probes.snapshot("memory", orc::c_string(value("text")),
                              orc::word<int32_t>(value("bad")),
                              orc::named("first", orc::word<int32_t>(value("slot"))));
              probes.mark(7, "seven", value("slot"));
              probes.print(AllRegisters());
            });
    const uint64_t slot = jit.find<uint64_t(const char*, void*)>("f")("hello", nullptr);
    EXPECT_NE(slot, 0U);
  });
  ASSERT_EQ(trace.events.size(), 4U);
  EXPECT_THAT(trace.events[0].text(), HasSubstr("v[0..3]:<1 2 3 4>"));
  EXPECT_THAT(trace.events[0].text(), HasSubstr("v[4..7]:<5 6 7 8>"));
  EXPECT_THAT(trace.events[1].text(), HasSubstr("\"hello\""));
  EXPECT_THAT(trace.events[1].text(), HasSubstr("unreadable"));
  EXPECT_EQ(trace.events[1].value("first"), 1U);
  EXPECT_EQ(trace.events[2].site->mark_id, 7U);
  EXPECT_THAT(trace.events[1].text(),
              HasSubstr(fmt::format("{:x}", trace.events[2].value("slot"))));
  EXPECT_THAT(trace.events[3].text(), StartsWith("cpu: {"));
}

// More values are live than there are registers, so they are found in every kind of place.
TEST_P(EachJit, RandomValuesAreCapturedAndSurvive) {
  constexpr size_t kValues = 60;
  const std::array<std::pair<const char*, int>, 5> types = {
      {{"i8", 8}, {"i16", 16}, {"i32", 32}, {"i64", 64}, {"double", 64}}};
  std::mt19937_64 random(7);
  for (int round = 0; round < 5; ++round) {
    std::array<uint64_t, kValues> input{};
    std::array<uint64_t, kValues> output{};
    std::string loads;
    std::string stores;
    for (size_t i = 0; i < kValues; ++i) {
      const auto [type, bits] = types[random() % types.size()];
      input[i] = random() >> (64 - bits);
      loads += fmt::format(
          "%p{0} = getelementptr i64, ptr %in, i64 {0}\n%v{0} = load volatile {1}, ptr %p{0}\n", i,
          type);
      stores += fmt::format(
          "%q{0} = getelementptr i64, ptr %out, i64 {0}\nstore {1} %v{0}, ptr %q{0}\n", i, type);
    }
    const LoadedTrace trace = record([&] {
      TestJit jit({}, GetParam());
      jit.add(fmt::format("define void @f(ptr %in, ptr %out) {{\nbr label %load\n"
                          "store:\n{}ret void\nload:\n{}br label %store\n}}",
                          stores, loads),
              [](const orc::Probes& probes, const Values& value) {
                std::vector<orc::Operand> all = {orc::word<uint64_t>(value("in"))};
                for (size_t i = 0; i < kValues; ++i) all.emplace_back(value(fmt::format("v{}", i)));
                probes.insert(ProbeKind::snapshot, "all", 0, all);
              });
      jit.find<void(void*, void*)>("f")(input.data(), output.data());
    });
    EXPECT_EQ(output, input);
    ASSERT_EQ(trace.events.size(), 1U);
    EXPECT_EQ(trace.events[0].value("[in]"), input[0]);
    for (size_t i = 0; i < kValues; ++i) {
      EXPECT_EQ(trace.events[0].value(fmt::format("v{}", i)), input[i]) << i;
    }
  }
}

TEST_P(EachJit, AnExceptionClosesSlicesWhereItIsCaught) {
  const LoadedTrace trace = record([] {
    TestJit jit({.functions = {"inner", "outer"}}, GetParam());
    jit.add(R"(
      declare i32 @__gxx_personality_v0(...)
      declare ptr @__cxa_begin_catch(ptr)
      declare void @__cxa_end_catch()
      define internal void @inner(ptr %thrower) { call void %thrower() ret void }
      define private void @outer(ptr %thrower) { call void @inner(ptr %thrower) ret void }
      define void @f(ptr %thrower) personality ptr @__gxx_personality_v0 {
        invoke void @outer(ptr %thrower) to label %done unwind label %pad
      pad:
        %caught = landingpad { ptr, i32 } catch ptr null
        %object = extractvalue { ptr, i32 } %caught, 0
        call ptr @__cxa_begin_catch(ptr %object)
        call void @__cxa_end_catch()
        br label %done
      done:
        ret void
      })",
            [](const orc::Probes& probes, const Values&) { probes.snapshot("after"); });
    jit.find<void(void (*)())>("f")([] { throw Exception("thrown"); });
  });
  EXPECT_THAT(slices_of(trace), testing::MatchesRegex(R"(\.inner! .*outer.*! \(after\) )"));
}

TEST_P(EachJit, ALongjmpClosesSlicesWhereItLands) {
  const LoadedTrace trace = record([] {
    TestJit jit(kAll, GetParam());
    jit.add(R"(
      declare i32 @_setjmp(ptr) returns_twice
      declare void @longjmp(ptr, i32) noreturn
      define void @jump(ptr %to) { call void @longjmp(ptr %to, i32 1) unreachable }
      define void @f() {
        %buffer = alloca [64 x i64]
        %again = call i32 @_setjmp(ptr %buffer)
        %first = icmp eq i32 %again, 0
        br i1 %first, label %go, label %done
      go:
        call void @jump(ptr %buffer)
        br label %done
      done:
        ret void
      })",
            [](const orc::Probes& probes, const Values&) { probes.snapshot("after"); });
    jit.find<void()>("f")();
  });
  EXPECT_EQ(slices_of(trace), ".jump! (after) f ");
}

TEST(Orc, TailCallsStayTailCalls) {
  const LoadedTrace trace = record([] {
    TestJit jit({.functions = {"*"}, .blocks = {"*"}});
    jit.add(R"(
      declare ptr @llvm.addressofreturnaddress.p0()
      define ptr @must(i64 %n) { %r = musttail call ptr @f(i64 %n) ret ptr %r }
      define ptr @f(i64 %n) {
        %zero = icmp eq i64 %n, 0
        br i1 %zero, label %last, label %more
      last:
        %here = call ptr @llvm.addressofreturnaddress.p0()
        br label %done
      more:
        %less = sub i64 %n, 1
        %there = tail call ptr @must(i64 %less)
        br label %done
      done:
        %stack = phi ptr [%here, %last], [%there, %more]
        ret ptr %stack
      })");
    auto* stack_at_end = jit.find<void*(int64_t)>("f");
    const void* shallow = stack_at_end(0);
    EXPECT_EQ(stack_at_end(2), shallow);
  });
  EXPECT_EQ(slices_of(trace), "f f must f must f ");
}

TEST(Orc, InstrumentsWhatTheOptimizerLeft) {
  const LoadedTrace trace = record([] {
    TestJit jit(kAll, {.optimize = true});
    jit.add(R"(define internal i64 @f(i64 %n) {
                 %slot = alloca i64
                 store i64 %n, ptr %slot
                 ret i64 %n
               }
               define i64 @caller() { %r = call i64 @f(i64 41) ret i64 %r })",
            [](const orc::Probes& probes, const Values& value) {
              probes.snapshot("inlined", value("n"), orc::word<int64_t>(value("slot")));
            });
    EXPECT_EQ(jit.find<int64_t()>("caller")(), 41);
  });
  ASSERT_EQ(slices_of(trace), "(inlined) caller ");
  EXPECT_EQ(trace.events[1].value("n"), 41U);
  EXPECT_EQ(trace.events[1].value("[slot]"), 41U);
}

TEST(Orc, CodeIsNamedAndLivesAsLongAsItsTracker) {
  const LoadedTrace trace = record([] {
    TestJit jit({.functions = {"db::scan"}});
    const size_t first = jit.add("define void @_ZN2db4scanEi(i32 %n) { ret void }");
    const size_t second = jit.add("define void @other() { ret void }");
    jit.find<void(int)>("_ZN2db4scanEi")(1);
    jit.find<void()>("other")();
    jit.transfer(first, second);
    EXPECT_EQ(enable_probes("db::scan(int)"), 2U);
    jit.remove(second);
    EXPECT_EQ(enable_probes("db::scan(int)"), 0U);
  });
  EXPECT_EQ(slices_of(trace), "db::scan(int) ");
  EXPECT_TRUE(code_named(trace, "db::scan(int)").release_time);
  EXPECT_THAT(code_named(trace, "other").bytes, testing::SizeIs(testing::Gt(0)));
}

TEST(Orc, SitesSwitchWhileAThreadRunsThem) {
  TestJit jit(kAll);
  jit.add(kFactorial);
  auto* factorial = jit.find<int64_t(int64_t)>("f");
  {
    const std::jthread runner([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) ASSERT_EQ(factorial(5), 120);
    });
    for (int i = 0; i < 200; ++i) ASSERT_EQ(disable_probes("f") + enable_probes("f"), 6U);
  }
  const LoadedTrace trace = record([&] {
    disable_probes("f");
    factorial(5);
    enable_probes("f");
    factorial(1);
  });
  EXPECT_EQ(slices_of(trace), "f ");
}

// Each module has a copy of a weak function, of which one is used. Nothing runs until all is
// linked: LLVM 19 may return a function while another thread still links its callee.
TEST(Orc, CompilesOnSeveralThreads) {
  constexpr int kModules = 8;
  const LoadedTrace trace = record([] {
    TestJit jit({.blocks = {"*"}}, {.threads = 4});
    for (int i = 0; i < kModules; ++i) {
      jit.add(
          fmt::format("define linkonce_odr void @shared() {{ ret void }}\n"
                      "define void @f{}() {{ call void @shared() ret void }}",
                      i));
    }
    const auto find = [&](int i) { return jit.find<void()>(fmt::format("f{}", i)); };
    std::array<std::jthread, kModules> threads;
    for (int i = 0; i < kModules; ++i) threads[i] = std::jthread(find, i);
    for (std::jthread& thread : threads) thread.join();
    for (int i = 0; i < kModules; ++i) find(i)();
  });
  EXPECT_EQ(trace.counts.size(), kModules + 1U);
  EXPECT_EQ(trace.counts.at("shared:0"), kModules);
}

TEST(Orc, SourceLinesComeWithTheCode) {
  const LoadedTrace trace = record([] {
    TestJit jit(kAll);
    jit.add(R"(
      define void @f(ptr %p) !dbg !2 {
        store volatile i8 1, ptr %p, !dbg !DILocation(line: 4, scope: !2)
        ret void, !dbg !DILocation(line: 9, scope: !2)
      }
      !llvm.dbg.cu = !{!0}
      !llvm.module.flags = !{!3}
      !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
      !1 = !DIFile(filename: "f.c", directory: "/src")
      !2 = distinct !DISubprogram(name: "f", file: !1, line: 3, scopeLine: 3, unit: !0,
                                  type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
      !3 = !{i32 2, !"Debug Info Version", i32 3})");
    jit.find<void(char*)>("f");
  });
  std::vector<uint32_t> lines;
  for (const SourceLine& each : code_named(trace, "f").lines) {
    EXPECT_EQ(each.file, "/src/f.c");
    lines.push_back(each.line);
  }
  EXPECT_THAT(lines, ElementsAre(3, 4, 9, 9));  // The epilogue has a row of its own.
}

TEST(Orc, SaysWhatIsWrong) {
  const auto says = [](const char* text) { return ThrowsMessage<Exception>(HasSubstr(text)); };
  EXPECT_THAT([] { TestJit({}, {.old_linker = true}); }, says("return an llvm::orc::ObjectLink"));
  EXPECT_THAT([] { TestJit().attach_again(); }, says("twice"));
  const auto compile = [](const char* ir, const AddProbes& probes, JitSetup setup = {}) {
    return [=] {
      TestJit jit(kAll, setup);
      jit.add(ir, probes);
      jit.find<void()>("f");
    };
  };
  const AddProbes value = [](const auto& probes, const auto& find) { probes.print(find("x")); };
  const AddProbes word = [](const auto& probes, const auto& find) {
    probes.print(orc::word<int>(find("x")));
  };
  EXPECT_THAT(compile("define void @f({i8, i8} %x) { ret void }", value),
              says("can't capture x of type { i8, i8 }"));
  EXPECT_THAT(compile("define void @f(i128 %x) { ret void }", value), says("of type i128"));
  EXPECT_THAT(compile("define void @f(i8 %x) { ret void }", word), says("at a pointer"));
  EXPECT_THAT(compile("define void @f() { ret void }", value), says("is null"));
  EXPECT_THAT(compile("define ghccc void @f(i64 %x) { ret void }", value), says("frame pointer"));
  EXPECT_THAT(compile("define void @f(i8 %x) { ret void }", value, {.attached = false}),
              says("orc::attach"));
  EXPECT_THAT(compile(R"(declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
      define void @f() {
        call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 8, ptr null, i32 0)
        ret void
      })",
                      {}),
              says("patchpoints of its own"));
  EXPECT_THAT(compile("define void @f() { %x = add i8 %x, 1 ret void }", {}),
              says("not valid IR: Only PHI nodes"));
}

}  // namespace
}  // namespace jitprobe::test
