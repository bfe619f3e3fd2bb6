// What the tests need of an architecture: to load a whole machine state, run code, and dump the
// state. Each architecture's folder implements it, and shares no code with the probes.
#pragma once

#include <jitprobe/item.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace jitprobe::test {

using Random = std::mt19937_64;
using Bytes = std::vector<uint8_t>;

/// So many bytes on each side of sp belong to the state. Of those below, only the red zone counts.
inline constexpr int kStackWindow = 128;

struct MachineState {
  std::array<uint64_t, 32> general{};  ///< sp among them
  uint64_t flags = 0;
  uint64_t fp_control = 0;
  uint64_t exit = 0;  ///< which exit_code() the run has ended at
  uint64_t mode = 0;  ///< how to load it: the architecture's own
  std::array<uint64_t, 8> masks{};
  alignas(64) std::array<std::array<uint8_t, 64>, 32> vectors{};
  std::array<uint8_t, 512> other{};  ///< what no probe can name, such as x87
  std::array<uint8_t, 2 * kStackWindow> stack{};
  int error_number = 0;

  uint64_t& sp();
  uint64_t sp() const;
};

/// This CPU, as far as JITPROBE_CPU lets probes use it.
struct Machine {
  uint8_t general_count;
  uint8_t sp;
  uint8_t vector_count;
  uint8_t vector_size;
  uint8_t mask_count;
  uint64_t flag_bits;  ///< those that a program sets and clears
  uint64_t fp_control_bits;
  uint64_t sp_alignment;  ///< the least that the hardware works with
  int red_zone;           ///< how many bytes below sp a program may use
};
const Machine& machine();

/// Gives random values to all but sp, `stack` and `error_number`.
void randomize_registers(MachineState& state, Random& random);
/// Takes what memory a run needs near `code`, before other code fills that neighbourhood.
void reserve_near(const void* code);
/// Loads the registers, jumps to `code`, and dumps them at its exit. One thread at a time.
MachineState load_run_and_dump(const void* code, const MachineState& state);
bool same_other_state(const MachineState& a, const MachineState& b);

/// Code that ends a run and changes nothing. `exit` is 0 or 1.
Bytes exit_code(int exit);
/// Code that returns to a C++ caller.
Bytes return_code();

struct NamedRegister {
  Register reg;
  std::string name;
};
/// Every register at every width, but for pc and the flags.
const std::vector<NamedRegister>& named_registers();
/// " CF ZF", say.
std::string flag_names(uint64_t flags);

/// Changes all that the calling convention lets a function change, and the rounding modes.
extern "C" void trash_machine_state();
/// What the caller's stack, flags or floating-point state lack of that which C++ expects.
std::string calling_convention_faults();

}  // namespace jitprobe::test
