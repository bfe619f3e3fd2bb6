#include "tests/jit/machine.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace jitprobe::test {

/// The start of what fxsave stores.
struct X87 {
  uint16_t control;
  uint16_t status;
  uint8_t tags;  ///< a bit for each physical register that holds a value
  std::array<uint8_t, 19> last_instruction;
  uint32_t mxcsr;
  uint32_t mxcsr_mask;
  std::array<std::array<uint8_t, 16>, 8> stack;
};

struct Environment {
  alignas(16) X87 x87;
  std::array<uint8_t, 512 - sizeof(X87)> rest;
  uint64_t sp_before_call;
  uint64_t flags;
};

extern "C" {
MachineState dump_input;
MachineState dump_output;
uint32_t dump_vector_size;
void dump_enter(const void* code);
void dump_exit_0();
void dump_exit_1();
void dump_environment(Environment* environment);
}

namespace {

static_assert(offsetof(MachineState, flags) == 256 && offsetof(MachineState, masks) == 288 &&
              offsetof(MachineState, vectors) == 384 && offsetof(MachineState, other) == 2432);

constexpr uint64_t kCleanUpperHalves = 1;
constexpr uint64_t kUnusedX87 = 2;
constexpr uint64_t kAlwaysSetFlags = 0x202;
constexpr uint16_t kDefaultX87Control = 0x37f;

X87 x87_of(const MachineState& state) {
  X87 x87{};
  std::memcpy(&x87, state.other.data(), sizeof x87);
  return x87;
}

/// As new, or with 0 to 8 values on its stack, or full of MMX values.
X87 random_x87(Random& random, bool as_new) {
  X87 x87{.control = kDefaultX87Control, .mxcsr = 0x1f80};
  if (as_new) return x87;
  const bool mmx = random() % 4 == 0;
  const unsigned depth = mmx ? 8 : random() % 9;
  if (random() % 2 == 0) {
    x87.control = 0x27f | (random() & 0xd00);  // precision and rounding
    x87.status = random() & 0x473f;            // condition codes and masked exceptions
  }
  x87.status |= (8 - depth) % 8 << 11;
  x87.tags = 0xff00 >> depth;
  for (auto& reg : x87.stack) {
    for (int i = 0; i < 10; ++i) reg[i] = mmx && i >= 8 ? 0xff : random();
  }
  return x87;
}

uint8_t usable_vector_size() {
  const char* setting = std::getenv("JITPROBE_CPU");
  const std::string_view limit = setting != nullptr ? setting : "";
  if (limit == "sse2" || !__builtin_cpu_supports("avx")) return 16;
  return limit == "avx" || !__builtin_cpu_supports("avx512bw") ? 32 : 64;
}

std::vector<NamedRegister> list_registers() {
  std::vector<NamedRegister> all;
  const auto add = [&](RegisterBank bank, uint8_t id, uint8_t size, const std::string& name) {
    all.push_back({{.bank = bank, .id = id, .size = size}, name});
  };
  const std::array<std::string, 8> words = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  for (uint8_t id = 0; id < 16; ++id) {
    const std::string stem = id < 8 ? words[id] : "r" + std::to_string(id);
    const std::string letters = stem.substr(0, id < 4 ? 1 : 2);
    add(RegisterBank::general, id, 8, id < 8 ? "r" + stem : stem);
    add(RegisterBank::general, id, 4, id < 8 ? "e" + stem : stem + "d");
    add(RegisterBank::general, id, 2, id < 8 ? stem : stem + "w");
    add(RegisterBank::general, id, 1, id < 8 ? letters + "l" : stem + "b");
    if (id < 4) add(RegisterBank::general_high_byte, id, 1, letters + "h");
  }
  for (uint8_t id = 0; id < machine().vector_count; ++id) {
    const std::string number = std::to_string(id);
    add(RegisterBank::vector, id, 16, "xmm" + number);
    if (machine().vector_size >= 32) add(RegisterBank::vector, id, 32, "ymm" + number);
    if (machine().vector_size >= 64) add(RegisterBank::vector, id, 64, "zmm" + number);
    if (id < machine().mask_count) add(RegisterBank::mask, id, 8, "k" + number);
  }
  return all;
}

}  // namespace

const Machine& machine() {
  static const Machine found = [] {
    dump_vector_size = usable_vector_size();
    const bool avx512 = dump_vector_size == 64;
    return Machine{.general_count = 16,
                   .sp = 4,
                   .vector_count = static_cast<uint8_t>(avx512 ? 32 : 16),
                   .vector_size = static_cast<uint8_t>(dump_vector_size),
                   .mask_count = static_cast<uint8_t>(avx512 ? 8 : 0),
                   .flag_bits = 0xcd5,
                   .fp_control_bits = 0xffff,
                   .sp_alignment = 1,
                   .red_zone = 128};
  }();
  return found;
}

void randomize_registers(MachineState& state, Random& random) {
  const Machine& cpu = machine();
  for (int id = 0; id < cpu.general_count; ++id) {
    if (id != cpu.sp) state.general[id] = random();
  }
  state.flags = kAlwaysSetFlags | (random() & cpu.flag_bits);
  state.fp_control = random() % 2 == 0 ? 0x1f80 | (random() & 0x3f) : random() & 0xffff;
  state.mode = random() % 4;
  for (int id = 0; id < cpu.mask_count; ++id) state.masks[id] = random();
  for (int id = 0; id < cpu.vector_count; ++id) {
    const bool clean = id < 16 && (state.mode & kCleanUpperHalves) != 0;
    for (int i = 0; i < cpu.vector_size; ++i)
      state.vectors[id][i] = clean && i >= 16 ? 0 : random();
  }
  const X87 x87 = random_x87(random, (state.mode & kUnusedX87) != 0);
  std::memcpy(state.other.data(), &x87, sizeof x87);
}

void reserve_near(const void* /*code*/) {}

MachineState load_run_and_dump(const void* code, const MachineState& state) {
  dump_input = state;
  dump_output = {};
  dump_enter(code);
  return dump_output;
}

bool same_other_state(const MachineState& a, const MachineState& b) {
  const X87 x = x87_of(a);
  const X87 y = x87_of(b);
  if (x.control != y.control || x.status != y.status || x.tags != y.tags) return false;
  const int top = x.status >> 11 & 7;
  for (int i = 0; i < 8; ++i) {
    if ((x.tags >> (top + i) % 8 & 1) != 0 && x.stack[i] != y.stack[i]) return false;
  }
  return true;
}

Bytes exit_code(int exit) {
  Bytes code = {0xff, 0x25, 0, 0, 0, 0};  // jmp to the address that follows
  const auto target = reinterpret_cast<uintptr_t>(exit == 0 ? dump_exit_0 : dump_exit_1);
  for (int i = 0; i < 8; ++i) code.push_back(target >> 8 * i);
  return code;
}

Bytes return_code() { return {0xc3}; }

const std::vector<NamedRegister>& named_registers() {
  static const std::vector<NamedRegister> all = list_registers();
  return all;
}

std::string flag_names(uint64_t flags) {
  std::string names;
  for (const auto& [bit, name] : {std::pair{0x1, " CF"},
                                  {0x4, " PF"},
                                  {0x10, " AF"},
                                  {0x40, " ZF"},
                                  {0x80, " SF"},
                                  {0x400, " DF"},
                                  {0x800, " OF"}}) {
    if ((flags & bit) != 0) names += name;
  }
  return names;
}

std::string calling_convention_faults() {
  // Static, since fxsave would fault on a stack that is misaligned.
  static Environment found;
  dump_environment(&found);
  std::string faults;
  if (found.sp_before_call % 16 != 0) faults += "the stack is misaligned; ";
  if ((found.flags & 0x400) != 0) faults += "the direction flag is set; ";
  if ((found.x87.mxcsr & ~0x3fU) != 0x1f80) faults += "MXCSR is not the default; ";
  if (found.x87.control != kDefaultX87Control) faults += "x87 control is not the default; ";
  if (found.x87.tags != 0) faults += "the x87 stack is not empty; ";
  return faults;
}

}  // namespace jitprobe::test
