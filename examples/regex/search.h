// The code generator, of which each architecture has its own.
#pragma once

#include <asmjit/core.h>

#include <cstdint>
#include <string>

#include "automaton.h"

namespace regex {

/// Returns the least offset at which a match ends, or -1.
using Search = int64_t (*)(const char* text, size_t size);

inline constexpr uint32_t kMatchMark = 1;
inline constexpr uint32_t kNoMatchMark = 2;

Search compile_search(asmjit::JitRuntime& runtime, const Automaton& automaton,
                      const std::string& name);

}  // namespace regex
