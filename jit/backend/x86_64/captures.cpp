// The code that stores values in a record, and its recovery from a page that has gone.
//
// The program's memory is read with plain loads, from known pages (runtime/known_pages.h). Those
// loads are the only moves in a stub from [rdx + offset] to rax.
#include "jit/backend/x86_64/captures.h"

#include <bit>

#include "jit/backend/backend.h"
#include "jit/memory/stub_memory.h"
#include "runtime/known_pages.h"

namespace jitprobe::x86_64 {
namespace {

using namespace asmjit::x86;
using asmjit::Label;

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

void store_register(StubAssembler& a, const Capture& capture, const Mem& to) {
  const Register& reg = capture.reg;
  if (reg.bank != RegisterBank::vector) {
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

void store_headers(StubAssembler& a, const MemoryRun& run, const Mem& values) {
  for (const MemoryRun::Part& part : run.parts) {
    if (part.from != 0) a.lea(rax, ptr(rdx, static_cast<int32_t>(part.from)));
    a.mov(values.cloneAdjusted(part.to), part.from != 0 ? rax : rdx);
    Mem readable = values.cloneAdjusted(part.to + offsetof(MemoryHeader, readable));
    readable.setSize(sizeof(MemoryHeader::readable));
    a.mov(readable, part.size);
  }
}

/// Unless rdx + `first` and rdx + `last` lie in one known page. Loads rdx again from `start`.
void jump_unless_known(StubAssembler& a, uint32_t first, uint32_t last, const Mem& start,
                       const Label& unknown) {
  a.lea(rax, ptr(rdx, static_cast<int32_t>(first)));
  a.shr(rax, kPageBits - 3);
  a.and_(eax, (8 << kKnownPageBits) - 8);
  a.add(rax, thread_local_slot(known_pages));
  a.add(rdx, last);
  a.or_(rdx, (1 << kPageBits) - 1);
  a.cmp(ptr(rax), rdx);
  a.mov(rdx, start);
  a.jne(unknown);
}

void copy_carefully(StubAssembler& a, const MemoryRun& run, const Mem& values) {
  for (const MemoryRun::Part& part : run.parts) {
    a.lea(rdx, values.cloneAdjusted(part.to));
    a.call_hit_safe(run.careful_copy());
  }
}

bool is_guarded_load(const uint8_t* code) {
  if (*code == 0x66 || *code == 0x48) ++code;  // the operand's size
  constexpr uint8_t kRaxFromRdx = 0x02;
  return (code[0] == 0x8a || code[0] == 0x8b) && (code[1] & 0x3f) == kRaxFromRdx;
}

}  // namespace

void store_memory(StubAssembler& a, const MemoryRun& run, const Mem& values) {
  a.load_address(run.start);
  store_headers(a, run, values);
  if (!run.is_inline()) {
    copy_carefully(a, run, values);
    return;
  }
  const Mem start = values.cloneAdjusted(run.parts[0].to);
  const Label in_two_pages = a.newLabel();
  const Label unknown = a.newLabel();
  const Label known = a.newLabel();
  const Label copied = a.newLabel();
  jump_unless_known(a, 0, run.size - 1, start, in_two_pages);
  a.bind(known);
  a.lea(rax, ptr(unknown));
  a.mov(frame(FRAME_ON_FAULT), rax);
  for (const MemoryRun::Part& part : run.parts) {
    copy_inline(a, values.cloneAdjusted(part.to + sizeof(MemoryHeader)),
                ptr(rdx, static_cast<int32_t>(part.from)), part.size);
  }
  a.bind(copied);
  a.defer([=, &a] {
    a.bind(in_two_pages);
    for (const uint32_t end : {0U, run.size - 1}) jump_unless_known(a, end, end, start, unknown);
    a.jmp(known);
    a.bind(unknown);
    copy_carefully(a, run, values);
    a.jmp(copied);
  });
}

void store_captures(StubAssembler& a, std::span<const Capture> captures, const Mem& values) {
  for (const Capture& capture : captures) {
    if (!capture.address) store_register(a, capture, values.cloneAdjusted(capture.offset));
  }
  for (const MemoryRun& run : memory_runs(captures)) store_memory(a, run, values);
}

}  // namespace jitprobe::x86_64

namespace jitprobe::backend {

bool recover_from_fault(ucontext_t& context) noexcept {
  greg_t* const registers = context.uc_mcontext.gregs;
  const auto pc = static_cast<uintptr_t>(registers[REG_RIP]);
  uintptr_t resume = recovery_from_copy(pc);
  if (is_stub_memory(pc) && x86_64::is_guarded_load(reinterpret_cast<const uint8_t*>(pc))) {
    resume = *reinterpret_cast<const uintptr_t*>(registers[REG_RSP] + FRAME_ON_FAULT);
  }
  if (resume != 0) registers[REG_RIP] = static_cast<greg_t>(resume);
  return resume != 0;
}

}  // namespace jitprobe::backend
