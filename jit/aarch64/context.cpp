// A callback's view of the saved state.
#include <jitprobe/aarch64.h>
#include <jitprobe/context.h>

#include "jit/aarch64/layout.h"
#include "jit/aarch64/state.h"
#include "jit/hit.h"
#include "jit/registers.h"
#include "jit/sanitizer_stack.h"
#include "probes/capture.h"

namespace jitprobe {
namespace {

using State = Context::State;
static_assert(offsetof(State, gprs) == STATE_GPRS && offsetof(State, pc) == STATE_PC &&
              offsetof(State, nzcv) == STATE_NZCV && offsetof(State, fpcr) == STATE_FPCR &&
              offsetof(State, fpsr) == STATE_FPSR &&
              offsetof(State, vector_size) == STATE_VECTOR_SIZE &&
              offsetof(State, lane) == STATE_LANE && offsetof(State, vectors) == STATE_VECTORS &&
              sizeof(State) == STATE_SIZE);
static_assert(offsetof(Lane, idle) == 0 && offsetof(Lane, in_callback) == LANE_IN_CALLBACK &&
              offsetof(Lane, stack_top) == LANE_STACK_TOP);

constexpr uint64_t kNzcvBits = 0xf000'0000;
constexpr uint64_t kStackAlignment = 16;

void run_callback(const Site& site, State& state) {
  const SanitizerStack stack(state.lane->stack_top);
  Context context(state);
  handle_hit(site, context);
  state.nzcv &= kNzcvBits;
}

}  // namespace

uint64_t& Context::gpr(uint32_t id) {
  if (id >= state_.gprs.size()) throw no_general_register(id);
  return state_.gprs[id];
}

uint64_t& Context::pc() { return state_.pc; }
uint64_t& Context::sp() { return state_.gprs[aarch64::kSp]; }
uint64_t& Context::flags() { return state_.nzcv; }
uint32_t& Context::fp_control() { return state_.fpcr; }

uint32_t& fp_status(Context& context) {
  const Register fpsr{.bank = RegisterBank::flags, .id = aarch64::kFpsr};
  return *static_cast<uint32_t*>(saved_register(fpsr, context, sizeof(uint32_t)));
}

std::span<std::byte> Context::vector(uint32_t id, size_t size) {
  if (id >= aarch64::kVectorCount || size > aarch64::kNeonSize) {
    throw no_vector_register(id, size);
  }
  return std::span(state_.vectors).subspan(id * state_.vector_size, size);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a member for x86-64
uint64_t& Context::mask(uint32_t id) { throw no_mask_register(id); }

/// Returns only if the stub can end the probe: at the same pc, and with a frame that it can
/// address.
extern "C" void jitprobe_run_callback(const Site& site, State& state) noexcept {
  const uint64_t first_pc = state.pc;
  run_callback(site, state);
  if (state.pc != first_pc || state.gprs[aarch64::kSp] % kStackAlignment != 0) {
    aarch64::resume_by_sigreturn(state);
  }
}

}  // namespace jitprobe
