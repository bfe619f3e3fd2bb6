#pragma once

#include <string>

#include "probes/definitions.h"

namespace jitprobe::announce {

/// The contents of the sections .debug_abbrev, .debug_info and .debug_line.
struct Dwarf {
  std::string abbreviations;
  std::string info;
  std::string lines;
};

/// One unit of DWARF 4 with one function. The code has lines.
Dwarf describe_in_dwarf(const CodeDefinition& code);

}  // namespace jitprobe::announce
