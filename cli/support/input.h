#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jitprobe::cli {

/// All of a file or a pipe; "-" is standard input. Throws past the 1 GiB that engines accept.
std::vector<uint8_t> read_module_file(const std::string& path);

}  // namespace jitprobe::cli
