// A shape's stub: straight-line code that follows the protocol in runtime/lanes.h. The dispatcher
// has made the frame, and rcx points to the site's DispatchEntry.
//
// Where it can, it leaves the flags alone rather than save them: it computes with lea, mov and
// bswap, and branches with jrcxz. That reaches only 128 bytes, so the stub starts with jumps for it
// to use.
#include <bit>

#include "jit/backend/backend.h"
#include "jit/backend/x86_64/captures.h"
#include "jit/backend/x86_64/cpu.h"
#include "jit/backend/x86_64/filter.h"
#include "jit/backend/x86_64/trampolines.h"
#include "runtime/clock.h"
#include "runtime/counters.h"
#include "runtime/lanes.h"
#include "runtime/tracing.h"

namespace jitprobe::x86_64 {
namespace {

constexpr int32_t kPrefetchDistance = 1024;

using namespace asmjit::x86;
using asmjit::Label;

constexpr size_t kStubEntry = 16;
static_assert(FRAME_LANE == 0);

class Stub {
 public:
  Stub(asmjit::CodeHolder& code, const Shape& shape) : a_(code, shape), shape_(shape) {}

  void emit() {
    for (const Branch& branch : {busy_, lacking_}) {
      a_.bind(branch.near);
      a_.jmp(branch.far);
    }
    a_.embedUInt8(0xcc, kStubEntry - a_.offset());

    a_.save_flags();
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
  struct Branch {
    Label near;
    Label far;
  };

  void jump_if_no_rcx(const Branch& branch) {
    if (a_.has_flags()) {
      a_.test(rcx, rcx);
      a_.jz(branch.far);
    } else {
      a_.jecxz(rcx, branch.near);
    }
  }

  void jump_on_rcx(const Label& if_set, const Label& if_zero) {
    const Label zero = a_.newLabel();
    a_.jecxz(rcx, zero);
    a_.jmp(if_set);
    a_.bind(zero);
    a_.jmp(if_zero);
  }

  /// Leaves the lane in rax and in the frame, and the pointer of it at `needed` in rcx.
  void claim_lane(int32_t needed) {
    a_.mov(rax, thread_local_slot(current_lane));
    a_.movzx(ecx, byte_ptr(rax, offsetof(Lane, user) + 7));
    jump_if_no_rcx(busy_);
    a_.mov(frame(FRAME_LANE), rax);
    a_.mov(ptr(rax, offsetof(Lane, user)), rsp);
    a_.bind(claimed_);
    a_.mov(rcx, ptr(rax, needed));
    jump_if_no_rcx(lacking_);
  }

  void release_lane() {
    a_.mov(rax, frame(FRAME_LANE));
    a_.mov(qword_ptr(rax, offsetof(Lane, user)), static_cast<int64_t>(kIdle));
  }

  void begin_slow_path() {
    a_.bind(lacking_.far);
    release_lane();
    a_.bind(busy_.far);
  }

  /// Goes on at `then` with the function's result in rax and rcx, or at done_ if that is null.
  void ask_runtime(uint64_t function, const Label& then) {
    a_.call_hit_safe(function);
    a_.mov(rcx, rax);
    jump_on_rcx(then, done_);
  }

  void ask_for_stack(const Label& then) {
    // A callback that a longjmp has left from this very place has its mark here.
    a_.mov(qword_ptr(rsp, FRAME_MARK), 0);
    a_.mov(rdx, rsp);
    ask_runtime(address_of(&lane_for_callback), then);
  }

  /// The lane is in rax. It does not come back.
  void enter_callback() {
    a_.mov(rdx, rax);
    a_.restore_flags();
    a_.mov(rax, address_of(&jitprobe_enter_callback));
    a_.jmp(rax);
  }

  void call_back() {
    claim_lane(offsetof(Lane, stack_top));
    enter_callback();
    a_.defer([this] {
      begin_slow_path();
      ask_for_stack(claimed_);
    });
  }

  /// One instruction adds, so a signal handler can't come between, and the lane need not be idle.
  void count() {
    a_.mov(rax, thread_local_slot(current_lane));
    a_.mov(rcx, ptr(rax, offsetof(Lane, counters)));
    jump_if_no_rcx(lacking_);
    a_.bind(claimed_);
    a_.mov(edx, frame(FRAME_NUMBER));
    a_.and_(edx, kSlots - 1);
    a_.inc(qword_ptr(rcx, rdx, 3));
    a_.defer([this] {
      a_.bind(lacking_.far);
      a_.bind(busy_.far);
      ask_runtime(address_of(&counters_of_lane), claimed_);
    });
  }

  void record() {
    const uint32_t size = format::record_size(shape_.timed, shape_.definition.value_bytes);
    a_.mov(edx, ptr(rcx, offsetof(DispatchEntry, id)));
    claim_lane(offsetof(Lane, chunk));
    reserve(size);
    a_.mov(rax, std::bit_cast<uint64_t>(format::record_header(0, shape_.timed, size)));
    a_.lea(rax, ptr(rax, rdx));
    a_.mov(ptr(rcx), rax);
    // The recorder's core has had these lines last.
    for (int32_t line = 0; line < std::min(static_cast<int32_t>(size), kPrefetchDistance / 4);
         line += 64) {
      a_.prefetchw(ptr(rcx, kPrefetchDistance + line));
    }
    if (shape_.timed) store_time(ptr(rcx, sizeof(format::RecordHeader)));
    store_captures(a_, shape_.captures,
                   ptr(rcx, static_cast<int32_t>(format::values_offset(shape_.timed))));
    commit(size);
    release_lane();
    a_.defer([this, size] { find_room(size); });
  }

  /// Turns the chunk's address in rcx into the record's.
  void reserve(uint32_t size) {
    a_.mov(frame(FRAME_CHUNK), rcx);
    a_.movzx(eax, word_ptr(rcx, offsetof(format::ChunkHeader, fill)));
    a_.lea(rax, ptr(rcx, rax));
    a_.movzx(ecx, ax);
    a_.lea(ecx, ptr(rcx, static_cast<int32_t>(size - format::kChunkSize)));  // negative if it fits
    a_.bswap(ecx);
    a_.movzx(ecx, cl);
    jump_if_no_rcx(lacking_);
    a_.mov(rcx, rax);
  }

  void store_time(const Mem& to) {
    if (tracing::clock() != format::Clock::monotonic) {
      if (tracing::clock() == format::Clock::fenced_counter) a_.lfence();
      a_.rdtsc(edx, eax);
      a_.mov(to, eax);
      a_.mov(to.cloneAdjusted(4), edx);
    } else {
      a_.call_hit_safe(address_of(&monotonic_ns));
      a_.mov(to, rax);
    }
  }

  /// A session's end may have cleared the lane's pointer to the chunk by now.
  void commit(uint32_t size) {
    const Mem fill = ptr(rcx, offsetof(format::ChunkHeader, fill));
    a_.mov(rcx, frame(FRAME_CHUNK));
    a_.mov(rax, fill);
    a_.lea(rax, ptr(rax, static_cast<int32_t>(format::fill_of_event(size))));
    a_.mov(fill, rax);
  }

  /// The slow path of a record. With no recording it is still short.
  void find_room(uint32_t size) {
    const bool prints = shape_.definition.kind == ProbeKind::print;
    const Label recording = a_.newLabel();
    const Label not_recording = prints ? a_.newLabel() : done_;
    const Label has_room = a_.newLabel();
    begin_slow_path();
    a_.mov(rcx, address_of(&active_recording));
    a_.mov(rcx, ptr(rcx));
    jump_on_rcx(recording, not_recording);
    a_.bind(recording);
    a_.mov(frame(FRAME_KEPT), rdx);
    a_.mov(qword_ptr(rsp, FRAME_LANE), size);
    a_.mov(rdx, rsp);
    ask_runtime(address_of(&lane_for_record), has_room);
    a_.bind(has_room);
    a_.mov(rdx, frame(FRAME_KEPT));
    a_.jmp(claimed_);
    if (!prints) return;

    const Label has_stack = a_.newLabel();
    a_.bind(not_recording);
    ask_for_stack(has_stack);
    a_.bind(has_stack);
    enter_callback();
  }

  StubAssembler a_;
  const Shape& shape_;
  const Branch busy_ = {a_.newLabel(), a_.newLabel()};
  const Branch lacking_ = {a_.newLabel(), a_.newLabel()};  // a chunk, room, a stack or counters
  const Label claimed_ = a_.newLabel();
  const Label done_ = a_.newLabel();
};

}  // namespace
}  // namespace jitprobe::x86_64

namespace jitprobe::backend {

static_assert(offsetof(DispatchTables, stubs) == TABLES_STUBS && sizeof(DispatchEntry) == 8);

Bytes make_stub(const Shape& shape) {
  x86_64::cpu();  // The trampolines read what it finds.
  return assemble([&](asmjit::CodeHolder& code) { x86_64::Stub(code, shape).emit(); });
}

size_t stub_entry() { return x86_64::kStubEntry; }

const void* stub_that_skips() { return reinterpret_cast<const void*>(&jitprobe_skip_probe); }

}  // namespace jitprobe::backend
