#include "jit/aarch64/stub_assembler.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "jit/aarch64/layout.h"
#include "jit/aarch64/sites.h"
#include "jit/aarch64/trampolines.h"

namespace jitprobe::aarch64 {

using namespace asmjit::a64;

namespace {

// Every store reaches 255 bytes, however it is aligned.
constexpr uint32_t kFarthestInRecord = 255 - 16;

constexpr std::array kFlagsRegisters = {Predicate::SysReg::kNZCV, Predicate::SysReg::kFPCR,
                                        Predicate::SysReg::kFPSR};

}  // namespace

Gp narrowed(const Gp& reg, uint32_t size) { return size == 8 ? Gp(reg.x()) : Gp(reg.w()); }

StubAssembler::StubAssembler(asmjit::CodeHolder& code, bool reads_memory,
                             std::optional<uintptr_t> resume)
    : Assembler(&code), reads_memory_(reads_memory), resume_(resume) {}

int32_t StubAssembler::frame_size() const { return resume_ ? FRAME_TO_PROGRAM_SP : FRAME_X30; }

void StubAssembler::open_frame() {
  stp(x12, x13, ptr_pre(sp, -frame_size()));
  stp(x14, x15, ptr(sp, FRAME_X14));
  if (reads_memory_) stp(x10, x11, ptr(sp, FRAME_X10));
}

void StubAssembler::close_frame() {
  if (reads_memory_) ldp(x10, x11, ptr(sp, FRAME_X10));
  ldp(x14, x15, ptr(sp, FRAME_X14));
  ldp(x12, x13, ptr_post(sp, frame_size()));
}

void StubAssembler::resume_program() {
  if (resume_) {
    embedUInt32(0);  // a branch, once the stub has an address
  } else {
    ret(x30);
  }
}

std::optional<int32_t> StubAssembler::frame_slot(uint32_t id) const {
  if (id >= 12 && id <= 15) return FRAME_X12 + (8 * (id - 12));
  if (reads_memory_ && (id == 10 || id == 11)) return FRAME_X10 + (8 * (id - 10));
  if (!resume_ && id == Gp::kIdLr) return FRAME_X30;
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
  } else if (resume_) {
    load_constant(spare, *resume_);
  } else {
    add(spare, x30, kInstructionSize);  // A portable site's call is its last instruction but one.
  }
  return spare;
}

void StubAssembler::load_widened(const Gp& target, const Register& reg) {
  const Gp value = program_value(reg, target);
  if (reg.size == 4 || value.id() != target.id()) {
    mov(narrowed(target, reg.size), narrowed(value, reg.size));
  }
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

void StubAssembler::seek_in_record(uint32_t offset) {
  add_constant(kRecord, kRecord, static_cast<int32_t>(offset - record_offset_));
  record_offset_ = offset;
}

Mem StubAssembler::in_record(uint32_t offset) {
  if (offset - record_offset_ > kFarthestInRecord) seek_in_record(offset);
  return ptr(kRecord, static_cast<int32_t>(offset - record_offset_));
}

void StubAssembler::call_trampoline(void (*trampoline)()) {
  const Mem link = ptr(sp, resume_ ? FRAME_X30 : FRAME_RETURN);
  str(x30, link);
  load_constant(x30, address_of(trampoline));
  blr(x30);
  ldr(x30, link);
}

void StubAssembler::call_hit_safe(uint64_t function) {
  load_constant(kValue, function);
  call_trampoline(jitprobe_call_hit_safe);
}

}  // namespace jitprobe::aarch64
