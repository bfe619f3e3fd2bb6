// All that an architecture has to supply. Each has a folder, and one of them is built.
//
// A site is the few instructions in the user's code. They hold the site's number, and call the stub
// of its shape by way of a dispatcher (jit/sites/dispatch.h). Or, for a count where enough is dead,
// they add to its counter themselves. Neither form depends on where it stands.
#pragma once

#include <jitprobe/jitprobe.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jit/sites/dispatch.h"
#include "probes/shape.h"

namespace jitprobe::backend {

// Registers.

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using RegistersByName = std::unordered_map<std::string, Register, NameHash, std::equal_to<>>;

std::string_view architecture_name();
uint16_t elf_machine();
RegisterModel make_register_model();
/// Also those that this CPU lacks, so that they are refused for that reason.
RegistersByName name_registers();

// Sites.

/// Of one that calls.
size_t site_size();
/// 0 unless the shape is such a count.
size_t size_of_inline_count(const Shape& shape);

void write_call(SiteNumber number, std::span<uint8_t> site);
/// Fills what it does not need of `site` with NOPs.
void write_inline_count(const Shape& shape, SiteNumber number, std::span<uint8_t> site);

struct FoundSite {
  size_t offset;
  size_t size;
  SiteNumber number;
  bool is_bypassed;
};

/// Reads the first site in `code`. Its number may be of one that has been freed.
std::optional<FoundSite> find_site(std::span<const uint8_t> code);

/// A write into a site that is safe while other threads run it.
struct Patch {
  size_t offset;
  std::span<const uint8_t> bytes;
};

/// Makes a site that calls start with a jump to its end, or takes that back.
Patch bypass_patch(bool bypassed);

/// For a function of nothing but sites: what ends it, and the register of its first argument.
std::span<const uint8_t> return_instruction();
Register first_argument();

/// The label that an anchor before the site that ends at `pc` names. See jitprobe_item.
uint64_t label_of_anchor(uint64_t pc, uint32_t anchor);

// Stubs.

using Bytes = std::vector<uint8_t>;

/// It runs at any address.
Bytes make_stub(const Shape& shape);
/// The offset at which it is entered.
size_t stub_entry();
const void* stub_that_skips();

/// See jitprobe_locate_counters.
struct OwnCounters {
  int32_t offset;
  const void* finder;
};
OwnCounters locate_own_counters();

/// If the fault is a probe's read of the program's memory, makes the probe go on, and returns true.
bool recover_from_fault(ucontext_t& context) noexcept;

uint64_t stack_pointer_of(const ucontext_t& context) noexcept;

// Callbacks.

/// Where the context has the low `size` bytes of a register. In the bank of the flags, 1 is the
/// floating-point control register. Throws if there is no such register.
void* saved_register(jitprobe_context& context, RegisterBank bank, uint32_t id, size_t size);
SiteNumber site_of_context(const jitprobe_context& context);

}  // namespace jitprobe::backend
