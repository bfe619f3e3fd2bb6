// What the switching tests need of an architecture.
#pragma once

#include <jitprobe/asmjit.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace jitprobe::test {

/// A function that returns its argument plus one. What `emit` adds comes first.
std::vector<uint8_t> assemble_plus_one(const std::function<void(MacroAssembler&)>& emit);
/// The register of that argument, under the name "argument".
Item argument();

std::vector<std::string> mnemonics_of(std::span<const uint8_t> code);
/// Those of that function with one site.
std::vector<std::string> mnemonics_with_a_site(bool on);

}  // namespace jitprobe::test
