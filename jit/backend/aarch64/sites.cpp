// The instructions that a probe puts into the user's code, and the dispatcher that they call.
#include "jit/backend/aarch64/sites.h"

#include <jitprobe/exception.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "jit/backend/aarch64/stub_assembler.h"
#include "jit/backend/backend.h"
#include "jit/memory/stub_memory.h"
#include "runtime/counters.h"

namespace jitprobe::backend {
namespace {

using aarch64::kInstructionSize;
using Call = std::array<uint32_t, 7>;
using InlineCount = std::array<uint32_t, 6>;

// The architecture lets either of these replace the other while other threads run it.
constexpr uint32_t kNop = 0xd503'201f;
constexpr uint32_t kJumpOverCall = 0x1400'0000 | std::tuple_size_v<Call>;

constexpr uint32_t kSaveX16AndX30 = 0xa9bf'7bf0;  // stp x16, x30, [sp, -16]!
constexpr uint32_t kMovz = 0xd280'0000;
constexpr uint32_t kMovk = 0xf280'0000;
constexpr uint32_t kStadd = 0xf820'001f;

/// Moves the 16 bits of `value` that start at `shift`.
uint32_t move(uint32_t opcode, uint32_t reg, uint64_t value, uint32_t shift = 0) {
  return opcode | shift / 16 << 21 | static_cast<uint16_t>(value >> shift) << 5 | reg;
}

uint64_t moved_bits(uint32_t move) {
  return uint64_t{move >> 5 & 0xffff} << (16 * (move >> 21 & 3));
}
uint32_t target_of(uint32_t move) { return move & 31; }

/// It makes the frame, and goes to the site's stub with its DispatchEntry in kEntry.
void emit_dispatcher(asmjit::CodeHolder& code) {
  using namespace asmjit::a64;
  const Shape none;
  aarch64::StubAssembler a(code, none);
  a.stp(x12, x13, ptr_pre(sp, -FRAME_X16));
  a.stp(x14, x15, ptr(sp, FRAME_X14));
  a.stp(x16, x30, ptr(sp, FRAME_NUMBER));
  a.load_constant(x15, address_of(&jitprobe_dispatch_tables));
  a.ubfx(x14, x16, 16, kSlotBits - 16);
  a.ldr(x14, ptr(x15, x14, lsl(3)));
  a.uxth(w16, w16);
  a.add(aarch64::kEntry, x14, x16, lsl(3));
  a.ldr(w14, ptr(aarch64::kEntry, offsetof(DispatchEntry, stub)));
  a.add(x15, x15, x14, lsl(3));
  a.ldr(x15, ptr(x15, offsetof(DispatchTables, stubs)));
  a.br(x15);
  a.emit_deferred();
}

/// It starts at a multiple of 4 GiB, so that one instruction loads its address.
uint64_t dispatcher() {
  static const auto* const memory = new StubMemory(assemble(emit_dispatcher), uint64_t{1} << 32);
  return memory->address();
}

Call call_of(SiteNumber number) {
  return {kNop,
          kSaveX16AndX30,
          move(kMovz, 16, number),
          move(kMovk, 16, number, 16),
          move(kMovz, 30, dispatcher(), 32),
          0xd63f'03c0,   // blr x30
          0xa8c1'7bf0};  // ldp x16, x30, [sp], 16
}

/// Its first instruction only tells the generation.
InlineCount count_of(SiteNumber number, uint32_t address, uint32_t one) {
  const uint64_t counter = shared_counter(slot_of(number));
  return {move(kMovz, one, generation_of(number)),
          move(kMovz, address, counter),
          move(kMovk, address, counter, 16),
          move(kMovk, address, counter, 32),
          move(kMovz, one, 1),
          kStadd | one << 16 | address << 5};
}

template <typename Form>
std::optional<Form> read(std::span<const uint8_t> code) {
  if (code.size() < sizeof(Form)) return std::nullopt;
  Form form;
  std::memcpy(form.data(), code.data(), sizeof form);
  return form;
}

std::optional<FoundSite> call_at(std::span<const uint8_t> code, size_t offset) {
  std::optional<Call> call = read<Call>(code.subspan(offset));
  if (!call || (*call)[1] != kSaveX16AndX30) return std::nullopt;
  const bool is_bypassed = call->front() == kJumpOverCall;
  if (is_bypassed) call->front() = kNop;
  const auto number = static_cast<SiteNumber>(moved_bits((*call)[2]) | moved_bits((*call)[3]));
  if (*call != call_of(number)) return std::nullopt;
  return FoundSite{offset, sizeof *call, number, is_bypassed};
}

std::optional<FoundSite> count_at(std::span<const uint8_t> code, size_t offset) {
  const std::optional<InlineCount> count = read<InlineCount>(code.subspan(offset));
  if (!count || (count->back() & kStadd) != kStadd) return std::nullopt;
  const auto [generation, low, middle, high, one, add] = *count;
  const uint32_t slot = shared_counter_at(moved_bits(low) | moved_bits(middle) | moved_bits(high));
  const SiteNumber number = site_number(slot, static_cast<uint8_t>(moved_bits(generation)));
  if (slot == 0 || *count != count_of(number, target_of(low), target_of(one))) return std::nullopt;
  return FoundSite{offset, sizeof *count, number, false};
}

}  // namespace

size_t site_size() { return sizeof(Call); }

size_t size_of_inline_count(const Shape& shape) {
  const bool fits = shape.is_plain_count() && std::popcount(shape.dead_registers) >= 2 &&
                    (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0;
  return fits ? sizeof(InlineCount) : 0;
}

void write_call(SiteNumber number, std::span<uint8_t> site) {
  std::memcpy(site.data(), call_of(number).data(), sizeof(Call));
}

void write_inline_count(const Shape& shape, SiteNumber number, std::span<uint8_t> site) {
  const uint32_t dead = shape.dead_registers;
  const InlineCount count =
      count_of(number, std::countr_zero(dead), std::countr_zero(dead & (dead - 1)));
  std::memcpy(site.data(), count.data(), sizeof count);
  if (site.size() > sizeof count) std::memcpy(&site[sizeof count], &kNop, sizeof kNop);
}

std::optional<FoundSite> find_site(std::span<const uint8_t> code) {
  const size_t first = -address_of(code.data()) % kInstructionSize;
  for (size_t offset = first; offset < code.size(); offset += kInstructionSize) {
    if (const auto found = call_at(code, offset)) return found;
    if (const auto found = count_at(code, offset)) return found;
  }
  return std::nullopt;
}

Patch bypass_patch(bool bypassed) {
  return {0, {reinterpret_cast<const uint8_t*>(bypassed ? &kJumpOverCall : &kNop), sizeof kNop}};
}

std::span<const uint8_t> return_instruction() {
  static constexpr std::array<uint8_t, kInstructionSize> kRet = {0xc0, 0x03, 0x5f, 0xd6};
  return kRet;
}

Register first_argument() { return {.id = 0}; }

uint64_t stack_pointer_of(const ucontext_t& context) noexcept { return context.uc_mcontext.sp; }

uint64_t label_of_anchor(uint64_t pc, uint32_t anchor) {
  const uint64_t start = pc + aarch64::start_of_anchor(anchor);
  const uint32_t adr = *reinterpret_cast<const uint32_t*>(start);
  return start + (static_cast<int32_t>(adr << 8) >> 13 << 2 | static_cast<int32_t>(adr >> 29 & 3));
}

OwnCounters locate_own_counters() {
  throw Exception("a compiler's own counts need x86-64: on AArch64, emit a count with clobbers");
}

}  // namespace jitprobe::backend

int32_t jitprobe::aarch64::start_of_anchor(uint32_t anchor) {
  return -static_cast<int32_t>(backend::site_size() + (size_t{anchor} * kInstructionSize));
}
