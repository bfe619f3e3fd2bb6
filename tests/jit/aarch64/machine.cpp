#include "tests/jit/machine.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>

namespace jitprobe::test {

extern "C" {
MachineState dump_input;
MachineState dump_output;
/// z0 to z31, p0 to p15 and ffr, each as long as this CPU has it. Null without SVE.
uint8_t* dump_scalable_input;
uint8_t* dump_scalable_output;
void dump_enter(const void* entry);
void dump_exit_0();
void dump_exit_1();
uint64_t dump_sp();
uint64_t dump_fpcr();
size_t dump_sve_size();
}

namespace {

static_assert(offsetof(MachineState, flags) == 256 && offsetof(MachineState, exit) == 272 &&
              offsetof(MachineState, vectors) == 384 && offsetof(MachineState, other) == 2432);

/// SVE's state is too large for MachineState::other, which has the seed that it is made from.
struct Other {
  uint64_t fpsr;
  uint64_t sve_seed;
};

constexpr uint32_t kParkX16 = 0xf81783f0;   // stur x16, [sp, -136]
constexpr uint32_t kFetchX16 = 0xf85783f0;  // ldur x16, [sp, -136]

size_t sve_size() {
  static const size_t size = (getauxval(AT_HWCAP) & HWCAP_SVE) != 0 ? dump_sve_size() : 0;
  return size;
}

Other other_of(const MachineState& state) {
  Other other{};
  std::memcpy(&other, state.other.data(), sizeof other);
  return other;
}

void set_other(MachineState& state, const Other& other) {
  std::memcpy(state.other.data(), &other, sizeof other);
}

Bytes scalable_state(uint64_t seed) {
  if (sve_size() == 0) return {};
  Random random(seed);
  const size_t predicate_size = sve_size() / 8;
  Bytes bytes((32 * sve_size()) + (17 * predicate_size));
  uint8_t* const ffr = &bytes[bytes.size() - predicate_size];
  for (uint8_t* at = bytes.data(); at < ffr; at += 8) {
    const uint64_t bits = random();
    std::memcpy(at, &bits, 8);
  }
  // ffr can hold only ones that are followed by zeros.
  for (size_t bit = random() % sve_size(); bit-- > 0;) ffr[bit / 8] |= 1 << bit % 8;
  return bytes;
}

/// Each v register is the start of its z register.
void overlay_vectors(Bytes& scalable, const MachineState& state) {
  for (size_t id = 0; id < 32 && !scalable.empty(); ++id) {
    std::memcpy(&scalable[id * sve_size()], state.vectors[id].data(), 16);
  }
}

uint32_t* map_page_near(uintptr_t address) {
  constexpr intptr_t kReach = 96 << 20;
  for (intptr_t distance = -kReach; distance < kReach; distance += 1 << 20) {
    void* page = mmap(reinterpret_cast<void*>((address + distance) & ~uintptr_t{0xffff}), 8,
                      PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (std::abs(reinterpret_cast<intptr_t>(page) - static_cast<intptr_t>(address)) < kReach) {
      return static_cast<uint32_t*>(page);
    }
    munmap(page, 8);
  }
  throw std::runtime_error("there is no free page within a branch of the code");
}

/// Code that fetches x16 and branches to `code`.
const void* entry_to(const void* code) {
  static std::map<uintptr_t, uint32_t*> by_region;
  const auto target = reinterpret_cast<intptr_t>(code);
  uint32_t*& entry = by_region[target >> 24];
  if (entry == nullptr) entry = map_page_near(target);
  const intptr_t distance = target - reinterpret_cast<intptr_t>(&entry[1]);
  const uint32_t branch = 0x14000000 | (distance >> 2 & 0x3ffffff);
  if (entry[1] != branch) {
    entry[0] = kFetchX16;
    entry[1] = branch;
    __builtin___clear_cache(reinterpret_cast<char*>(entry), reinterpret_cast<char*>(entry + 2));
  }
  return entry;
}

Bytes bytes_of(std::initializer_list<uint32_t> words) {
  const auto* first = reinterpret_cast<const uint8_t*>(words.begin());
  return {first, first + (4 * words.size())};
}

/// Vectors of under 8 bytes have no double to show: asmjit_test.cpp has those.
std::vector<NamedRegister> list_registers() {
  std::vector<NamedRegister> all;
  const auto add = [&](RegisterBank bank, uint8_t id, uint8_t size, const std::string& name) {
    all.push_back({{.bank = bank, .id = id, .size = size}, name});
  };
  for (uint8_t id = 0; id < 32; ++id) {
    const std::string number = std::to_string(id);
    add(RegisterBank::general, id, 8, id == 31 ? "sp" : "x" + number);
    add(RegisterBank::general, id, 4, id == 31 ? "wsp" : "w" + number);
    add(RegisterBank::vector, id, 8, "d" + number);
    add(RegisterBank::vector, id, 16, "v" + number);
  }
  return all;
}

}  // namespace

const Machine& machine() {
  static constexpr Machine kMachine{.general_count = 32,
                                    .sp = 31,
                                    .vector_count = 32,
                                    .vector_size = 16,
                                    .mask_count = 0,
                                    .flag_bits = 0xf000'0000,
                                    .fp_control_bits = 0x07c0'0000,
                                    .sp_alignment = 16,
                                    .red_zone = 0};
  return kMachine;
}

void randomize_registers(MachineState& state, Random& random) {
  for (int id = 0; id < 31; ++id) state.general[id] = random();
  state.flags = random() & machine().flag_bits;
  state.fp_control = random() % 2 == 0 ? 0 : random() & machine().fp_control_bits;
  for (auto& vector : state.vectors) std::generate_n(vector.begin(), 16, std::ref(random));
  set_other(state, {.fpsr = random() & 0x0800'009f, .sve_seed = random()});
}

void reserve_near(const void* code) { entry_to(code); }

MachineState load_run_and_dump(const void* code, const MachineState& state) {
  const int error_number = errno;
  const uint64_t seed = other_of(state).sve_seed;
  Bytes loaded = scalable_state(seed);
  Bytes dumped(loaded.size());
  overlay_vectors(loaded, state);
  dump_scalable_input = loaded.empty() ? nullptr : loaded.data();
  dump_scalable_output = dumped.empty() ? nullptr : dumped.data();
  dump_input = state;
  dump_output = {};
  const void* entry = entry_to(code);
  errno = error_number;
  dump_enter(entry);

  MachineState after = dump_output;
  after.exit = after.exit != 0 ? 1 : 0;
  overlay_vectors(loaded, after);
  set_other(after, {.fpsr = other_of(after).fpsr, .sve_seed = dumped == loaded ? seed : ~seed});
  return after;
}

bool same_other_state(const MachineState& a, const MachineState& b) { return a.other == b.other; }

Bytes exit_code(int exit) {
  const auto target = reinterpret_cast<uintptr_t>(exit == 0 ? dump_exit_0 : dump_exit_1);
  return bytes_of({kParkX16,
                   0x58000050,  // ldr x16, the address behind the br
                   0xd61f0200,  // br x16
                   static_cast<uint32_t>(target), static_cast<uint32_t>(target >> 32)});
}

Bytes return_code() { return bytes_of({0xd65f03c0}); }

const std::vector<NamedRegister>& named_registers() {
  static const std::vector<NamedRegister> all = list_registers();
  return all;
}

std::string flag_names(uint64_t flags) {
  std::string names;
  for (int i = 0; i < 4; ++i) {
    if ((flags >> (28 + i) & 1) != 0) names += {' ', "VCZN"[i]};
  }
  return names;
}

std::string calling_convention_faults() {
  std::string faults;
  if (dump_sp() % 16 != 0) faults += "the stack is misaligned; ";
  if (dump_fpcr() != 0) faults += "FPCR is not the default; ";
  return faults;
}

}  // namespace jitprobe::test
