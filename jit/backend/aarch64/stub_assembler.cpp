#include "jit/backend/aarch64/stub_assembler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "jit/backend/aarch64/sites.h"
#include "jit/backend/aarch64/trampolines.h"

namespace jitprobe::aarch64 {

using namespace asmjit::a64;

namespace {

// Every store reaches 255 bytes, however it is aligned.
constexpr uint32_t kFarthestInRecord = 255 - 16;

constexpr std::array kFlagsRegisters = {Predicate::SysReg::kNZCV, Predicate::SysReg::kFPCR,
                                        Predicate::SysReg::kFPSR};

}  // namespace

Gp narrowed(const Gp& reg, uint32_t size) { return size == 8 ? Gp(reg.x()) : Gp(reg.w()); }

bool StubAssembler::saves_scratch() const {
  return shape_.reads_memory && !(shape_.is_dead(kSource.id()) && shape_.is_dead(kOnFault.id()));
}

void StubAssembler::save_scratch() {
  if (saves_scratch()) stp(x10, x11, ptr(sp, FRAME_X10));
}

void StubAssembler::restore_scratch() {
  if (saves_scratch()) ldp(x10, x11, ptr(sp, FRAME_X10));
}

void StubAssembler::resume_program() {
  restore_scratch();
  if (!shape_.is_dead(14) || !shape_.is_dead(15)) ldp(x14, x15, ptr(sp, FRAME_X14));
  ldp(x12, x13, ptr_post(sp, FRAME_X16));
  ret(x30);
}

std::optional<int32_t> StubAssembler::frame_slot(uint32_t id) const {
  if (id >= 12 && id <= 15) return FRAME_X12 + (8 * (id - 12));
  if (saves_scratch() && (id == 10 || id == 11)) return FRAME_X10 + (8 * (id - 10));
  if (id == 16) return FRAME_X16;
  if (id == Gp::kIdLr) return FRAME_X30;
  return std::nullopt;
}

bool StubAssembler::is_in_place(const Register& reg) const {
  return reg.bank == RegisterBank::general && !reg.spill && reg.id != Gp::kIdSp &&
         !frame_slot(reg.id);
}

Gp StubAssembler::general_value(uint32_t id, const Gp& spare) {
  if (id == Gp::kIdSp) {
    add(spare, sp, FRAME_TO_PROGRAM_SP);
  } else if (const std::optional<int32_t> slot = frame_slot(id)) {
    ldr(spare, ptr(sp, *slot));
  } else {
    return x(id);
  }
  return spare;
}

Mem StubAssembler::spill_slot(const Spill& spill, const Gp& spare) {
  add_constant(spare, general_value(spill.base, spare), spill.offset);
  return ptr(spare);
}

Gp StubAssembler::program_value(const Register& reg, const Gp& spare) {
  if (reg.spill) {
    load(spare, spill_slot(*reg.spill, spare), reg.size);
  } else if (reg.bank == RegisterBank::general) {
    return general_value(reg.id, spare);
  } else if (reg.bank == RegisterBank::flags) {
    mrs(spare, kFlagsRegisters.at(reg.id));
  } else {
    add(spare, x30, kInstructionSize);  // A site's call is its last instruction but one.
  }
  return spare;
}

void StubAssembler::load_widened(const Gp& target, const Register& reg) {
  const Gp value = program_value(reg, target);
  if (reg.size == 4 || value.id() != target.id()) {
    mov(narrowed(target, reg.size), narrowed(value, reg.size));
  }
}

void StubAssembler::load_address(const Address& address) {
  if (address.anchor != 0) {
    // The distance has 21 bits, of which an adr has the low two at bit 29 and the others at bit 5.
    add_constant(kSource, x30, kInstructionSize + start_of_anchor(address.anchor));
    ldr(kOnFault.w(), ptr(kSource));
    sbfx(kValue, kOnFault, 5, 19);
    add(kSource, kSource, kValue, asmjit::a64::lsl(2));
    ubfx(kValue, kOnFault, 29, 2);
    add(kSource, kSource, kValue);
  } else if (address.base) {
    load_widened(kSource, *address.base);
  } else {
    mov(kSource, address.offset);
  }
  if (address.offset != 0 && (address.base || address.anchor != 0)) {
    mov(kValue, address.offset);
    add(kSource, kSource, kValue);
  }
  if (address.index) {
    load_widened(kValue, *address.index);
    if (extends_sign(address)) sxtw(kValue, kValue.w());
    add(kSource, kSource, kValue, asmjit::a64::lsl(std::countr_zero(address.scale)));
  }
  if (is_narrow(address)) mov(kSource.w(), kSource.w());
}

void StubAssembler::load(const Gp& target, const Mem& from, uint32_t size) {
  const Inst::Id narrow = size == 1 ? Inst::kIdLdrb : Inst::kIdLdrh;
  emit(size < 4 ? narrow : Inst::kIdLdr, narrowed(target, size), from);
}

void StubAssembler::store(const Gp& value, const Mem& to, uint32_t size) {
  const Inst::Id narrow = size == 1 ? Inst::kIdStrb : Inst::kIdStrh;
  emit(size < 4 ? narrow : Inst::kIdStr, narrowed(value, size), to);
}

// An immediate has 12 bits, which may be shifted by 12.
void StubAssembler::add_constant(const Gp& target, const Gp& source, int32_t amount) {
  Gp sum = source;
  for (int64_t left = std::abs(int64_t{amount}); left > 0 || sum.id() != target.id();) {
    const int64_t step = left <= 0xfff ? left : std::min<int64_t>(left, 0xff'f000) & ~0xfff;
    emit(amount < 0 ? Inst::kIdSub : Inst::kIdAdd, target, sum, step);
    sum = target;
    left -= step;
  }
}

void StubAssembler::load_constant(const Gp& target, uint64_t value) {
  const asmjit::Label literal = newLabel();
  ldr(target, ptr(literal));
  defer([this, literal, value] {
    bind(literal);
    embedUInt64(value);
  });
}

void StubAssembler::load_thread_local(const Gp& target, uint64_t offset) {
  const uint64_t near = offset % (uint64_t{4096} * 8);
  mrs(target, Predicate::SysReg::kTPIDR_EL0);
  add_constant(target, target, static_cast<int32_t>(offset - near));
  ldr(target, ptr(target, static_cast<int32_t>(near)));
}

void StubAssembler::increment(const Gp& address, const Gp& former) {
  const asmjit::Label again = newLabel();
  bind(again);
  ldxr(former, ptr(address));
  add(kValue, former, 1);
  stxr(kChunk.w(), kValue, ptr(address));
  cbnz(kChunk.w(), again);
}

void StubAssembler::seek_in_record(uint32_t offset) {
  add_constant(kRecord, kRecord, static_cast<int32_t>(offset - record_offset_));
  record_offset_ = offset;
}

Mem StubAssembler::in_record(uint32_t offset) {
  if (offset - record_offset_ > kFarthestInRecord) seek_in_record(offset);
  return ptr(kRecord, static_cast<int32_t>(offset - record_offset_));
}

void StubAssembler::call_hit_safe(uint64_t function) {
  load_constant(kValue, function);
  load_constant(x30, address_of(&jitprobe_call_hit_safe));
  blr(x30);
  ldr(x30, ptr(sp, FRAME_RETURN));
}

}  // namespace jitprobe::aarch64
