// The code for `when` and `every`.
#include "jit/backend/aarch64/filter.h"

#include <array>

#include "jit/backend/aarch64/captures.h"
#include "jit/sites/dispatch.h"

namespace jitprobe::aarch64 {
namespace {

using namespace asmjit::a64;
using asmjit::Label;

CondCode condition_code(Comparison comparison) {
  using enum CondCode;
  static constexpr std::array kCodes = {kEQ, kNE, kLT, kLE, kGT, kGE, kLO, kLS, kHI, kHS};
  return kCodes[static_cast<size_t>(comparison)];
}

/// Into kValue.
void load_subject(StubAssembler& a, const Condition& condition, const Label& failed) {
  if (!condition.address) {
    a.mov(kValue, a.program_value(condition.reg, kValue));
    return;
  }
  a.add(kRecord, sp, FRAME_TESTED);
  a.start_record();
  store_memory(a, memory_run(*condition.address, width_of(condition)), 0);
  a.ldp(kChunk, kValue, ptr(sp, FRAME_TESTED + offsetof(MemoryHeader, readable)));
  a.sub(kChunk, kChunk, width_of(condition));
  a.cbnz(kChunk, failed);
}

/// Both sides go to the top of their registers, so that a comparison of 64 bits serves all widths.
/// It keeps the flags in kLane meanwhile.
void compare(StubAssembler& a, const Condition& condition) {
  if (condition.mask != Condition::kAllBits) {
    a.mov(kChunk, condition.mask);
    a.and_(kValue, kValue, kChunk);
  }
  if (!condition.other) a.mov(kChunk, condition.value);
  const Gp other = condition.other ? a.program_value(*condition.other, kChunk) : Gp(kChunk);
  const uint32_t unused_bits = 64 - (8 * width_of(condition));
  if (unused_bits != 0) a.lsl(kValue, kValue, unused_bits);
  a.mrs(kLane, Predicate::SysReg::kNZCV);
  a.cmp(kValue, other, lsl(unused_bits));
  a.cset(kValue, condition_code(condition.comparison));
  a.msr(Predicate::SysReg::kNZCV, kLane);
}

void test_turn(StubAssembler& a, uint32_t every, const Label& failed) {
  const Gp hits = kLane;
  a.add_constant(kRecord, kEntry, kEntryToTurn);
  a.increment(kRecord, hits);
  a.mov(kChunk, every);
  a.udiv(kValue, hits, kChunk);
  a.msub(kValue, kValue, kChunk, hits);
  a.cbnz(kValue, failed);
}

}  // namespace

void filter(StubAssembler& a, const Shape& shape, const Label& failed) {
  for (const Condition& condition : shape.conditions) {
    if (asks_flags(condition)) {
      a.cset(kValue, condition_code(condition.comparison));
    } else {
      load_subject(a, condition, failed);
      compare(a, condition);
    }
    a.cbz(kValue, failed);
  }
  if (shape.definition.every > 1) test_turn(a, shape.definition.every, failed);
}

}  // namespace jitprobe::aarch64
