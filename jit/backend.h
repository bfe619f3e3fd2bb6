// All that an architecture has to supply. Each has a folder, and one of them is built.
//
// A site is the few instructions in the user's code. Its stub lives in our own memory. There are
// two forms of each:
//   portable  The site calls the stub by its absolute address, so it runs wherever it is copied.
//   direct    Once its address is known, the site is rewritten to jump to a stub nearby, which
//             jumps back. This is faster, and can be switched to a NOP.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/site.h"

namespace jitprobe::backend {

using Bytes = std::vector<uint8_t>;

/// A write to code that is safe while other threads run it.
struct Patch {
  uintptr_t address;
  Bytes bytes;
};

using RegistersByName = std::map<std::string, Register, std::less<>>;

std::string_view architecture_name();
uint16_t elf_machine();
RegisterModel make_register_model();
/// Also those that this CPU lacks, so that they are refused for that reason.
RegistersByName name_registers();

/// The size of a site, in either form.
size_t site_size();

/// How far a direct site can be from its stub.
uintptr_t direct_reach();

Bytes portable_site(uintptr_t stub);
Bytes direct_site(uintptr_t site, uintptr_t stub, bool on);

struct FoundSite {
  size_t offset;
  uintptr_t stub;
};

/// Finds all that looks like a portable site.
std::vector<FoundSite> find_portable_sites(std::span<const uint8_t> code);

/// Makes a stub that is switched on. It is direct if `resume`, the end of its site, is given.
Bytes make_stub(const Site& site, std::optional<uintptr_t> resume);

/// Fits a direct stub to the address that it will have.
void link_direct_stub(Bytes& stub, uintptr_t address, uintptr_t resume);

Patch switch_site(uintptr_t site, uintptr_t stub, bool on);
Patch switch_stub(uintptr_t stub, bool on);

/// Returns once no thread can still run what the patches have replaced.
void publish_patches();

/// If the fault is a probe's read of the program's memory, makes the probe go on, and returns true.
bool recover_from_fault(ucontext_t& context, bool (*is_in_stub)(uintptr_t pc)) noexcept;

}  // namespace jitprobe::backend
