// A probe, checked and laid out: all that is needed to make its stub and to read its records.
#pragma once

#include <jitprobe/probe.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/definitions.h"

namespace jitprobe {

/// What laying out a site needs to know of the architecture.
struct RegisterModel {
  /// Throws, with the register's name and the reason, if it can't be captured on this CPU.
  std::string (*checked_name)(const Register& reg);
  std::vector<Register> general_table;   ///< the rows of GeneralRegisters
  std::vector<Register> floating_table;  ///< what AllRegisters adds
  std::vector<std::string> flag_names;
};

/// Where the value of one field comes from: `address` for memory, else `reg`.
struct Capture {
  const Field* field = nullptr;
  Register reg;
  std::optional<Address> address;
  uint32_t size = 0;
  ValueFormatter formatter;
};

struct Site {
  SiteDefinition definition;
  std::vector<Capture> captures;
  std::optional<Condition> condition;
  bool timed = true;
  Callback callback;
  /// The hits that have met the condition, for `every`. The stub counts them.
  std::atomic<uint64_t> hits = 0;

  /// Whether each hit has to run C++.
  bool needs_callback() const;
  bool stub_reads_memory() const;
  /// The name that patterns are matched against: its own, or else that of its kind.
  std::string_view switch_name() const;
};

/// An address that is made of 32-bit registers alone wraps at 32 bits.
inline bool is_narrow(const Address& address) {
  const auto is_wide = [](const std::optional<Register>& reg) { return reg && reg->size == 8; };
  return (address.base || address.index) && !is_wide(address.base) && !is_wide(address.index);
}

inline bool extends_sign(const Address& address) {
  return address.signed_index && address.index && address.index->size == 4;
}

/// Leaves the definition's id and counter to the caller. Throws if the probe can't be made.
std::unique_ptr<Site> lay_out_site(Probe probe, const RegisterModel& model);

}  // namespace jitprobe
