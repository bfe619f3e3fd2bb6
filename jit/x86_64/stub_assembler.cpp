#include "jit/x86_64/stub_assembler.h"

#include <algorithm>
#include <utility>

#include "jit/x86_64/layout.h"
#include "jit/x86_64/trampolines.h"

namespace jitprobe::x86_64 {

using namespace asmjit::x86;

namespace {

Mem frame_slot(const Gp& reg) {
  switch (reg.id()) {
    case Gp::kIdAx: return ptr(rsp, FRAME_RAX);
    case Gp::kIdCx: return ptr(rsp, FRAME_RCX);
    case Gp::kIdDx: return ptr(rsp, FRAME_RDX);
    case Gp::kIdSi: return ptr(rsp, FRAME_RSI);
    default: return ptr(rsp, FRAME_RDI);
  }
}

}  // namespace

Gp narrowed(const Gp& reg, uint32_t size) {
  switch (size) {
    case 1: return reg.r8();
    case 2: return reg.r16();
    case 4: return reg.r32();
    default: return reg.r64();
  }
}

StubAssembler::StubAssembler(asmjit::CodeHolder& code, std::vector<Gp> scratch,
                             std::optional<uintptr_t> resume)
    : Assembler(&code), scratch_(std::move(scratch)), resume_(resume) {}

int32_t StubAssembler::frame_size() const { return resume_ ? FRAME_TO_PROGRAM_SP : FRAME_PC; }

void StubAssembler::open_frame() {
  lea(rsp, ptr(rsp, -frame_size()));
  for (const Gp& reg : scratch_) mov(frame_slot(reg), reg);
}

void StubAssembler::close_frame() {
  for (const Gp& reg : scratch_) mov(reg, frame_slot(reg));
  lea(rsp, ptr(rsp, frame_size()));
}

void StubAssembler::resume_program() {
  if (resume_) {
    db(0xe9);  // jmp rel32, aimed once the stub has an address
    dd(0);
  } else {
    ret(RED_ZONE);
  }
}

void StubAssembler::put_pc_in_frame() {
  if (!resume_) return;
  mov(rax, *resume_);
  mov(ptr(rsp, FRAME_PC), rax);
}

Gp StubAssembler::general_value(uint32_t id, const Gp& spare) {
  if (id == Gp::kIdSp) {
    lea(spare, ptr(rsp, FRAME_TO_PROGRAM_SP));
  } else if (std::ranges::find(scratch_, gpq(id)) != scratch_.end()) {
    mov(spare, frame_slot(gpq(id)));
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
    resume_ ? mov(spare, *resume_) : mov(spare, ptr(rsp, FRAME_PC));
  } else if (reg.bank == RegisterBank::flags) {
    pushfq();
    pop(spare);
  } else if (reg.bank == RegisterBank::mask) {
    kmovq(spare, KReg(reg.id));
  } else if (reg.id == Gp::kIdBx) {
    movzx(spare.r32(), bh);
  } else {
    mov(spare.r8(), frame_slot(gpq(reg.id)).cloneAdjusted(1));  // ah, ch or dh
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

void StubAssembler::call_hit_safe(uint64_t function, uint32_t argument) {
  const asmjit::Label trampoline = newLabel();
  mov(rax, function);
  mov(edx, argument);
  call(qword_ptr(trampoline));
  defer([this, trampoline] {
    bind(trampoline);
    dq(address_of(&jitprobe_call_hit_safe));
  });
}

}  // namespace jitprobe::x86_64
