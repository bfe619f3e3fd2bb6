// The code for `when` and `every`.
#include "jit/backend/x86_64/filter.h"

#include <array>

#include "jit/backend/x86_64/captures.h"
#include "jit/sites/dispatch.h"

namespace jitprobe::x86_64 {
namespace {

using namespace asmjit::x86;
using asmjit::Label;

void jump_unless(StubAssembler& a, Comparison comparison, const Label& failed) {
  using enum CondCode;
  static constexpr std::array kCodes = {kE, kNE, kL, kLE, kG, kGE, kB, kBE, kA, kAE};
  a.j(negateCond(kCodes[static_cast<size_t>(comparison)]), failed);
}

/// Into rax.
void load_subject(StubAssembler& a, const Condition& condition, const Label& failed) {
  if (!condition.address) {
    a.mov(rax, a.program_value(condition.reg, rax));
    return;
  }
  const uint32_t size = width_of(condition);
  store_memory(a, memory_run(*condition.address, size), frame(FRAME_TESTED));
  a.cmp(qword_ptr(rsp, FRAME_TESTED + offsetof(MemoryHeader, readable)), size);
  a.jne(failed);
  a.mov(narrowed(rax, size), frame(FRAME_TESTED + sizeof(MemoryHeader)));
}

void test_condition(StubAssembler& a, const Condition& condition, const Label& failed) {
  load_subject(a, condition, failed);
  if (condition.mask != Condition::kAllBits) {
    a.mov(rdx, condition.mask);
    a.and_(rax, rdx);
  }
  if (!condition.other) a.mov(rdx, condition.value);
  const Gp other = condition.other ? a.program_value(*condition.other, rdx) : Gp(rdx);
  a.cmp(narrowed(rax, width_of(condition)), narrowed(other, width_of(condition)));
  jump_unless(a, condition.comparison, failed);
}

void test_turn(StubAssembler& a, uint32_t every, const Label& failed) {
  a.mov(frame(FRAME_KEPT), rcx);
  a.mov(eax, 1);
  a.lock().xadd(ptr(rcx, kEntryToTurn), rax);
  a.mov(ecx, every);
  a.xor_(edx, edx);
  a.div(rdx, rax, rcx);
  a.test(edx, edx);
  a.jnz(failed);
  a.mov(rcx, frame(FRAME_KEPT));
}

}  // namespace

void filter(StubAssembler& a, const Shape& shape, const Label& failed) {
  for (const Condition& condition : shape.conditions) {
    if (asks_flags(condition)) jump_unless(a, condition.comparison, failed);
  }
  for (const Condition& condition : shape.conditions) {
    if (!asks_flags(condition)) test_condition(a, condition, failed);
  }
  if (shape.definition.every > 1) test_turn(a, shape.definition.every, failed);
}

}  // namespace jitprobe::x86_64
