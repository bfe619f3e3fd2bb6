// The code that stores values in a record, and its recovery from a bad pointer.
//
// The program's memory is read with plain loads, so a good pointer costs nothing more. Those loads
// are the only ones in a stub that go from [kSource + offset] to kValue, and kOnFault holds the
// place to go on at if one of them faults.
#include "jit/aarch64/captures.h"

#include <algorithm>
#include <array>
#include <bit>

#include "jit/aarch64/trampolines.h"
#include "jit/backend.h"

namespace jitprobe::aarch64 {
namespace {

using namespace asmjit::a64;

// Beyond this, a loop is nearly as quick, and much shorter.
constexpr uint32_t kLongestInlineCopy = 128;

/// To behind the MemoryHeader at kRecord, in the widest moves that fit.
void copy_inline(StubAssembler& a, uint32_t size) {
  for (uint32_t done = 0; done < size;) {
    const uint32_t width = std::bit_floor(std::min(size - done, 8U));
    a.load(kValue, ptr(kSource, static_cast<int32_t>(done)), width);
    a.store(kValue, ptr(kRecord, static_cast<int32_t>(sizeof(MemoryHeader) + done)), width);
    done += width;
  }
}

Vec low_bytes_of_vector(uint32_t id, uint32_t size) {
  const std::array<Vec, 5> views = {v(id).b(), v(id).h(), v(id).s(), v(id).d(), v(id).q()};
  return views.at(std::countr_zero(size));
}

/// Into kSource.
void load_address(StubAssembler& a, const Address& address) {
  a.mov(kSource, address.offset);
  if (address.base) {
    a.load_widened(kValue, *address.base);
    a.add(kSource, kSource, kValue);
  }
  if (address.index) {
    a.load_widened(kValue, *address.index);
    if (extends_sign(address)) a.sxtw(kValue, kValue.w());
    a.add(kSource, kSource, kValue, lsl(std::countr_zero(address.scale)));
  }
  if (is_narrow(address)) a.mov(kSource.w(), kSource.w());
}

void store_memory(StubAssembler& a, uint32_t offset, const Capture& capture,
                  const Address& address) {
  load_address(a, address);
  a.seek_in_record(offset);
  a.mov(kValue, capture.size);
  a.stp(kSource, kValue, ptr(kRecord));

  const bool is_string = capture.field->kind == FieldKind::c_string;
  if (is_string || capture.size > kLongestInlineCopy) {
    a.call_trampoline(is_string ? jitprobe_copy_string : jitprobe_copy_memory);
    return;
  }
  const asmjit::Label faulted = a.newLabel();
  const asmjit::Label copied = a.newLabel();
  a.adr(kOnFault, faulted);
  copy_inline(a, capture.size);
  a.bind(copied);
  a.defer([&a, faulted, copied] {
    a.bind(faulted);
    a.call_trampoline(jitprobe_copy_memory);
    a.b(copied);
  });
}

bool is_guarded_load(uint32_t instruction) {
  constexpr uint32_t kClassAndRegisters = 0x3e40'03ff;
  constexpr uint32_t kLoadOfOneRegister = 0x3840'0000;
  return (instruction & kClassAndRegisters) ==
         (kLoadOfOneRegister | kSource.id() << 5 | kValue.id());
}

void store_capture(StubAssembler& a, const Capture& capture, uint32_t values_offset) {
  const uint32_t offset = values_offset + capture.field->offset;
  if (capture.address) {
    store_memory(a, offset, capture, *capture.address);
    return;
  }
  const Mem to = a.in_record(offset);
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
      second.field->offset != first.field->offset + size) {
    return false;
  }
  const Mem to = a.in_record(values_offset + first.field->offset);
  if (to.offset() % size != 0) return false;
  a.stp(narrowed(x(first.reg.id), size), narrowed(x(second.reg.id), size), to);
  return true;
}

}  // namespace

void store_captures(StubAssembler& a, std::span<const Capture> captures, uint32_t values_offset) {
  while (!captures.empty()) {
    const bool paired =
        captures.size() > 1 && store_pair(a, captures[0], captures[1], values_offset);
    if (!paired) store_capture(a, captures[0], values_offset);
    captures = captures.subspan(paired ? 2 : 1);
  }
}

}  // namespace jitprobe::aarch64

namespace jitprobe::backend {

bool recover_from_fault(ucontext_t& context, bool (*is_in_stub)(uintptr_t pc)) noexcept {
  auto& pc = context.uc_mcontext.pc;
  if (pc == address_of(&jitprobe_copy_word_read)) {
    pc = address_of(&jitprobe_copy_word_failed);
  } else if (pc == address_of(&jitprobe_copy_byte_read)) {
    pc = address_of(&jitprobe_copy_byte_failed);
  } else if (is_in_stub(pc) && aarch64::is_guarded_load(*reinterpret_cast<const uint32_t*>(pc))) {
    pc = context.uc_mcontext.regs[aarch64::kOnFault.id()];
  } else {
    return false;
  }
  return true;
}

}  // namespace jitprobe::backend
