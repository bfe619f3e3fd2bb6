// JavaScriptCore's own probe trampoline, with callbacks that store the records that we store.
// The library does not export the trampoline, so it is found by its first instructions.
#include <dlfcn.h>
#include <link.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "bench/harness.h"
#include "bench/loop.h"
#include "runtime/format.h"

namespace jitprobe::bench {
namespace {

namespace x86 = asmjit::x86;

constexpr const char* kLibrary = "libjavascriptcoregtk-4.0.so.18";

/// push rbp; mov rbp, rsp; pushf; sub rsp, ... Of the two trampolines that start so, the first is
/// the faster: it saves only 64 bits of each XMM register.
constexpr std::string_view kPrologue = "\x55\x48\x89\xe5\x9c\x48\x81\xec";

/// The start of what the trampoline saves.
struct SavedState {
  void* callback;
  void* argument;
  std::array<void*, 2> stack_initializer;
  std::array<uint64_t, 18> registers;  ///< in encoding order, then pc and flags
};

struct ProbeContext {
  void* unused;
  SavedState* state;
};

int search_library(dl_phdr_info* library, size_t /*size*/, void* found) {
  if (!std::string_view(library->dlpi_name).ends_with(kLibrary)) return 0;
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    *static_cast<void**>(found) =
        memmem(reinterpret_cast<void*>(library->dlpi_addr + segment.p_vaddr), segment.p_memsz,
               kPrologue.data(), kPrologue.size());
  }
  return 1;
}

void* find_trampoline() {
  if (dlopen(kLibrary, RTLD_LAZY) == nullptr) throw Skip(dlerror());
  void* found = nullptr;
  dl_iterate_phdr(search_library, &found);
  if (found == nullptr) throw Skip("this build of JavaScriptCore has no probe trampoline");
  return found;
}

/// The least that a recorder could do: one thread, no commit, no file. It keeps `Count` registers,
/// from the one with id `First`.
template <size_t First, size_t Count>
struct Ring {
  struct Record {
    format::RecordHeader header;
    uint64_t ticks;
    std::array<uint64_t, Count> registers;
  };
  static constexpr size_t kCapacity = kRingBytes / sizeof(Record);

  static void store(ProbeContext& context) {
    Ring& ring = *static_cast<Ring*>(context.state->argument);
    if (++ring.latest == kCapacity) ring.latest = 0;
    Record& record = ring.records[ring.latest];
    record.header = {.site = 1, .size = sizeof(Record)};
    record.ticks = __rdtsc();
    std::memcpy(record.registers.data(), &context.state->registers[First], sizeof record.registers);
  }

  std::vector<Record> records = std::vector<Record>(kCapacity);
  size_t latest = 0;
};

template <size_t First, size_t Count>
double probe() {
  static void* const trampoline = find_trampoline();
  Ring<First, Count> ring;
  asmjit::JitRuntime runtime;
  const double cost = warm_nanoseconds_per_hit(plain_loop(runtime, [&](x86::Assembler& a) {
    // The call site that the trampoline expects. It pops all of this itself.
    a.push(x86::rax);
    a.push(x86::rax);
    a.push(x86::rdx);
    a.push(x86::rbx);
    a.mov(x86::rax, asmjit::imm(trampoline));
    a.mov(x86::rdx, asmjit::imm(&Ring<First, Count>::store));
    a.mov(x86::rbx, asmjit::imm(&ring));
    a.call(x86::rax);
  }));
  const auto& last = ring.records[ring.latest].registers;
  if (last[x86::Gp::kIdSi - First] != kPayload || last[x86::Gp::kIdDi - First] != 1) {
    throw Exception("the last record does not hold the loop's registers");
  }
  return cost;
}

const Rows kRows = {
    {.name = "peer/jsc_two_registers", .baseline = kRdtsc, .measure = probe<x86::Gp::kIdSi, 2>},
    {.name = "peer/jsc_general_registers", .baseline = kRdtsc, .measure = probe<0, 18>},
};

}  // namespace
}  // namespace jitprobe::bench
