// A shape's stub: straight-line code that follows the protocol in runtime/lanes.h. The dispatcher
// has made the frame, and kEntry points to the site's DispatchEntry.
//
// It leaves the flags alone rather than save them: it branches with cbz and tbnz. A record is
// committed, and the lane released, with store-releases, so no other core sees either too early.
#include <sys/auxv.h>

#include <bit>

#include "jit/backend/aarch64/captures.h"
#include "jit/backend/aarch64/filter.h"
#include "jit/backend/aarch64/sites.h"
#include "jit/backend/aarch64/trampolines.h"
#include "jit/backend/backend.h"
#include "runtime/clock.h"
#include "runtime/counters.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"

namespace jitprobe::aarch64 {
namespace {

using namespace asmjit::a64;
using asmjit::Label;

// A store-release takes no offset.
static_assert(offsetof(Lane, user) == 0 && offsetof(format::ChunkHeader, fill) == 0);

class Stub {
 public:
  Stub(asmjit::CodeHolder& code, const Shape& shape) : a_(code, shape), shape_(shape) {}

  void emit() {
    // tbnz reaches only 32 KiB, so it goes by way of the stub's start.
    a_.bind(to_lacking_);
    a_.b(lacking_);
    a_.bind(to_busy_);
    a_.b(busy_);

    a_.save_scratch();
    filter(a_, shape_, done_);
    if (shape_.calls_back) {
      call_back();
    } else if (shape_.definition.kind == ProbeKind::count) {
      count();
    } else {
      record();
    }
    a_.bind(done_);
    a_.resume_program();
    a_.emit_deferred();
  }

 private:
  /// Leaves the lane's pointer at `needed` in kChunk.
  void claim_lane(int32_t needed) {
    a_.load_thread_local(kLane, offset_in_thread(current_lane));
    a_.ldr(kValue, ptr(kLane));
    a_.tbz(kValue, 63, to_busy_);
    a_.str(kLane, ptr(sp, FRAME_LANE));
    a_.add(kValue, sp, FRAME_LANE);
    a_.str(kValue, ptr(kLane));
    a_.bind(claimed_);
    a_.ldr(kChunk, ptr(kLane, needed));
    a_.cbz(kChunk, lacking_);
  }

  void release_lane() {
    a_.mov(kValue, kIdle);
    a_.stlr(kValue, ptr(kLane));
  }

  void begin_slow_path() {
    a_.bind(lacking_);
    release_lane();
    a_.bind(busy_);
  }

  /// Leaves the function's result in `target`, or goes on at done_ if that is null.
  void ask_runtime(const Gp& target, uint64_t function) {
    a_.call_hit_safe(function);
    a_.cbz(kValue, done_);
    a_.mov(target, kValue);
  }

  void ask_for_stack() {
    // A callback that a longjmp has left from this very place has its mark here.
    a_.str(xzr, ptr(sp, FRAME_MARK));
    a_.add(kRecord, sp, FRAME_LANE);
    ask_runtime(kLane, address_of(&lane_for_callback));
  }

  /// It does not come back.
  void enter_callback() {
    a_.restore_scratch();
    a_.load_constant(kValue, address_of(&jitprobe_enter_callback));
    a_.br(kValue);
  }

  void call_back() {
    claim_lane(offsetof(Lane, stack_top));
    enter_callback();
    a_.defer([this] {
      begin_slow_path();
      ask_for_stack();
      a_.b(claimed_);
    });
  }

  /// A signal makes an exclusive store fail, so the lane need not be idle.
  void count() {
    a_.load_thread_local(kLane, offset_in_thread(current_lane));
    a_.ldr(kRecord, ptr(kLane, offsetof(Lane, counters)));
    a_.cbz(kRecord, lacking_);
    a_.bind(claimed_);
    a_.ldr(kValue, ptr(sp, FRAME_NUMBER));
    a_.and_(kValue, kValue, kSlots - 1);
    a_.add(kRecord, kRecord, kValue, lsl(3));
    a_.increment(kRecord, kLane);
    a_.defer([this] {
      a_.bind(lacking_);
      a_.bind(busy_);
      ask_runtime(kRecord, address_of(&counters_of_lane));
      a_.b(claimed_);
    });
  }

  void record() {
    const uint32_t size = format::record_size(shape_.timed, shape_.definition.value_bytes);
    claim_lane(offsetof(Lane, chunk));
    reserve(size);
    store_header(size);
    if (shape_.timed) store_time(a_.in_record(sizeof(format::RecordHeader)));
    store_captures(a_, shape_.captures, format::values_offset(shape_.timed));
    commit(size);
    release_lane();
    a_.defer([this, size] { find_room(size); });
  }

  /// Sets kRecord.
  void reserve(uint32_t size) {
    a_.ldrh(kRecord.w(), ptr(kChunk));
    a_.add_constant(kValue, kRecord, static_cast<int32_t>(size));
    a_.tbnz(kValue.w(), std::countr_zero(format::kChunkSize), to_lacking_);
    a_.add(kRecord, kChunk, kRecord);
    a_.start_record();
  }

  void store_header(uint32_t size) {
    const auto header = std::bit_cast<uint64_t>(format::record_header(0, shape_.timed, size));
    a_.ldr(kEntry.w(), ptr(kEntry, offsetof(DispatchEntry, id)));
    a_.mov(kValue.w(), header >> 32);
    a_.stp(kEntry.w(), kValue.w(), a_.in_record(0));
  }

  void store_time(const Mem& to) {
    if (tracing::clock() != format::Clock::monotonic) {
      if (tracing::clock() == format::Clock::fenced_counter) a_.isb(Predicate::ISB::kSY);
      a_.mrs(kValue, Predicate::SysReg::kCNTVCT_EL0);
    } else {
      a_.call_hit_safe(address_of(&monotonic_ns));
    }
    a_.str(kValue, to);
  }

  void commit(uint32_t size) {
    a_.ldr(kValue, ptr(kChunk));
    a_.add_constant(kValue, kValue, static_cast<int32_t>(format::fill_of_event(size)));
    a_.stlr(kValue, ptr(kChunk));
  }

  /// The slow path of a record. With no recording it is still short.
  void find_room(uint32_t size) {
    const bool prints = shape_.definition.kind == ProbeKind::print;
    const Label not_recording = prints ? a_.newLabel() : done_;
    begin_slow_path();
    a_.load_constant(kValue, address_of(&active_recording));
    a_.ldr(kValue, ptr(kValue));
    a_.cbz(kValue, not_recording);
    a_.mov(kRecord, size);
    a_.str(kRecord, ptr(sp, FRAME_LANE));
    a_.add(kRecord, sp, FRAME_LANE);
    ask_runtime(kLane, address_of(&lane_for_record));
    a_.b(claimed_);
    if (!prints) return;

    a_.bind(not_recording);
    ask_for_stack();
    enter_callback();
  }

  StubAssembler a_;
  const Shape& shape_;
  const Label to_lacking_ = a_.newLabel();
  const Label to_busy_ = a_.newLabel();
  const Label lacking_ = a_.newLabel();  // a chunk, room, a stack or counters
  const Label busy_ = a_.newLabel();
  const Label claimed_ = a_.newLabel();
  const Label done_ = a_.newLabel();
};

}  // namespace
}  // namespace jitprobe::aarch64

namespace jitprobe::backend {

Bytes make_stub(const Shape& shape) {
  jitprobe_has_sve = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
  return assemble([&](asmjit::CodeHolder& code) { aarch64::Stub(code, shape).emit(); });
}

size_t stub_entry() { return size_t{2} * aarch64::kInstructionSize; }

const void* stub_that_skips() { return reinterpret_cast<const void*>(&jitprobe_skip_probe); }

}  // namespace jitprobe::backend
