// A site's stub: straight-line code that follows the protocol in runtime/lanes.h.
//
// It leaves the flags alone rather than save them: it computes with lea, mov and bswap, and
// branches with jrcxz. That reaches only 128 bytes, so the stub starts with jumps for it to
// use.
#include <array>
#include <bit>

#include "jit/backend.h"
#include "jit/x86_64/captures.h"
#include "jit/x86_64/cpu.h"
#include "jit/x86_64/sites.h"
#include "jit/x86_64/stub_assembler.h"
#include "jit/x86_64/trampolines.h"
#include "runtime/clock.h"
#include "runtime/fault_mask.h"
#include "runtime/lanes.h"
#include "runtime/recorder.h"

namespace jitprobe::x86_64 {
namespace {

using namespace asmjit::x86;
using asmjit::Label;

constexpr Gp kLane = rsi;

Mem lane_idle() { return dword_ptr(kLane, offsetof(Lane, idle)); }

Mem thread_local_slot(const auto& variable) {
  Mem slot = ptr_abs(offset_in_thread(variable));
  slot.setSegment(fs);
  return slot;
}

std::vector<Gp> scratch_registers(const Site& site) {
  if (site.stub_reads_memory()) return {rax, rcx, rdx, rsi, rdi};
  return {rax, rcx, rdx, rsi};
}

CondCode condition_code(Comparison comparison) {
  using enum CondCode;
  static constexpr std::array kCodes = {kE, kNE, kL, kLE, kG, kGE, kB, kBE, kA, kAE};
  return kCodes[static_cast<size_t>(comparison)];
}

class Stub {
 public:
  Stub(asmjit::CodeHolder& code, const Site& site, std::optional<uintptr_t> resume)
      : a_(code, scratch_registers(site), resume), site_(site) {}

  void emit() {
    enter();
    if (site_.condition || site_.definition.every > 1) filter();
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
    a_.bind(to_unsure_);
    a_.jmp(site_.stub_reads_memory() ? unsure_ : done_);
    a_.bind(to_lacking_);
    a_.jmp(lacking_);
    a_.bind(to_busy_);
    a_.jmp(busy_);
    a_.embedUInt8(0, kStubEntry - a_.offset());

    a_.embed(kSwitchStart.data(), kSwitchStart.size());
    a_.jmp(switched_off_);
    a_.open_frame();
  }

  void leave() {
    a_.bind(release_);
    a_.mov(lane_idle(), 1);
    a_.bind(done_);
    a_.close_frame();
    a_.bind(switched_off_);
    a_.resume_program();
    const auto end = static_cast<uint32_t>(a_.offset());
    std::memcpy(a_.bufferData() + kStubEntry - sizeof end, &end, sizeof end);
  }

  /// The one part that needs the flags. It keeps them in rsi meanwhile.
  void filter() {
    const Label start = a_.newLabel();
    const Label passed = a_.newLabel();
    a_.jmp(start);
    a_.bind(passed);
    a_.defer([this, start, passed] {
      const Label failed = a_.newLabel();
      a_.bind(start);
      save_flags();
      if (site_.condition) test_condition(*site_.condition, failed);
      if (site_.definition.every > 1) test_turn(failed);
      restore_flags();
      a_.jmp(passed);
      a_.bind(failed);
      restore_flags();
      a_.jmp(done_);
    });
  }

  void save_flags() {
    if (cpu().has_lahf) {
      a_.lahf(ah);
      a_.seto(al);
      a_.mov(esi, eax);
    } else {
      a_.pushfq();
      a_.pop(rsi);
    }
  }

  void restore_flags() {
    if (cpu().has_lahf) {
      a_.mov(eax, esi);
      a_.add(al, 0x7f);  // overflows if al is 1
      a_.sahf(ah);
    } else {
      a_.push(rsi);
      a_.popfq();
    }
  }

  void test_condition(const Condition& condition, const Label& failed) {
    const Gp value = a_.program_value(condition.reg, rcx);
    a_.mov(rdx, condition.value);
    a_.cmp(narrowed(value, condition.reg.size), narrowed(rdx, condition.reg.size));
    a_.j(negateCond(condition_code(condition.comparison)), failed);
  }

  void test_turn(const Label& failed) {
    a_.mov(rcx, address_of(&site_.hits));
    a_.mov(eax, 1);
    a_.lock().xadd(ptr(rcx), rax);
    a_.mov(ecx, site_.definition.every);
    a_.xor_(edx, edx);
    a_.div(rdx, rax, rcx);
    a_.test(edx, edx);
    a_.jnz(failed);
  }

  /// Where a fault would end the program, C++ captures the items instead, with more care.
  void check_faults_arrive() {
    const Label checked = a_.newLabel();
    a_.mov(ecx, thread_local_slot(faults_arrive));
    a_.jecxz(rcx, to_unsure_);
    a_.bind(checked);
    a_.defer([this, checked] {
      const Label blocked = a_.newLabel();
      a_.bind(unsure_);
      a_.call_hit_safe(address_of(&check_fault_mask), 0);
      a_.mov(rcx, rax);
      jump_on_rcx(checked, blocked);
      a_.bind(blocked);
      leave_it_to_cpp();
    });
  }

  void claim_lane() {
    a_.mov(kLane, thread_local_slot(current_lane));
    a_.mov(ecx, lane_idle());
    a_.jecxz(rcx, to_busy_);
    a_.mov(lane_idle(), 0);
    a_.bind(claimed_);
  }

  /// Loads a pointer of the lane's into rcx, and takes the slow path if it is null.
  void load_from_lane(size_t offset) {
    a_.mov(rcx, ptr(kLane, static_cast<int32_t>(offset)));
    a_.jecxz(rcx, to_lacking_);
  }

  /// Asks the runtime for a busy lane, and goes on at `then`, or at done_ if there is none.
  void ask_for_lane(uint64_t function, uint32_t argument, const Label& then) {
    a_.call_hit_safe(function, argument);
    a_.mov(kLane, rax);
    a_.mov(rcx, rax);
    jump_on_rcx(then, done_);
  }

  void jump_on_rcx(const Label& if_set, const Label& if_zero) {
    const Label zero = a_.newLabel();
    a_.jecxz(rcx, zero);
    a_.jmp(if_set);
    a_.bind(zero);
    a_.jmp(if_zero);
  }

  void begin_slow_path() {
    a_.bind(lacking_);
    a_.mov(lane_idle(), 1);
    a_.bind(busy_);
  }

  /// The slow path of a stub that writes to the trace. With no recording it is still short.
  void defer_slow_path(uint64_t function, uint32_t argument) {
    a_.defer([this, function, argument] {
      const Label recording = a_.newLabel();
      const bool prints = site_.definition.kind == ProbeKind::print;
      const Label not_recording = prints ? a_.newLabel() : done_;
      begin_slow_path();
      a_.mov(rcx, address_of(&active_recording));
      a_.mov(rcx, ptr(rcx));
      jump_on_rcx(recording, not_recording);
      a_.bind(recording);
      ask_for_lane(function, argument, claimed_);
      if (prints) {
        a_.bind(not_recording);
        leave_it_to_cpp();
      }
    });
  }

  void leave_it_to_cpp() {
    const Label has_stack = a_.newLabel();
    ask_for_lane(address_of(&lane_for_callback), 0, has_stack);
    a_.bind(has_stack);
    enter_callback();
    a_.jmp(release_);
  }

  void enter_callback() {
    a_.put_pc_in_frame();
    a_.mov(rdx, address_of(&site_));
    a_.mov(rax, address_of(&jitprobe_enter_callback));
    a_.call(rax);
  }

  void call_back() {
    load_from_lane(offsetof(Lane, stack_top));
    enter_callback();
    a_.defer([this] {
      begin_slow_path();
      ask_for_lane(address_of(&lane_for_callback), 0, claimed_);
    });
  }

  void count() {
    const CounterPlace place(site_.definition.counter);
    load_from_lane(place.pointer_in_lane);
    add(ptr(rcx, static_cast<int32_t>(place.offset_in_chunk)), 1);
    defer_slow_path(address_of(&lane_for_counter), place.chunk);
  }

  void record() {
    const uint32_t size = format::record_size(site_.timed, site_.definition.value_bytes);
    reserve(size);
    const auto header = format::record_header(site_.definition.id, site_.timed, size);
    a_.mov(rax, std::bit_cast<uint64_t>(header));
    a_.mov(ptr(rcx), rax);
    if (site_.timed) store_time(ptr(rcx, sizeof header));
    for (const Capture& capture : site_.captures) {
      store_capture(a_, capture, static_cast<int32_t>(format::values_offset(site_.timed)));
    }
    commit(size);
    defer_slow_path(address_of(&lane_for_record), size);
  }

  /// Leaves the record's address in rcx, and the chunk's in rdx.
  void reserve(uint32_t size) {
    load_from_lane(offsetof(Lane, chunk));
    a_.mov(rdx, rcx);
    a_.movzx(eax, word_ptr(rcx, offsetof(format::ChunkHeader, fill)));
    a_.lea(ecx, ptr(rax, static_cast<int32_t>(size - format::kChunkSize)));  // negative if it fits
    a_.bswap(ecx);
    a_.movzx(ecx, cl);
    a_.jecxz(rcx, to_lacking_);
    a_.lea(rcx, ptr(rdx, rax));
  }

  void store_time(const Mem& to) {
    if (recorder::clock() == format::Clock::counter) {
      a_.rdtsc(edx, eax);
      a_.mov(to, eax);
      a_.mov(to.cloneAdjusted(4), edx);
    } else {
      a_.call_hit_safe(address_of(&monotonic_ns), 0);
      a_.mov(to, rax);
    }
  }

  /// A session's end may have cleared the lane's pointer to the chunk. But a chunk is aligned to
  /// its size, 64 KiB, so the record's address leads to it too.
  void commit(uint32_t size) {
    const bool rdx_is_kept = !site_.timed && !site_.stub_reads_memory();
    if (!rdx_is_kept) a_.mov(cx, 0);
    add(ptr(rdx_is_kept ? rdx : rcx, offsetof(format::ChunkHeader, fill)),
        format::fill_of_event(size));
  }

  void add(const Mem& target, uint32_t amount) {
    a_.mov(rax, target);
    a_.lea(rax, ptr(rax, static_cast<int32_t>(amount)));
    a_.mov(target, rax);
  }

  StubAssembler a_;
  const Site& site_;
  const Label to_unsure_ = a_.newLabel();
  const Label unsure_ = a_.newLabel();  // whether a fault would reach the guard
  const Label to_lacking_ = a_.newLabel();
  const Label to_busy_ = a_.newLabel();
  const Label lacking_ = a_.newLabel();  // the lane is ours, but lacks a chunk, room or a stack
  const Label busy_ = a_.newLabel();
  const Label claimed_ = a_.newLabel();
  const Label release_ = a_.newLabel();
  const Label done_ = a_.newLabel();
  const Label switched_off_ = a_.newLabel();
};

}  // namespace
}  // namespace jitprobe::x86_64

namespace jitprobe::backend {

Bytes make_stub(const Site& site, std::optional<uintptr_t> resume) {
  x86_64::cpu();  // The trampolines read what it finds.
  return assemble([&](asmjit::CodeHolder& code) { x86_64::Stub(code, site, resume).emit(); });
}

}  // namespace jitprobe::backend
