// What must hold for any bytes in the files that name code.
#pragma once

#include <string_view>

#include "tests/fuzz/targets.h"

namespace jitprobe::fuzz {

// Each is false if it finds no code.
bool check_perf_map(std::string_view input, Uses uses);
bool check_jitdump(std::string_view input, Uses uses);
bool check_elf_file(std::string_view input, Uses uses);

Seeds perf_map_seeds();
Seeds jitdump_seeds();
Seeds elf_seeds();

}  // namespace jitprobe::fuzz
