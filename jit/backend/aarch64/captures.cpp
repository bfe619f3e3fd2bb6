// The code that stores values in a record, and its recovery from a page that has gone.
//
// The program's memory is read with plain loads, from known pages (runtime/known_pages.h). Those
// loads are the only ones in a stub that go from [kSource + offset] to kValue, and kOnFault holds
// the place to go on at if one of them faults.
#include "jit/backend/aarch64/captures.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "jit/backend/backend.h"
#include "jit/memory/stub_memory.h"
#include "runtime/known_pages.h"

namespace jitprobe::aarch64 {
namespace {

using namespace asmjit::a64;
using asmjit::Label;

Vec low_bytes_of_vector(uint32_t id, uint32_t size) {
  const std::array<Vec, 5> views = {v(id).b(), v(id).h(), v(id).s(), v(id).d(), v(id).q()};
  return views.at(std::countr_zero(size));
}

/// Unless kSource + `first` and kSource + `last` lie in one known page, whatever their tag.
void branch_unless_known(StubAssembler& a, uint32_t first, uint32_t last, const Label& unknown) {
  a.load_thread_local(kValue, offset_in_thread(known_pages));
  a.add(kOnFault, kSource, first);
  a.ubfx(kOnFault, kOnFault, kPageBits, kKnownPageBits);
  a.ldr(kValue, ptr(kValue, kOnFault, lsl(3)));
  a.add(kOnFault, kSource, last);
  a.orr(kOnFault, kOnFault, (1 << kPageBits) - 1);
  a.eor(kValue, kValue, kOnFault);
  a.lsl(kValue, kValue, 8);
  a.cbnz(kValue, unknown);
}

/// To behind the MemoryHeader at kRecord, in the widest moves that fit.
void copy_inline(StubAssembler& a, uint32_t size) {
  for (uint32_t done = 0; done < size;) {
    const uint32_t width = std::bit_floor(std::min(size - done, 8U));
    a.load(kValue, ptr(kSource, static_cast<int32_t>(done)), width);
    a.store(kValue, ptr(kRecord, static_cast<int32_t>(sizeof(MemoryHeader) + done)), width);
    done += width;
  }
}

/// Moves kSource and kRecord to each part in turn, and stores its header.
void for_each_part(StubAssembler& a, const MemoryRun& run, uint32_t values_offset,
                   const auto& fill) {
  uint32_t from = 0;
  for (const MemoryRun::Part& part : run.parts) {
    a.add_constant(kSource, kSource,
                   static_cast<int32_t>(part.from - std::exchange(from, part.from)));
    a.seek_in_record(values_offset + part.to);
    a.mov(kValue, part.size);
    a.stp(kSource, kValue, ptr(kRecord));
    fill(part);
  }
}

bool is_guarded_load(uint32_t instruction) {
  constexpr uint32_t kClassAndRegisters = 0x3e40'03ff;
  constexpr uint32_t kLoadOfOneRegister = 0x3840'0000;
  return (instruction & kClassAndRegisters) ==
         (kLoadOfOneRegister | kSource.id() << 5 | kValue.id());
}

void store_register(StubAssembler& a, const Capture& capture, uint32_t values_offset) {
  const Mem to = a.in_record(values_offset + capture.offset);
  const Register& reg = capture.reg;
  if (reg.bank != RegisterBank::vector) {
    a.store(a.program_value(reg, kValue), to, capture.size);
  } else if (reg.spill) {
    const uint32_t width = std::min(capture.size, 8U);
    for (uint32_t done = 0; done < capture.size; done += width) {
      a.load(kValue, a.spill_slot(*reg.spill, kValue).cloneAdjusted(done), width);
      a.store(kValue, to.cloneAdjusted(done), width);
    }
  } else {
    a.str(low_bytes_of_vector(reg.id, capture.size), to);
  }
}

/// Stores both with one instruction if that can be done, and returns whether it has.
bool store_pair(StubAssembler& a, const Capture& first, const Capture& second,
                uint32_t values_offset) {
  const auto is_at_hand = [&](const Capture& capture) {
    return !capture.address && a.is_in_place(capture.reg);
  };
  const uint32_t size = first.size;
  if (!is_at_hand(first) || !is_at_hand(second) || second.size != size ||
      second.offset != first.offset + size) {
    return false;
  }
  const Mem to = a.in_record(values_offset + first.offset);
  if (to.offset() % size != 0) return false;
  a.stp(narrowed(x(first.reg.id), size), narrowed(x(second.reg.id), size), to);
  return true;
}

}  // namespace

void store_memory(StubAssembler& a, const MemoryRun& run, uint32_t values_offset) {
  a.load_address(run.start);
  const auto copy_carefully = [&a, run](const MemoryRun::Part& /*part*/) {
    a.call_hit_safe(run.careful_copy());
  };
  if (!run.is_inline()) {
    for_each_part(a, run, values_offset, copy_carefully);
    return;
  }
  const uint32_t first_offset = values_offset + run.parts[0].to;
  const Label in_two_pages = a.newLabel();
  const Label unknown = a.newLabel();
  const Label known = a.newLabel();
  a.seek_in_record(first_offset);
  branch_unless_known(a, 0, run.size - 1, in_two_pages);
  a.bind(known);
  const Label copied = a.newLabel();
  for_each_part(a, run, values_offset, [&](const MemoryRun::Part& part) {
    const Label faulted = a.newLabel();
    const Label filled = a.newLabel();
    a.adr(kOnFault, faulted);
    copy_inline(a, part.size);
    a.bind(filled);
    a.defer([=, &a] {
      a.bind(faulted);
      copy_carefully(part);
      a.b(filled);
    });
  });
  a.bind(copied);
  a.defer([=, &a] {
    a.bind(in_two_pages);
    for (const uint32_t end : {0U, run.size - 1}) branch_unless_known(a, end, end, unknown);
    a.b(known);
    a.bind(unknown);
    a.start_record(first_offset);
    for_each_part(a, run, values_offset, copy_carefully);
    a.b(copied);
  });
}

void store_captures(StubAssembler& a, std::span<const Capture> captures, uint32_t values_offset) {
  for (std::span left = captures; !left.empty();) {
    const bool paired = left.size() > 1 && store_pair(a, left[0], left[1], values_offset);
    if (!paired && !left[0].address) store_register(a, left[0], values_offset);
    left = left.subspan(paired ? 2 : 1);
  }
  for (const MemoryRun& run : memory_runs(captures)) store_memory(a, run, values_offset);
}

}  // namespace jitprobe::aarch64

namespace jitprobe::backend {

bool recover_from_fault(ucontext_t& context) noexcept {
  auto& pc = context.uc_mcontext.pc;
  uintptr_t resume = recovery_from_copy(pc);
  if (is_stub_memory(pc) && aarch64::is_guarded_load(*reinterpret_cast<const uint32_t*>(pc))) {
    resume = context.uc_mcontext.regs[aarch64::kOnFault.id()];
  }
  if (resume != 0) pc = resume;
  return resume != 0;
}

}  // namespace jitprobe::backend
