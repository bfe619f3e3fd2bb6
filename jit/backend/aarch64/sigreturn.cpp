// Going on at a pc that a callback chose. Each branch to a computed address takes a register, and
// the program may need them all. Only the kernel can load pc too, as it does after a signal
// handler. So this builds the frame of a signal, as <asm/sigcontext.h> lays it out.
#include <sys/auxv.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "jit/backend/aarch64/state.h"
#include "jit/backend/aarch64/trampolines.h"
#include "runtime/hit_safe.h"

namespace jitprobe::aarch64 {
namespace {

/// The kernel's, which ends where the records of its context begin. A null record ends each list.
struct SignalFrame {
  std::array<std::byte, sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.__reserved)> start;
  fpsimd_context neon;
  extra_context extra;  ///< SVE may not fit into the room for ordinary records
  std::array<std::byte, 16> end_of_ordinary_records;
  sve_context sve;
  std::array<std::byte, kLargestSveState + 16> sve_state;
};

/// The parts of PSTATE, other than NZCV, that a program can set.
uint64_t processor_modes() {
  const uint64_t features = getauxval(AT_HWCAP);
  uint64_t dit = 0;
  uint64_t ssbs = 0;
  if ((features & HWCAP_DIT) != 0) asm volatile("mrs %0, s3_3_c4_c2_5" : "=r"(dit));
  if ((features & HWCAP_SSBS) != 0) asm volatile("mrs %0, s3_3_c4_c2_6" : "=r"(ssbs));
  return dit | ssbs;
}

void put_general_state(SignalFrame& frame, const State& state) {
  ucontext_t context{};
  std::copy_n(state.gprs.begin(), kSp, context.uc_mcontext.regs);
  context.uc_mcontext.sp = state.gprs[kSp];
  context.uc_mcontext.pc = state.pc;
  context.uc_mcontext.pstate = state.nzcv | processor_modes();
  system_call(SYS_sigaltstack, 0, &context.uc_stack);
  // No handler may take the lane, and with it this stack, before the kernel has read the frame.
  const uint64_t all_signals = UINT64_MAX;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &context.uc_sigmask,
              sizeof all_signals);
  std::memcpy(&frame.start[sizeof(siginfo_t)], &context, frame.start.size() - sizeof(siginfo_t));
}

void put_neon_state(SignalFrame& frame, const State& state) {
  frame.neon.head = {.magic = FPSIMD_MAGIC, .size = sizeof frame.neon};
  frame.neon.fpsr = state.fpsr;
  frame.neon.fpcr = state.fpcr;
  for (uint32_t id = 0; id < kVectorCount; ++id) {
    std::memcpy(&frame.neon.vregs[id], &state.vectors[id * state.vector_size], kNeonSize);
  }
}

void put_sve_state(SignalFrame& frame, const State& state) {
  const size_t size = sve_state_size(state.vector_size);
  const auto record_size = static_cast<uint32_t>((sizeof frame.sve + size + 15) / 16 * 16);
  frame.extra.head = {.magic = EXTRA_MAGIC, .size = sizeof frame.extra};
  frame.extra.datap = reinterpret_cast<uintptr_t>(&frame.sve);
  frame.extra.size = record_size + 16;
  frame.sve.head = {.magic = SVE_MAGIC, .size = record_size};
  frame.sve.vl = static_cast<uint16_t>(state.vector_size);
  std::copy_n(state.vectors.begin(), size, frame.sve_state.begin());
}

}  // namespace

// A sanitizer would leave this frame poisoned, since the function never returns.
[[gnu::no_sanitize_address]] void resume_by_sigreturn(const State& state) noexcept {
  SignalFrame frame{};
  put_neon_state(frame, state);
  if (jitprobe_has_sve) put_sve_state(frame, state);
  put_general_state(frame, state);
  state.lane->callback_mark.store(nullptr, std::memory_order_relaxed);
  state.lane->release();
  jitprobe_sigreturn(&frame);
}

}  // namespace jitprobe::aarch64
