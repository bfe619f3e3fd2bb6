// The AsmJit adapter, where it is alike on all architectures: operands in, text out.
#include <gmock/gmock.h>

#include <bit>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using testing::EndsWith;

TEST_F(Adapter, ConstantsBecomeText) {
  enum class Colour : uint8_t { blue = 7 };
  expect_print("a b c -1 255 18446744073709551615 2.5 true 7 0x1234 0x0 (null) {}%s\n", "a ",
               std::string("b "), 'c', std::string_view(" "), -1, ' ', uint8_t{255}, ' ',
               UINT64_MAX, ' ', 2.5, ' ', true, ' ', Colour::blue, ' ',
               reinterpret_cast<int*>(0x1234), ' ', nullptr, ' ', static_cast<const char*>(nullptr),
               " {}%s\n");
}

TEST_F(Adapter, TextIsCopied) {
  expect_text(
      [](MacroAssembler& masm) {
        std::string text(40, 'a');
        masm.print(text.c_str());
        text.assign(40, 'b');
      },
      [](uint64_t) { return std::string(40, 'a'); });
}

TEST_F(Adapter, TablesOfRegisters) {
  const int rows = machine().general_count;  // The table has as many vectors.
  for (int id = 0; id < rows; ++id) set_lanes(id, {id + 0.5});
  const auto table = [&](uint64_t pc, const std::string& margin, bool with_vectors) {
    std::string text = margin + "cpu: {\n";
    for (const auto& [named, name] : named_registers()) {
      if (named.size != 8 || named.bank != RegisterBank::general) continue;
      const uint64_t value = state.general[named.id];
      text += margin + printed("%6s: 0x%016lx %ld\n", name.c_str(), value, value);
    }
    text += margin + printed("    pc: 0x%016lx %lu\n", pc, pc);
    text += margin + printed(" flags: 0x%016lx%s\n", state.flags, flag_names(state.flags).c_str());
    for (int id = 0; with_vectors && id < rows; ++id) {
      text += margin + printed("%6s: 0x%016lx %d.5\n", printed("%s%d", kVectorPrefix, id).c_str(),
                               std::bit_cast<uint64_t>(id + 0.5), id);
    }
    return text + margin + "}\n";
  };
  expect_text([](MacroAssembler& masm) { masm.print(AllRegisters(), GeneralRegisters(3)); },
              [&](uint64_t pc) { return table(pc, "", true) + table(pc, "   ", false); });
}

TEST_F(Adapter, WordsOfEachType) {
  reg(kArgument) = before_guard({"\xff\xff\xff\xff\x00\x00\x20\x40", 8});
  expect_print(
      "0x2001fff8:<0xff -1>0x2001fff8:<0xff 255>0x2001fff8:<0xffff -1>"
      "0x2001fff8:<0xffffffff 4294967295>0x2001fff8:<0x40200000ffffffff 4620693221977096191>"
      "0x2001fffc:<0x40200000 2.5>0x2001fff8:<0x40200000ffffffff 8.000007629395>",
      MemWord<int8_t>(kArgument), MemWord<uint8_t>(kArgument), MemWord<int16_t>(kArgument),
      MemWord<uint32_t>(kArgument), MemWord<void*>(kArgument),
      MemWord<float>(isa::ptr(kArgument, 4)), MemWord<double>(kArgument));
}

TEST_F(Adapter, HexDumps) {
  reg(kArgument) = before_guard("0123456789abcdefghijklmnopqrstuv");
  const std::string first = "0x2001ffe0: 30313233 34353637 38396162 63646566\n";
  const std::string second = "0x2001fff0: 6768696a 6b6c6d6e 6f707172 73747576\n";
  expect_print("", Memory(kArgument, 0));
  expect_print(first, Memory(kArgument, 16));
  expect_print(first + "0x2001fff0: 6768696a 6b\n", Memory(kArgument, 21));
  expect_print(first + second + "0x20020000: <1 unreadable>\n", Memory(kArgument, 33));
  expect_print(first + second + "0x20020000: <59968 unreadable>\n", Memory(kArgument, 60'000));
}

TEST_F(Adapter, CStrings) {
  reg(kArgument) = before_guard({"a\"\n\x1b\xff\xc3\xa9\0", 8});
  expect_print(R"(0x2001fff8:<"a\"\n\x1b\xffé">0x2001ffff:<"">0x2001fff8:<"a"...>)",
               CString(kArgument), CString(isa::ptr(kArgument, 7)), CString(kArgument, 1));
  reg(kArgument) = before_guard("abc");
  expect_print(R"(0x2001fffd:<"abc" unreadable>0x2001fffd:<"abc"...>)", CString(kArgument),
               CString(kArgument, 3));
}

TEST_F(Adapter, BadPointersAreUnreadable) {
  for (const uint64_t bad : {0UL, 0x0080'0000'0000'0000UL, 0x8000'0000'0000'0000UL,
                             0xffff'8880'0000'0000UL, ~0UL, data.end()}) {
    reg(kArgument) = bad;
    const std::string at = printed("0x%lx:", bad);
    expect_print(printed("%1$s<unreadable>%1$s <20 unreadable>\n%1$s <999 unreadable>\n"
                         "%1$s<unreadable>",
                         at.c_str()),
                 MemWord<uint16_t>(kArgument), Memory(kArgument, 20), Memory(kArgument, 999),
                 CString(kArgument));
  }
}

TEST_F(Adapter, EachKindOfProbeInALoopBetweenACompareAndItsBranch) {
  const isa::Gp turn = low_half(kScratch);
  const isa::Gp turns = low_half(kArgument);
  for (const Form form : kForms) {
    TestJit jit;
    const asmjit::Label loop = jit.a.newLabel();
    jit.masm.begin("loop", turns);
    jit.a.mov(turn, 0);
    jit.a.bind(loop);
    add(jit.a, turn, 1);
    jit.a.cmp(turn, turns);
    jit.masm.count("turns");
    jit.masm.when(turn > 2).every(3).untimed().snapshot("some", turn, "of", turns);
    jit.masm.when(turn == 4).mark(0xffff'ffff, "four");
    jit.masm.probe([&](Context& c) { c.fpr(kRealArgument) += static_cast<double>(c.gpr(turn)); });
    jump_if(jit.a, isa::CondCode::kSignedLT, loop);
    jit.masm.end();
    return_to_caller(jit.a);
    auto* sum = reinterpret_cast<double (*)(int, double)>(jit.finish(form));

    EXPECT_EQ(stderr_of([&] { EXPECT_EQ(sum(2, 0.5), 3.5); }), "");
    const LoadedTrace trace = record([&] { EXPECT_EQ(sum(7, 0.5), 28.5); });
    std::string events;
    for (const LoadedEvent& event : trace.events) {
      events += event.site->name + "(" + event.text() + ") ";
    }
    EXPECT_EQ(events, printed("loop(%2$s:<0x7 7>) some(%1$s:<0x3 3> of %2$s:<0x7 7>) four() "
                              "some(%1$s:<0x6 6> of %2$s:<0x7 7>) loop() ",
                              name_of(turn).c_str(), name_of(turns).c_str()));
    EXPECT_EQ(trace.counts.at("turns"), 7U);
    EXPECT_EQ(trace.events.at(1).site->condition, name_of(turn) + " > 2");
    EXPECT_EQ(trace.events.at(2).site->mark_id, 0xffff'ffff);
    EXPECT_EQ(trace.events.back().site->kind, ProbeKind::end);
    release(jit.runtime, sum);
  }
}

TEST_F(Adapter, AContextRefusesAnOperandThatHoldsAnotherKindOfRegister) {
  const asmjit::Operand general = kArgument;
  const asmjit::Operand vector = kRealArgument;
  const asmjit::Operand unlisted = isa::Gp(kArgument, asmjit::Operand::kVirtIdMin);
  set_lanes(0, {2.5});
  int calls = 0;
  const auto check = [&](Context& c) {
    ++calls;
    EXPECT_EQ(c.gpr(general), reg(kArgument));
    EXPECT_EQ(c.fpr(vector), 2.5);
    EXPECT_THAT(refusal_of([&] { c.gpr(vector); }), EndsWith("0: gpr takes a general register"));
    EXPECT_EQ(refusal_of([&] { c.fpr(general); }),
              "can't capture " + name_of(kArgument) + ": only a vector register has lanes");
    EXPECT_THAT(refusal_of([&] { c.gpr(unlisted); }), EndsWith("list it: probe({reg}, callback)"));
  };
  expect_text([&](MacroAssembler& masm) { masm.probe(check); }, [](uint64_t) { return ""; });
  EXPECT_GT(calls, 0);
}

}  // namespace
}  // namespace jitprobe::test
