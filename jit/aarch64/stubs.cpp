// A site's stub: straight-line code that follows the protocol in runtime/lanes.h.
//
// It leaves the flags alone rather than save them: it branches with cbz and tbnz. A record is
// committed, and the lane released, with store-releases, so no other core sees either too early.
#include <sys/auxv.h>

#include <array>
#include <bit>
#include <cstring>

#include "jit/aarch64/captures.h"
#include "jit/aarch64/sites.h"
#include "jit/aarch64/stub_assembler.h"
#include "jit/aarch64/trampolines.h"
#include "jit/backend.h"
#include "runtime/clock.h"
#include "runtime/fault_mask.h"
#include "runtime/lanes.h"
#include "runtime/recorder.h"

namespace jitprobe::aarch64 {
namespace {

using namespace asmjit::a64;
using asmjit::Label;

// A store-release takes no offset.
static_assert(offsetof(Lane, idle) == 0 && offsetof(format::ChunkHeader, fill) == 0);

CondCode condition_code(Comparison comparison) {
  using enum CondCode;
  static constexpr std::array kCodes = {kEQ, kNE, kLT, kLE, kGT, kGE, kLO, kLS, kHI, kHS};
  return kCodes[static_cast<size_t>(comparison)];
}

class Stub {
 public:
  Stub(asmjit::CodeHolder& code, const Site& site, std::optional<uintptr_t> resume)
      : a_(code, site.stub_reads_memory(), resume), site_(site) {}

  void emit() {
    enter();
    if (site_.condition) test_condition(*site_.condition);
    if (site_.definition.every > 1) test_turn();
    if (site_.stub_reads_memory()) check_faults_arrive();
    claim_lane();
    if (site_.needs_callback()) {
      call_back();
    } else if (site_.definition.kind == ProbeKind::count) {
      count();
    } else {
      record();
    }
    leave();
    a_.emit_deferred();
  }

 private:
  void enter() {
    a_.embedUInt32(0);
    a_.bind(to_lacking_);
    a_.b(lacking_);
    a_.b(switched_off_);
    a_.nop();
    a_.open_frame();
  }

  /// Whatever comes to release_ has left in kValue a word that is not zero, and so means idle.
  void leave() {
    a_.bind(release_);
    a_.stlr(kValue.w(), ptr(kLane));
    a_.bind(done_);
    a_.close_frame();
    a_.bind(switched_off_);
    const auto way_back = static_cast<uint32_t>(a_.offset());
    std::memcpy(a_.bufferData(), &way_back, sizeof way_back);
    a_.resume_program();
  }

  /// The one part that needs the flags. It keeps them in kLane meanwhile.
  void test_condition(const Condition& condition) {
    const uint32_t size = condition.reg.size;
    const Gp value = a_.program_value(condition.reg, kValue);
    a_.mov(kChunk, condition.value);
    a_.mrs(kLane, Predicate::SysReg::kNZCV);
    a_.cmp(narrowed(value, size), narrowed(kChunk, size));
    a_.cset(kValue, condition_code(condition.comparison));
    a_.msr(Predicate::SysReg::kNZCV, kLane);
    a_.cbz(kValue, done_);
  }

  void test_turn() {
    const Gp hits = x12;
    const Gp every = x13;
    const Gp address = x14;
    const Label again = a_.newLabel();
    a_.load_constant(address, address_of(&site_.hits));
    a_.bind(again);
    a_.ldxr(hits, ptr(address));
    a_.add(kValue, hits, 1);
    a_.stxr(every.w(), kValue, ptr(address));
    a_.cbnz(every.w(), again);
    a_.mov(every, site_.definition.every);
    a_.udiv(kValue, hits, every);
    a_.msub(kValue, kValue, every, hits);
    a_.cbnz(kValue, done_);
  }

  /// `base` plus an offset that is a multiple of `size`. May change `base`.
  Mem far_slot(const Gp& base, uint64_t offset, uint32_t size) {
    const uint64_t near = offset % (uint64_t{4096} * size);
    a_.add_constant(base, base, static_cast<int32_t>(offset - near));
    return ptr(base, static_cast<int32_t>(near));
  }

  void load_thread_local(const Gp& target, const auto& variable) {
    a_.mrs(target, Predicate::SysReg::kTPIDR_EL0);
    a_.load(target, far_slot(target, offset_in_thread(variable), sizeof variable), sizeof variable);
  }

  /// Where a fault would end the program, C++ captures the items instead, with more care.
  void check_faults_arrive() {
    const Label unsure = a_.newLabel();
    const Label checked = a_.newLabel();
    load_thread_local(kValue, faults_arrive);
    a_.cbz(kValue, unsure);
    a_.bind(checked);
    a_.defer([this, unsure, checked] {
      a_.bind(unsure);
      a_.call_hit_safe(address_of(&check_fault_mask));
      a_.cbnz(kValue, checked);
      leave_it_to_cpp();
    });
  }

  void claim_lane() {
    load_thread_local(kLane, current_lane);
    a_.ldr(kValue.w(), ptr(kLane));
    a_.cbz(kValue, busy_);
    a_.str(wzr, ptr(kLane));
    a_.bind(claimed_);
  }

  /// Loads a pointer of the lane's into kChunk, and takes the slow path if it is null.
  void load_from_lane(size_t offset) {
    static_assert(sizeof(Lane) <= size_t{4096} * 8, "one load reaches all of a lane");
    a_.ldr(kChunk, ptr(kLane, static_cast<int32_t>(offset)));
    a_.cbz(kChunk, lacking_);
  }

  /// Asks the runtime for a busy lane, and goes on at done_ if there is none.
  void ask_for_lane(uint64_t function, uint32_t argument) {
    a_.mov(kChunk, argument);
    a_.call_hit_safe(function);
    a_.cbz(kValue, done_);
    a_.mov(kLane, kValue);
  }

  void begin_slow_path() {
    a_.bind(lacking_);
    a_.mov(kValue.w(), 1);
    a_.stlr(kValue.w(), ptr(kLane));
    a_.bind(busy_);
  }

  /// The slow path of a stub that writes to the trace. With no recording it is still short.
  void defer_slow_path(uint64_t function, uint32_t argument) {
    a_.defer([this, function, argument] {
      const bool prints = site_.definition.kind == ProbeKind::print;
      const Label not_recording = prints ? a_.newLabel() : done_;
      begin_slow_path();
      a_.load_constant(kValue, address_of(&active_recording));
      a_.ldr(kValue, ptr(kValue));
      a_.cbz(kValue, not_recording);
      ask_for_lane(function, argument);
      a_.b(claimed_);
      if (prints) {
        a_.bind(not_recording);
        leave_it_to_cpp();
      }
    });
  }

  void leave_it_to_cpp() {
    ask_for_lane(address_of(&lane_for_callback), 0);
    enter_callback();
    a_.b(release_);
  }

  void enter_callback() {
    a_.load_constant(x13, address_of(&site_));
    a_.load_widened(x14, {.bank = RegisterBank::pc});
    a_.call_trampoline(jitprobe_enter_callback);
    a_.mov(kValue.w(), 1);
  }

  void call_back() {
    load_from_lane(offsetof(Lane, stack_top));
    enter_callback();
    a_.defer([this] {
      begin_slow_path();
      ask_for_lane(address_of(&lane_for_callback), 0);
      a_.b(claimed_);
    });
  }

  void count() {
    const CounterPlace place(site_.definition.counter);
    load_from_lane(place.pointer_in_lane);
    const Mem counter = far_slot(kChunk, place.offset_in_chunk, 8);
    a_.ldr(kValue, counter);
    a_.add(kValue, kValue, 1);
    a_.str(kValue, counter);
    a_.mov(kValue.w(), 1);
    defer_slow_path(address_of(&lane_for_counter), place.chunk);
  }

  void record() {
    const uint32_t size = format::record_size(site_.timed, site_.definition.value_bytes);
    reserve(size);
    const auto header = format::record_header(site_.definition.id, site_.timed, size);
    a_.load_constant(kValue, std::bit_cast<uint64_t>(header));
    a_.str(kValue, a_.in_record(0));
    if (site_.timed) store_time(a_.in_record(sizeof header));
    store_captures(a_, site_.captures, format::values_offset(site_.timed));
    commit(size);
    defer_slow_path(address_of(&lane_for_record), size);
  }

  /// Sets kChunk and kRecord. tbnz reaches only 32 KiB, so it goes by way of the stub's start.
  void reserve(uint32_t size) {
    load_from_lane(offsetof(Lane, chunk));
    a_.ldrh(kRecord.w(), ptr(kChunk));
    a_.add_constant(kValue, kRecord, static_cast<int32_t>(size));
    a_.tbnz(kValue.w(), std::countr_zero(format::kChunkSize), to_lacking_);
    a_.add(kRecord, kChunk, kRecord);
  }

  void store_time(const Mem& to) {
    if (recorder::clock() == format::Clock::counter) {
      a_.mrs(kValue, Predicate::SysReg::kCNTVCT_EL0);
    } else {
      a_.call_hit_safe(address_of(&monotonic_ns));
    }
    a_.str(kValue, to);
  }

  /// Leaves the fill in kValue. Its low bits count the chunk's header, so they are not zero.
  void commit(uint32_t size) {
    a_.ldr(kValue, ptr(kChunk));
    a_.add_constant(kValue, kValue, static_cast<int32_t>(format::fill_of_event(size)));
    a_.stlr(kValue, ptr(kChunk));
  }

  StubAssembler a_;
  const Site& site_;
  const Label to_lacking_ = a_.newLabel();
  const Label lacking_ = a_.newLabel();  // the lane is ours, but lacks a chunk, room or a stack
  const Label busy_ = a_.newLabel();
  const Label claimed_ = a_.newLabel();
  const Label release_ = a_.newLabel();
  const Label done_ = a_.newLabel();
  const Label switched_off_ = a_.newLabel();
};

}  // namespace
}  // namespace jitprobe::aarch64

namespace jitprobe::backend {

Bytes make_stub(const Site& site, std::optional<uintptr_t> resume) {
  jitprobe_has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
  return assemble([&](asmjit::CodeHolder& code) { aarch64::Stub(code, site, resume).emit(); });
}

}  // namespace jitprobe::backend
