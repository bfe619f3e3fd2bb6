#pragma once

#include <string>

#include "probes/definitions.h"

namespace jitprobe::announce {

/// An ELF file with the code's address, name and source lines, but not its bytes.
std::string make_symbol_file(const CodeDefinition& code);

}  // namespace jitprobe::announce
