// The AsmJit adapter on x86-64: operands in, text out.
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::x86;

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

// Not among the shared tests: QEMU 7.2 aborts when a system call reads past a file's end.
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
  reg(rax) = data.start() + 4096;
  expect_print(
      "0x20011000:<unreadable>0x20011000: <20 unreadable>\n0x20011000: <999 unreadable>\n"
      "0x20011000:<unreadable>",
      MemWord<uint16_t>(rax), Memory(rax, 20), Memory(rax, 999), CString(rax));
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
  expect_print(
      "rax:<the formatter threw: bad tag>rax:<the formatter threw: an exception of unknown type>",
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

}  // namespace
}  // namespace jitprobe::test
