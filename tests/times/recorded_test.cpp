// What real probes say of their slices and their cost.
#include <gmock/gmock.h>
#include <jitprobe/asmjit.h>

#include <map>
#include <thread>

#include "tests/emitters/recorded.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::x86;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Recorded : public testing::Test {
 protected:
  using Function = void (*)(uint64_t);

  Recorded() { start(); }
  ~Recorded() override {
    for (const Function function : functions) release(runtime, function);
  }

  void start() {
    code.reset();
    code.init(runtime.environment());
    code.attach(&a);
  }

  Function finish() {
    a.ret();
    functions.push_back(masm.finalize<Function>(runtime, "f"));
    start();
    return functions.back();
  }

  /// The name of each, and the number of the event that ended it.
  static std::vector<std::string> ends(const LoadedTrace& trace) {
    std::vector<std::string> all;
    all.reserve(trace.slices.size());
    for (const LoadedSlice& slice : trace.slices) {
      all.push_back(slice.name + " " + std::to_string(slice.events_before_end));
    }
    return all;
  }

  asmjit::JitRuntime runtime;
  asmjit::CodeHolder code;
  Assembler a;
  MacroAssembler masm{a};
  std::vector<Function> functions;
};

TEST_F(Recorded, AnEndClosesItsNameOrTheInnermost) {
  masm.begin("a", rdi);
  masm.begin("b");
  masm.end("a");
  masm.end("b");
  masm.begin("one of two");
  masm.end();
  const Function fibers = finish();
  masm.begin("elsewhere");
  const Function begins = finish();
  MacroAssembler(a).end();
  const Function closes = finish();
  EXPECT_THAT(ends(record([&] {
                for (const Function each : {fibers, begins, closes}) each(0);
              })),
              ElementsAre("a 2", "b 3", "one of two 5", "elsewhere 7"));
}

TEST_F(Recorded, ThePlainEndOfASampledBeginLeavesTheOuterSliceOpen) {
  const asmjit::Label loop = a.newLabel();
  masm.begin("outer");
  a.bind(loop);
  masm.every(7).begin("inner");
  masm.end();
  a.dec(rdi);
  a.jnz(loop);
  masm.end();
  const Function run = finish();
  const LoadedTrace trace = record([&] { run(8); });
  EXPECT_THAT(ends(trace), ElementsAre("inner 2", "inner 10", "outer 11"));
  EXPECT_EQ(trace.slice_counts.never_begun, 0);
}

TEST_F(Recorded, KeyedSlicesEndInAnyOrderAndThread) {
  masm.keyed(rdi).begin("fiber");
  const Function begin = finish();
  masm.keyed(MemWord<uint32_t>(rdi)).end("fiber");
  const Function end = finish();
  const LoadedTrace trace = record([&] {
    for (const uint64_t key : {1, 2}) begin(key);
    std::jthread([&] {
      for (const uint32_t key : {1, 2}) end(reinterpret_cast<uintptr_t>(&key));
    });
  });
  ASSERT_THAT(ends(trace), ElementsAre("fiber 2", "fiber 3"));
  EXPECT_EQ(trace.slices[0].whole.raw, trace.events[2].time - trace.events[0].time);
  EXPECT_THAT([&] { masm.keyed(xmm0).begin("x"); }, ThrowsMessage<Exception>(HasSubstr("a key")));
}

TEST_F(Recorded, EachShapeHasItsCost) {
  masm.snapshot("small");
  masm.snapshot("large", Memory(rdi, 20'000));
  masm.count("count");
  const Function run = finish();
  const LoadedTrace trace = record([&] { run(0); });
  std::map<std::string, ProbeCost> costs;
  for (const auto& site : trace.sites) costs[site->name] = site->cost;
  EXPECT_GT(costs["small"].event, 0);
  EXPECT_GT(costs["large"].event, costs["small"].event);
  EXPECT_GT(costs["large"].unreadable, 0);
  EXPECT_GT(costs["count"].untraced, 0);
  EXPECT_EQ(trace.events.size(), 2) << "the trials are in the trace";
  EXPECT_EQ(trace.counts.at("count"), 1);
}

TEST_F(Recorded, TheTimeOfCallbacksAndFormattersIsOurs) {
  constexpr std::chrono::nanoseconds kSleep = std::chrono::milliseconds(5);
  masm.begin("slice");
  masm.probe([&](Context&) { std::this_thread::sleep_for(kSleep); });
  masm.snapshot("formatted", Formatted(rdi, [&](uint64_t) {
                  std::this_thread::sleep_for(kSleep);
                  return std::string();
                }));
  masm.end();
  const Function run = finish();
  const LoadedTrace trace = record([&] { run(0); });
  EXPECT_GE(trace.slices.at(0).whole.own, 2 * kSleep.count() * 99 / 100);
  EXPECT_EQ(trace.events.size(), 3);
}

TEST_F(Recorded, MemoryShowsTheNameThatItWasGiven) {
  Item word = MemWord<uint8_t>(rdi);
  Item text = CString(rdi);
  word.text = "first";
  text.text = "all";
  masm.snapshot("s", word, text, MemWord<uint8_t>(rdi));
  const Function run = finish();
  EXPECT_THAT(record([&] { run(reinterpret_cast<uintptr_t>("hi")); }).events.at(0).text(),
              testing::MatchesRegex(R"(first@0x\w+:<0x68 104> all@0x\w+:<"hi"> 0x\w+:<0x68 104>)"));
}

}  // namespace
}  // namespace jitprobe::test
