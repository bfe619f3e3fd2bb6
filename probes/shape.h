// A probe, checked and laid out: all that is needed to make its stub and to read its records. Many
// sites have one shape. Names, tags, texts and closures are no part of it.
#pragma once

#include <jitprobe/description.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/definitions.h"

namespace jitprobe {

/// What laying out a shape needs to know of the architecture.
struct RegisterModel {
  /// Throws, with the register's name and the reason, if it can't be captured on this CPU.
  std::string (*checked_name)(const Register& reg);
  std::vector<Register> general_table;   ///< the rows of GeneralRegisters
  std::vector<Register> floating_table;  ///< what AllRegisters adds
  std::vector<std::string> flag_names;
  uint8_t stack_pointer = UINT8_MAX;
};

/// Where the value of one field comes from: `address` for memory, else `reg`.
struct Capture {
  const Field* field = nullptr;
  Register reg;
  std::optional<Address> address;
  uint32_t size = 0;
  uint32_t offset = 0;  ///< among the values: the field's, but for a later part of a word
};

struct Shape {
  SiteDefinition definition;
  std::vector<Capture> captures;
  std::vector<Condition> conditions;  ///< none has an `also`
  bool timed = true;
  bool reads_flags = false;
  bool reads_memory = false;
  /// Whether each hit has to run a callback or a formatter.
  bool calls_back = false;
  /// What the JIT has called dead and the probe does not read. Each general register has a bit.
  uint32_t dead_registers = 0;
  bool flags_are_dead = false;

  bool has_filter() const { return !conditions.empty() || definition.every > 1; }
  bool is_plain_count() const { return definition.kind == ProbeKind::count && !has_filter(); }
  bool is_dead(uint32_t general_register) const {
    return (dead_registers >> general_register & 1) != 0;
  }
};

/// An address that is made of 32-bit registers alone wraps at 32 bits.
inline bool is_narrow(const Address& address) {
  const auto is_wide = [](const std::optional<Register>& reg) { return reg && reg->size == 8; };
  return (address.base || address.index) && !is_wide(address.base) && !is_wide(address.index) &&
         address.anchor == 0;
}

inline bool extends_sign(const Address& address) {
  return address.signed_index && address.index && address.index->size == 4;
}

/// In bytes.
inline uint32_t width_of(const Condition& condition) {
  return condition.address ? size_of(condition.type) : condition.reg.size;
}

/// Whether the flags already hold the result of the comparison.
inline bool asks_flags(const Condition& condition) {
  return !condition.address && condition.reg.bank == RegisterBank::flags &&
         condition.mask == Condition::kAllBits;
}

inline constexpr size_t kMaxTextBytes = 1 << 20;

/// Throws unless a probe may have so much.
void check_item_limits(size_t items, size_t text_bytes);

/// Of a probe's closures, it looks only at which there are. Throws if the probe can't be made.
std::unique_ptr<Shape> lay_out_shape(Probe probe, const RegisterModel& model);

}  // namespace jitprobe
