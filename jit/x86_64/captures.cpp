// The code that stores values in a record, and its recovery from a bad pointer.
//
// The program's memory is read with plain loads, so a good pointer costs nothing more. Those loads
// are the only ones in a stub that go from [rdx + offset] to rax, and rdi holds the place to go on
// at if one of them faults.
#include "jit/x86_64/captures.h"

#include <bit>

#include "jit/backend.h"
#include "jit/x86_64/trampolines.h"

namespace jitprobe::x86_64 {
namespace {

using namespace asmjit::x86;

// Beyond this, `rep movsb` is as quick, and much shorter.
constexpr uint32_t kLongestInlineCopy = 256;

/// Through rax, in the widest moves that fit.
void copy_inline(StubAssembler& a, const Mem& to, const Mem& from, uint32_t size) {
  for (uint32_t done = 0; done < size;) {
    const uint32_t width = std::bit_floor(std::min(size - done, 8U));
    a.mov(narrowed(rax, width), from.cloneAdjusted(done));
    a.mov(to.cloneAdjusted(done), narrowed(rax, width));
    done += width;
  }
}

void store_vector(StubAssembler& a, const Mem& to, const Register& reg, uint32_t size) {
  // Each is encoded as the code that uses such a register would be, so that it causes no penalty.
  if (size == 64) {
    a.vmovups(to, zmm(reg.id));
  } else if (size == 32) {
    a.vmovups(to, ymm(reg.id));
  } else if (size == 16) {
    a.emit(reg.id < 16 ? Inst::kIdMovups : Inst::kIdVmovups, to, xmm(reg.id));
  } else if (size == 8) {
    a.emit(reg.id < 16 ? Inst::kIdMovlps : Inst::kIdVmovlps, to, xmm(reg.id));
  } else {
    a.emit(reg.id < 16 ? Inst::kIdMovss : Inst::kIdVmovss, to, xmm(reg.id));
  }
}

/// Into rdx.
void load_address(StubAssembler& a, const Address& address) {
  if (!address.base && !address.index) {
    a.mov(rdx, address.offset);
    return;
  }
  Mem sum = ptr(rdx, static_cast<int32_t>(address.offset));
  if (address.base) {
    a.load_widened(rdx, *address.base);
  } else {
    a.mov(edx, 0);
  }
  if (address.index) {
    a.load_widened(rax, *address.index);
    if (extends_sign(address)) a.movsxd(rax, eax);
    sum.setIndex(rax, std::countr_zero(address.scale));
  }
  a.lea(narrowed(rdx, is_narrow(address) ? 4 : 8), sum);
}

void store_memory(StubAssembler& a, const Mem& header, const Capture& capture,
                  const Address& address) {
  load_address(a, address);
  a.mov(header, rdx);
  a.mov(eax, capture.size);
  a.mov(header.cloneAdjusted(offsetof(MemoryHeader, readable)), rax);

  const bool is_string = capture.field->kind == FieldKind::c_string;
  const auto copy_carefully = [&a, header, is_string] {
    a.lea(rax, header);
    a.mov(rdi, address_of(is_string ? &jitprobe_copy_string : &jitprobe_copy_memory));
    a.call(rdi);
  };
  if (is_string || capture.size > kLongestInlineCopy) {
    copy_carefully();
    return;
  }
  const asmjit::Label faulted = a.newLabel();
  const asmjit::Label copied = a.newLabel();
  a.lea(rdi, ptr(faulted));
  copy_inline(a, header.cloneAdjusted(sizeof(MemoryHeader)), ptr(rdx), capture.size);
  a.bind(copied);
  a.defer([&a, faulted, copied, copy_carefully] {
    a.bind(faulted);
    copy_carefully();
    a.jmp(copied);
  });
}

bool is_guarded_load(const uint8_t* code) {
  if (*code == 0x66 || *code == 0x48) ++code;  // the operand's size
  constexpr uint8_t kRaxFromRdx = 0x02;
  return (code[0] == 0x8a || code[0] == 0x8b) && (code[1] & 0x3f) == kRaxFromRdx;
}

}  // namespace

void store_capture(StubAssembler& a, const Capture& capture, int32_t values_offset) {
  const Mem to = ptr(rcx, values_offset + static_cast<int32_t>(capture.field->offset));
  const Register& reg = capture.reg;
  if (capture.address) {
    store_memory(a, to, capture, *capture.address);
  } else if (reg.bank != RegisterBank::vector) {
    a.mov(to, narrowed(a.program_value(reg, rax), capture.size));
  } else if (reg.spill) {
    // The base goes through rax each time: through rdx, the loads would look like guarded ones.
    const Gp part = narrowed(rax, std::min(capture.size, 8U));
    for (uint32_t done = 0; done < capture.size; done += 8) {
      a.mov(part, a.spill_slot(*reg.spill, rax).cloneAdjusted(done));
      a.mov(to.cloneAdjusted(done), part);
    }
  } else {
    store_vector(a, to, reg, capture.size);
  }
}

}  // namespace jitprobe::x86_64

namespace jitprobe::backend {

bool recover_from_fault(ucontext_t& context, bool (*is_in_stub)(uintptr_t pc)) noexcept {
  greg_t& rip = context.uc_mcontext.gregs[REG_RIP];
  const auto pc = static_cast<uintptr_t>(rip);
  if (pc == address_of(&jitprobe_copy_block_read)) {
    rip = static_cast<greg_t>(address_of(&jitprobe_copy_block_failed));
  } else if (pc == address_of(&jitprobe_copy_byte_read)) {
    rip = static_cast<greg_t>(address_of(&jitprobe_copy_byte_failed));
  } else if (is_in_stub(pc) && x86_64::is_guarded_load(reinterpret_cast<const uint8_t*>(pc))) {
    rip = context.uc_mcontext.gregs[REG_RDI];
  } else {
    return false;
  }
  return true;
}

}  // namespace jitprobe::backend
