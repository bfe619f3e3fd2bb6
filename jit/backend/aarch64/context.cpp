// A callback's view of the saved state.
#include "jit/backend/aarch64/layout.h"
#include "jit/backend/aarch64/state.h"
#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/callbacks/hit.h"
#include "jit/callbacks/sanitizer_stack.h"

namespace jitprobe::backend {
namespace {

using namespace aarch64;

static_assert(offsetof(State, gprs) == STATE_GPRS && offsetof(State, pc) == STATE_PC &&
              offsetof(State, nzcv) == STATE_NZCV && offsetof(State, fpcr) == STATE_FPCR &&
              offsetof(State, fpsr) == STATE_FPSR &&
              offsetof(State, vector_size) == STATE_VECTOR_SIZE &&
              offsetof(State, lane) == STATE_LANE && offsetof(State, number) == STATE_NUMBER &&
              offsetof(State, vectors) == STATE_VECTORS && sizeof(State) == STATE_SIZE);
static_assert(offsetof(Lane, user) == 0 && offsetof(Lane, stack_top) == LANE_STACK_TOP &&
              offsetof(Lane, callback_mark) == LANE_CALLBACK_MARK);

constexpr uint64_t kNzcvBits = 0xf000'0000;
constexpr uint64_t kStackAlignment = 16;

void run_callback(State& state) {
  const SanitizerStack stack(state.lane->stack_top);
  handle_hit(state.number, state);
  state.nzcv &= kNzcvBits;
}

}  // namespace

void* saved_register(State& context, RegisterBank bank, uint32_t id, size_t size) {
  switch (bank) {
    case RegisterBank::general:
      if (id >= context.gprs.size()) throw no_general_register(id);
      return &context.gprs[id];
    case RegisterBank::general_high_byte: throw no_general_register(id);
    case RegisterBank::vector:
      if (id >= kVectorCount || size > kNeonSize) throw no_vector_register(id, size);
      return &context.vectors[id * context.vector_size];
    case RegisterBank::mask: throw no_mask_register(id);
    case RegisterBank::flags:
      if (id > kFpsr) throw no_flags_register(id);
      if (id == kNzcv) return &context.nzcv;
      return id == kFpcr ? &context.fpcr : &context.fpsr;
    case RegisterBank::pc: break;
  }
  return &context.pc;
}

SiteNumber site_of_context(const State& context) { return context.number; }

/// Returns only if the site can end the probe: at the same pc, and with a frame that it can
/// address.
extern "C" void jitprobe_run_callback(State& state) {
  const uint64_t first_pc = state.pc;
  run_callback(state);
  if (state.pc != first_pc || state.gprs[kSp] % kStackAlignment != 0) resume_by_sigreturn(state);
}

}  // namespace jitprobe::backend
