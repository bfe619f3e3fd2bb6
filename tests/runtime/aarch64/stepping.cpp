// A process can't have the processor step it on AArch64, so this does as a debugger would without
// that help: it runs a copy of each instruction, with a breakpoint behind it, and carries out by
// hand those that depend on where they lie. One thread can be stepped at a time.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "tests/runtime/architecture.h"

namespace jitprobe::test::architecture {
namespace {

constexpr uint32_t kBreakpoint = 0xd4200000;
constexpr size_t kLongestCopy = 16;
constexpr size_t kSlotCount = 1 << 15;
constexpr uint32_t kLinkRegister = 30;
constexpr uint32_t kZeroRegister = 31;

/// The copied instructions, and then a breakpoint for each way out of them.
using Slot = std::array<uint32_t, (2 * kLongestCopy) + 1>;

Slot* slots = nullptr;
const Slot* running = nullptr;
/// For each breakpoint of the running slot, where the program goes on.
std::array<uint64_t, std::tuple_size_v<Slot>> exits;
std::atomic<bool> stepping = false;
void (*on_step)(int, siginfo_t*, void*) = nullptr;

template <typename T>
T load(uint64_t address) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

int64_t signed_field(uint32_t instruction, int lowest, int bits) {
  return static_cast<int32_t>(instruction << (32 - lowest - bits)) >> (32 - bits);
}

bool is_exclusive_load(uint32_t instruction) { return (instruction & 0x3fc00000) == 0x08400000; }
bool is_exclusive_store(uint32_t instruction) { return (instruction & 0x3fc00000) == 0x08000000; }

/// The width of a conditional branch's offset, which starts at bit 5. Otherwise 0.
int branch_offset_bits(uint32_t instruction) {
  if ((instruction & 0xff000000) == 0x54000000) return 19;   // b.cond
  if ((instruction & 0x7e000000) == 0x34000000) return 19;   // cbz, cbnz
  return (instruction & 0x7e000000) == 0x36000000 ? 14 : 0;  // tbz, tbnz
}

uint64_t load_literal(uint32_t instruction, uint64_t address) {
  switch (instruction >> 24) {
    case 0x18: return load<uint32_t>(address);
    case 0x58: return load<uint64_t>(address);
    case 0x98: return load<int32_t>(address);
    default: std::abort();  // Compilers and stubs load no vector in this way.
  }
}

/// Returns false if a copy of the next instruction would do the same.
bool carry_out(mcontext_t& state) {
  const uint64_t pc = state.pc;
  const auto instruction = load<uint32_t>(pc);
  const auto set = [&](uint32_t id, uint64_t value) {
    if (id != kZeroRegister) state.regs[id] = value;
  };
  if ((instruction & 0x7c000000) == 0x14000000) {  // b, bl
    state.pc += 4 * signed_field(instruction, 0, 26);
    if (instruction >> 31 != 0) set(kLinkRegister, pc + 4);
  } else if ((instruction & 0xff9ffc1f) == 0xd61f0000) {  // br, blr, ret
    state.pc = state.regs[(instruction >> 5) & 31];
    if ((instruction & (1 << 21)) != 0) set(kLinkRegister, pc + 4);
  } else if ((instruction & 0x1f000000) == 0x10000000) {  // adr, adrp
    const int64_t offset = (4 * signed_field(instruction, 5, 19)) + ((instruction >> 29) & 3);
    set(instruction & 31, instruction >> 31 != 0 ? (pc & ~0xfffUL) + (offset * 4096) : pc + offset);
    state.pc += 4;
  } else if ((instruction & 0x3b000000) == 0x18000000) {  // ldr of a literal
    set(instruction & 31, load_literal(instruction, pc + (4 * signed_field(instruction, 5, 19))));
    state.pc += 4;
  } else {
    return false;
  }
  return true;
}

/// A trap would make every exclusive store fail, so all from its load on is one step.
size_t instructions_in_step(uint64_t pc) {
  if (!is_exclusive_load(load<uint32_t>(pc))) return 1;
  for (size_t i = 1; i < kLongestCopy; ++i) {
    if (is_exclusive_store(load<uint32_t>(pc + (4 * i)))) return i + 1;
  }
  std::abort();
}

void run_copy(mcontext_t& state) {
  const size_t count = instructions_in_step(state.pc);
  Slot copy;
  copy.fill(kBreakpoint);
  exits[count] = state.pc + (4 * count);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t address = state.pc + (4 * i);
    copy[i] = load<uint32_t>(address);
    if (const int bits = branch_offset_bits(copy[i])) {
      exits[i + count + 1] = address + (4 * signed_field(copy[i], 5, bits));
      copy[i] = (copy[i] & ~(((1U << bits) - 1) << 5)) | ((count + 1) << 5);
    }
  }
  // Writing code is slow, above all in an emulator, so copies are kept.
  Slot* slot = slots + (state.pc / 4 % kSlotCount);
  if (*slot != copy) {
    *slot = copy;
    __builtin___clear_cache(reinterpret_cast<char*>(slot), reinterpret_cast<char*>(slot + 1));
  }
  running = slot;
  state.pc = reinterpret_cast<uint64_t>(slot);
}

void on_breakpoint(int signal, siginfo_t* info, void* context) {
  mcontext_t& state = static_cast<ucontext_t*>(context)->uc_mcontext;
  state.pc = running == nullptr ? state.pc + 4
                                : exits[(state.pc - reinterpret_cast<uint64_t>(running)) / 4];
  running = nullptr;
  do {
    if (stepping) on_step(signal, info, context);
  } while (stepping && carry_out(state));
  if (stepping) run_copy(state);
}

}  // namespace

void start_stepping() {
  if (slots == nullptr) {
    slots = static_cast<Slot*>(mmap(nullptr, kSlotCount * sizeof(Slot),
                                    PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                                    -1, 0));
  }
  struct sigaction action{};
  sigaction(SIGTRAP, nullptr, &action);
  if (action.sa_sigaction != on_breakpoint) {
    on_step = action.sa_sigaction;
    action.sa_sigaction = on_breakpoint;
    sigaction(SIGTRAP, &action, nullptr);
  }
  stepping = true;
  asm volatile("brk 0" ::: "memory");
}

void stop_stepping() { stepping = false; }
void stop_stepping(ucontext_t& /*interrupted*/) { stepping = false; }

}  // namespace jitprobe::test::architecture
