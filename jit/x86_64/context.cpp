// The state that trampolines.S saves, and a callback's view of it.
#include <jitprobe/context.h>

#include <algorithm>
#include <array>

#include "jit/hit.h"
#include "jit/registers.h"
#include "jit/sanitizer_stack.h"
#include "jit/x86_64/cpu.h"
#include "jit/x86_64/layout.h"
#include "runtime/lanes.h"

namespace jitprobe {

struct Context::State {
  std::array<uint64_t, 16> gprs;
  uint64_t pc;
  uint64_t flags;
  uint32_t mxcsr;
  uint32_t vector_size;  ///< how much of registers 0 to 15 is saved: the rest of them is zero
  uint64_t first_pc;
  uint64_t stub;
  Lane* lane;
  alignas(64) std::array<uint64_t, 8> masks;
  std::array<std::array<std::byte, 64>, 32> vectors;
  std::array<std::byte, 512> x87;
};

namespace {

using State = Context::State;
static_assert(offsetof(State, gprs) == STATE_GPRS && offsetof(State, pc) == STATE_PC &&
              offsetof(State, flags) == STATE_FLAGS && offsetof(State, mxcsr) == STATE_MXCSR &&
              offsetof(State, vector_size) == STATE_VECTOR_SIZE &&
              offsetof(State, first_pc) == STATE_FIRST_PC && offsetof(State, stub) == STATE_STUB &&
              offsetof(State, lane) == STATE_LANE && offsetof(State, masks) == STATE_MASKS &&
              offsetof(State, vectors) == STATE_VECTORS && offsetof(State, x87) == STATE_X87 &&
              sizeof(State) == STATE_SIZE);
static_assert(offsetof(Lane, idle) == LANE_IDLE &&
              offsetof(Lane, in_callback) == LANE_IN_CALLBACK &&
              offsetof(Lane, stack_top) == LANE_STACK_TOP);
static_assert(offsetof(x86_64::Cpu, vector_size) == CPU_VECTOR_SIZE &&
              offsetof(x86_64::Cpu, has_lahf) == CPU_HAS_LAHF &&
              offsetof(x86_64::Cpu, has_xgetbv1) == CPU_HAS_XGETBV1);

constexpr uint32_t kRsp = 4;
// Loading any other bit into MXCSR would fault.
constexpr uint32_t kMxcsrBits = 0xffff;

}  // namespace

uint64_t& Context::gpr(uint32_t id) {
  if (id >= state_.gprs.size()) throw no_general_register(id);
  return state_.gprs[id];
}

uint64_t& Context::pc() { return state_.pc; }
uint64_t& Context::sp() { return state_.gprs[kRsp]; }
uint64_t& Context::flags() { return state_.flags; }
uint32_t& Context::fp_control() { return state_.mxcsr; }

std::span<std::byte> Context::vector(uint32_t id, size_t size) {
  const uint32_t widest = x86_64::cpu().vector_size;
  if (id >= (widest == 64 ? 32 : 16) || size > widest) {
    throw no_vector_register(id, size);
  }
  if (id < 16 && size > state_.vector_size) {
    for (auto& reg : std::span(state_.vectors).first(16)) {
      std::fill(reg.begin() + state_.vector_size, reg.end(), std::byte{0});
    }
    state_.vector_size = widest;
  }
  return std::span(state_.vectors[id]).first(size);
}

uint64_t& Context::mask(uint32_t id) {
  if (id >= state_.masks.size() || x86_64::cpu().vector_size < 64) {
    throw no_mask_register(id);
  }
  return state_.masks[id];
}

extern "C" void jitprobe_run_callback(const Site& site, State& state) noexcept {
  const SanitizerStack stack(state.lane->stack_top);
  Context context(state);
  handle_hit(site, context);
  state.mxcsr &= kMxcsrBits;
}

}  // namespace jitprobe
