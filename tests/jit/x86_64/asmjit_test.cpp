// The AsmJit adapter on x86-64: operands in, text out.
#include <gtest/gtest.h>
#include <jitprobe/asmjit.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::x86;
using Jit = TestJit<Assembler>;
using Adapter = AdapterTest<Assembler>;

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

TEST_F(Adapter, GeneralRegistersOfEachWidth) {
  reg(rax) = 42;
  reg(rcx) = 0;
  reg(rbx) = reg(rdx) = reg(rsi) = reg(r9) = 0xffff'fffe'8000'ff80;
  expect_print("rax:<0x2a 42>rcx:<0x0 0>", rax, rcx);
  expect_print(
      "rdx:<0xfffffffe8000ff80 -6442385536>edx:<0x8000ff80 -2147418240>dx:<0xff80 -128>"
      "dl:<0x80 -128>dh:<0xff -1>",
      rdx, edx, dx, dl, dh);
  expect_print("ah:<0x0 0>bh:<0xff -1>sil:<0x80 -128>r9b:<0x80 -128>r9w:<0xff80 -128>", ah, bh, sil,
               r9b, r9w);
}

TEST_F(Adapter, RspAndPcAreThoseOfTheProgram) {
  expect_text([](MacroAssembler& masm) { masm.print(rsp, PCRegister(), rip); },
              [&](uint64_t pc) {
                return printed("rsp:<0x%lx %lu>pc:<0x%lx %lu>pc:<0x%lx %lu>", reg(rsp), reg(rsp),
                               pc, pc, pc, pc);
              });
}

TEST_F(Adapter, FlagsByName) {
  state.flags = 0xed7;
  expect_print("flags:<0xed7 CF PF AF ZF SF DF OF>", FlagsRegister());
  state.flags = 0x202;
  expect_print("flags:<0x202>", FlagsRegister());
}

TEST_F(Adapter, XmmRegisters) {
  set_lanes(0, {2.0, -0.5});
  set_lanes(15, {1.0 / 3});
  set_lanes(7, {1.5F, 0.1F, -3.0F, 1e30F});
  expect_print("xmm0:<0x4000000000000000 2>xmm15:<0x3fd5555555555555 0.3333333333333>", xmm0,
               xmm15);
  expect_print("xmm0:<2 -0.5>xmm7:<1.5 0.1 -3 1e+30>xmm0:<0 0 0 16384 0 0 0 -16416>",
               Lanes<double>(xmm0), Lanes<float>(xmm7), Lanes<int16_t>(xmm0));
}

TEST_F(Adapter, YmmRegisters) {
  if (machine().vector_size < 32) GTEST_SKIP() << "no AVX";
  set_lanes<int64_t>(9, {1, 2, 3, -4});
  expect_print(
      "ymm9:<1 2 3 -4>ymm9:<0xfffffffffffffffc_0000000000000003_0000000000000002_0000000000000001>",
      Lanes<int64_t>(ymm9), ymm9);
}

TEST_F(Adapter, ZmmAndMaskRegisters) {
  if (machine().vector_size < 64) GTEST_SKIP() << "no AVX-512";
  set_lanes<int64_t>(1, {1, 2, 3, 4, 5, 6, 7, 8});
  set_lanes(31, {2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0});
  state.masks[5] = 0x1'0000'0001;
  expect_print(
      "zmm1:<1 2 3 4 5 6 7 8>zmm31:<2 3 4 5 6 7 8 9>ymm31:<2 3 4 5>xmm31:<2 3>"
      "xmm31:<0x4000000000000000 2>k5:<0x100000001 4294967297>",
      Lanes<int64_t>(zmm1), Lanes<double>(zmm31), Lanes<double>(ymm31), Lanes<double>(xmm31), xmm31,
      k5);
}

TEST_F(Adapter, TablesOfRegisters) {
  state.flags = 0x243;
  for (int id = 0; id < 16; ++id) set_lanes(id, {id + 0.5});
  const auto table = [&](uint64_t pc, const std::string& margin, bool with_xmm) {
    std::string text = margin + "cpu: {\n";
    for (const auto& [named, name] : named_registers()) {
      if (named.size != 8 || named.bank != RegisterBank::general) continue;
      const uint64_t value = state.general[named.id];
      text += margin + printed("%6s: 0x%016lx %ld\n", name.c_str(), value, value);
    }
    text += margin + printed("    pc: 0x%016lx %lu\n", pc, pc);
    text += margin + " flags: 0x0000000000000243 CF ZF\n";
    for (int id = 0; with_xmm && id < 16; ++id) {
      text += margin + printed("%6s: 0x%016lx %d.5\n", printed("xmm%d", id).c_str(),
                               std::bit_cast<uint64_t>(id + 0.5), id);
    }
    return text + margin + "}\n";
  };
  expect_text([](MacroAssembler& masm) { masm.print(AllRegisters(), GeneralRegisters(3)); },
              [&](uint64_t pc) { return table(pc, "", true) + table(pc, "   ", false); });
}

TEST_F(Adapter, WordsOfEachType) {
  reg(rdi) = before_guard({"\xff\xff\xff\xff\x00\x00\x20\x40", 8});
  expect_print(
      "0x2001fff8:<0xff -1>0x2001fff8:<0xff 255>0x2001fff8:<0xffff -1>"
      "0x2001fff8:<0xffffffff 4294967295>0x2001fff8:<0x40200000ffffffff 4620693221977096191>"
      "0x2001fffc:<0x40200000 2.5>0x2001fff8:<0x40200000ffffffff 8.000007629395>",
      MemWord<int8_t>(rdi), MemWord<uint8_t>(rdi), MemWord<int16_t>(rdi), MemWord<uint32_t>(rdi),
      MemWord<void*>(rdi), MemWord<float>(ptr(rdi, 4)), MemWord<double>(rdi));
}

TEST_F(Adapter, EachFormOfAddress) {
  const uint64_t at = before_guard({"\x2a\0\0\0", 4});
  reg(rax) = at;
  reg(rdx) = at + 24;
  reg(rcx) = -2;
  reg(r13) = 0xdead'0000'0000 + at + 8;
  for (const Mem& form : {ptr(rax), ptr(rdx, -24), ptr(rdx, rcx, 3, -8), ptr(rcx, rax, 0, 2),
                          ptr(r13d, -8), ptr(r13d, ecx, 2), ptr(at), ptr(at + 8, rcx, 2)}) {
    expect_print("0x2001fffc:<0x0000002a 42>", MemWord<int>(form));
  }
  const int far_away = 7;
  const std::string text = printed("%p:<0x00000007 7>", static_cast<const void*>(&far_away));
  expect_print(text + text, MemWord<int>(&far_away),
               MemWord<int>(ptr(reinterpret_cast<uintptr_t>(&far_away))));
  state.stack[0] = 9;
  expect_print(printed("0x%lx:<0x09 9>", reg(rsp) - 128), MemWord<char>(ptr(rsp, -128)));
}

TEST_F(Adapter, HexDumps) {
  reg(rsi) = before_guard("0123456789abcdefghijklmnopqrstuv");
  const std::string first = "0x2001ffe0: 30313233 34353637 38396162 63646566\n";
  const std::string second = "0x2001fff0: 6768696a 6b6c6d6e 6f707172 73747576\n";
  expect_print("", Memory(rsi, 0));
  expect_print(first, Memory(rsi, 16));
  expect_print(first + "0x2001fff0: 6768696a 6b\n", Memory(rsi, 21));
  expect_print(first + second + "0x20020000: <1 unreadable>\n", Memory(rsi, 33));
  expect_print(first + second + "0x20020000: <59968 unreadable>\n", Memory(rsi, 60'000));
}

TEST_F(Adapter, CStrings) {
  reg(rdi) = before_guard({"a\"\n\x1b\xff\xc3\xa9\0", 8});
  expect_print(R"(0x2001fff8:<"a\"\n\x1b\xffé">0x2001ffff:<"">0x2001fff8:<"a"...>)", CString(rdi),
               CString(ptr(rdi, 7)), CString(rdi, 1));
  reg(rdi) = before_guard("abc");
  expect_print(R"(0x2001fffd:<"abc" unreadable>0x2001fffd:<"abc"...>)", CString(rdi),
               CString(rdi, 3));
}

TEST_F(Adapter, BadPointersAreUnreadable) {
  const int file = memfd_create("cut off", 0);
  void* past_the_file = mmap(nullptr, 4096, PROT_READ, MAP_SHARED, file, 0);
  ASSERT_NE(past_the_file, MAP_FAILED);
  for (const uint64_t bad : {0UL, 0x8000'0000'0000'0000UL, 0xffff'8880'0000'0000UL, ~0UL,
                             data.end(), reinterpret_cast<uintptr_t>(past_the_file)}) {
    reg(rbp) = bad;
    const std::string at = printed("0x%lx:", bad);
    expect_print(printed("%1$s<unreadable>%1$s <20 unreadable>\n%1$s <999 unreadable>\n"
                         "%1$s<unreadable>",
                         at.c_str()),
                 MemWord<uint16_t>(rbp), Memory(rbp, 20), Memory(rbp, 999), CString(rbp));
  }
  munmap(past_the_file, 4096);
  close(file);
}

TEST_F(Adapter, ARangeStopsWhereItsFileWasCutOff) {
  const int file = memfd_create("cut off", 0);
  ASSERT_EQ(pwrite(file, "end", 3, 4093), 3);
  ASSERT_NE(mmap(data.bytes().data(), 8192, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0),
            MAP_FAILED);
  close(file);
  reg(rax) = data.start() + 4093;
  expect_print(
      "0x20010ffd:<unreadable>0x20010ffd: 656e64\n0x20011000: <5 unreadable>\n"
      "0x20010ffd: 656e64\n0x20011000: <997 unreadable>\n",
      MemWord<int>(rax), Memory(rax, 8), Memory(rax, 1000));
}

TEST_F(Adapter, Formatters) {
  const auto small_integer = [](uint64_t bits) { return "smi " + std::to_string(bits >> 1); };
  reg(rax) = 84;
  reg(rcx) = 1;
  reg(rdi) = before_guard("\x06");
  expect_print("rax:<smi 42>[rdi]:<smi 3>[rdi+rcx*2-1]:<unreadable>rcx:<0x1 1>",
               Formatted(rax, small_integer), Formatted(MemWord<char>(rdi), small_integer),
               Formatted(MemWord<char>(ptr(rdi, rcx, 1, -1)), small_integer), rcx);
  expect_print("al:<\\x1b[2J>", Formatted(al, [](uint64_t) { return "\x1b[2J"; }));
  expect_print("rax:<the formatter threw: bad tag>rax:<the formatter threw>",
               Formatted(rax, [](uint64_t) -> std::string { throw std::runtime_error("bad tag"); }),
               Formatted(rax, [](uint64_t) -> std::string { throw 1; }));
  expect_print("rax:<" + std::string(64'981, 'x') + "...>",
               Formatted(rax, [](uint64_t) { return std::string(100'000, 'x'); }));
}

TEST_F(Adapter, RefusalsNameTheOperand) {
  const std::string banks = ": only general, vector and mask registers can be";
  const std::string parts = ": an address is made of general registers of 32 or 64 bits";
  EXPECT_EQ(refusal_to_print(st0), "can't capture st0" + banks);
  EXPECT_EQ(refusal_to_print(mm1), "can't capture mm1" + banks);
  EXPECT_EQ(refusal_to_print(fs), "can't capture fs" + banks);
  EXPECT_EQ(refusal_to_print(cr0), "can't capture cr0" + banks);
  EXPECT_EQ(refusal_to_print(asmjit::Imm(5)), "can't capture 5: it is not a register");
  EXPECT_EQ(refusal_to_print(Lanes<int>(rax)),
            "can't capture lanes of rax: it is not a vector register");
  EXPECT_EQ(refusal_to_print(MemWord<int>(ax)), "can't capture [ax]" + parts);
  EXPECT_EQ(refusal([](MacroAssembler& m) { m.print(MemWord<int>(ptr(rip, 8))); }),
            "can't capture [rip+8]" + parts);
  EXPECT_EQ(refusal([](MacroAssembler& m) { m.print(MemWord<int>(ptr(rax, xmm1))); }),
            "can't capture [rax+xmm1]" + parts);
  Mem in_segment = ptr(rax);
  in_segment.setSegment(fs);
  EXPECT_EQ(refusal([&](MacroAssembler& m) { m.print(Memory(in_segment, 8)); }),
            "can't capture fs:[rax]: it has a segment");
  EXPECT_EQ(refusal_to_print(Memory(rsi, size_t{1} << 32)),
            "can't capture [rsi]: a probe stores at most 65000 bytes at each hit");
  EXPECT_EQ(refusal([](MacroAssembler& m) { m.when(al == 256).count("c"); }),
            "can't compare al with 256: it has only 8 bits");
}

TEST_F(Adapter, RegistersThatTheCpuLacksAreRefused) {
  if (machine().vector_size == 64) GTEST_SKIP() << "it has them all";
  EXPECT_EQ(refusal_to_print(zmm0), "can't capture zmm0: this CPU lacks AVX-512");
  EXPECT_EQ(refusal_to_print(xmm16), "can't capture xmm16: this CPU lacks AVX-512");
  EXPECT_EQ(refusal_to_print(k1), "can't capture k1: this CPU lacks AVX-512");
  if (machine().vector_size == 32) return;
  EXPECT_EQ(refusal_to_print(ymm2), "can't capture ymm2: this CPU lacks AVX");
}

TEST_F(Adapter, EachKindOfProbeInALoopBetweenACompareAndItsBranch) {
  for (const Form form : kForms) {
    Jit jit;
    const asmjit::Label loop = jit.a.newLabel();
    jit.masm.begin("loop", edi);
    jit.a.xor_(eax, eax);
    jit.a.bind(loop);
    jit.a.inc(eax);
    jit.a.cmp(eax, edi);
    jit.masm.count("turns");
    jit.masm.when(eax > 2).every(3).untimed().snapshot("some", eax, "of", edi);
    jit.masm.when(eax == 4).mark(0xffff'ffff, "four");
    jit.masm.probe([](Context& c) { c.fpr(xmm0) += static_cast<double>(c.gpr(eax)); });
    jit.a.jl(loop);
    jit.masm.end();
    jit.a.ret();
    auto* sum = reinterpret_cast<double (*)(int, double)>(jit.finish(form));

    EXPECT_EQ(stderr_of([&] { EXPECT_EQ(sum(2, 0.5), 3.5); }), "");
    const LoadedTrace trace = record([&] { EXPECT_EQ(sum(7, 0.5), 28.5); });
    std::string events;
    for (const LoadedEvent& event : trace.events) {
      events += event.site->name + "(" + event.text() + ") ";
    }
    EXPECT_EQ(events,
              "loop(edi:<0x7 7>) some(eax:<0x3 3> of edi:<0x7 7>) four() "
              "some(eax:<0x6 6> of edi:<0x7 7>) loop() ");
    EXPECT_EQ(trace.counts.at("turns"), 7U);
    EXPECT_EQ(trace.events.at(1).site->condition, "eax > 2");
    EXPECT_EQ(trace.events.at(2).site->mark_id, 0xffff'ffff);
    EXPECT_EQ(trace.events.back().site->kind, ProbeKind::end);
    release(jit.runtime, sum);
  }
}

}  // namespace
}  // namespace jitprobe::test
