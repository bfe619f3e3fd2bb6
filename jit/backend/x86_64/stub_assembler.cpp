#include "jit/backend/x86_64/stub_assembler.h"

#include <bit>

#include "jit/backend/x86_64/cpu.h"
#include "jit/backend/x86_64/sites.h"
#include "jit/backend/x86_64/trampolines.h"

namespace jitprobe::x86_64 {

using namespace asmjit::x86;

namespace {

/// rax, rcx and rdx have the first ids.
constexpr uint32_t kScratchRegisters = 3;

Mem frame_slot(uint32_t id) { return frame(FRAME_RAX + static_cast<int32_t>(8 * id)); }

}  // namespace

Gp narrowed(const Gp& reg, uint32_t size) {
  switch (size) {
    case 1: return reg.r8();
    case 2: return reg.r16();
    case 4: return reg.r32();
    default: return reg.r64();
  }
}

bool StubAssembler::has_flags() const {
  return shape_.flags_are_dead || shape_.has_filter() || shape_.reads_memory ||
         shape_.definition.kind == ProbeKind::count;
}

void StubAssembler::save_flags() {
  if (shape_.reads_flags) {
    pushfq();
    pop(rax);
    mov(frame(FRAME_FLAGS), rax);
  }
  if (!has_flags() || shape_.flags_are_dead) return;
  if (cpu().has_lahf) {
    lahf(ah);
    seto(al);
  } else {
    pushfq();
    pop(rax);
  }
  mov(frame(FRAME_STATUS), rax);
}

void StubAssembler::restore_flags() {
  if (!has_flags() || shape_.flags_are_dead) return;
  mov(rax, frame(FRAME_STATUS));
  if (cpu().has_lahf) {
    add(al, 0x7f);  // overflows if al is 1
    sahf(ah);
  } else {
    push(rax);
    popfq();
  }
}

void StubAssembler::resume_program() {
  restore_flags();
  for (uint32_t id = 0; id < kScratchRegisters; ++id) {
    if (!shape_.is_dead(id)) mov(gpq(id), frame_slot(id));
  }
  lea(rsp, frame(FRAME_PC));
  ret(FRAME_ABOVE_PC);
}

Gp StubAssembler::general_value(uint32_t id, const Gp& spare) {
  if (id == Gp::kIdSp) {
    lea(spare, frame(FRAME_TO_PROGRAM_SP));
  } else if (id < kScratchRegisters) {
    mov(spare, frame_slot(id));
  } else {
    return gpq(id);
  }
  return spare;
}

Mem StubAssembler::spill_slot(const Spill& spill, const Gp& spare) {
  return ptr(general_value(spill.base, spare), spill.offset);
}

Gp StubAssembler::program_value(const Register& reg, const Gp& spare) {
  if (reg.spill) {
    mov(narrowed(spare, reg.size), spill_slot(*reg.spill, spare));
  } else if (reg.bank == RegisterBank::general) {
    return general_value(reg.id, spare);
  } else if (reg.bank == RegisterBank::pc) {
    mov(spare, frame(FRAME_PC));
  } else if (reg.bank == RegisterBank::flags) {
    mov(spare, frame(FRAME_FLAGS));
  } else if (reg.bank == RegisterBank::mask) {
    kmovq(spare, KReg(reg.id));
  } else if (reg.id == Gp::kIdBx) {
    movzx(spare.r32(), bh);
  } else {
    mov(spare.r8(), frame_slot(reg.id).cloneAdjusted(1));  // ah, ch or dh
  }
  return spare;
}

void StubAssembler::load_widened(const Gp& target, const Register& reg) {
  const Gp value = program_value(reg, target);
  if (reg.size == 4) {
    mov(target.r32(), value.r32());
  } else if (value != target) {
    mov(target, value);
  }
}

void StubAssembler::load_address(const Address& address) {
  if (address.anchor != 0) {
    const int32_t end = end_of_anchor(address.anchor);
    mov(rdx, frame(FRAME_PC));
    movsxd(rax, dword_ptr(rdx, end - 4));
    lea(rdx, ptr(rdx, rax, 0, end));
  } else if (address.base) {
    load_widened(rdx, *address.base);
  } else if (address.index) {
    mov(edx, 0);
  } else {
    mov(rdx, address.offset);
    return;
  }
  Mem sum = ptr(rdx, static_cast<int32_t>(address.offset));
  if (address.index) {
    load_widened(rax, *address.index);
    if (extends_sign(address)) movsxd(rax, eax);
    sum.setIndex(rax, std::countr_zero(address.scale));
  }
  if (address.index || address.offset != 0) lea(narrowed(rdx, is_narrow(address) ? 4 : 8), sum);
}

void StubAssembler::call_hit_safe(uint64_t function) {
  const asmjit::Label trampoline = newLabel();
  mov(rax, function);
  call(qword_ptr(trampoline));
  defer([this, trampoline] {
    bind(trampoline);
    dq(address_of(&jitprobe_call_hit_safe));
  });
}

}  // namespace jitprobe::x86_64
