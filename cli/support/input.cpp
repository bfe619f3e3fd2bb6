#include "cli/support/input.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "printer/escape.h"

namespace jitprobe::cli {

std::vector<uint8_t> read_module_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  constexpr std::string_view kTooLarge = "it is larger than the 1 GiB that engines accept";
  const auto refuse = [&](std::string_view cause) {
    throw Exception(fmt::format("can't read {}: {}", escaped(path), cause));
  };
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file) refuse(std::strerror(errno));

  std::vector<uint8_t> bytes;
  if (std::filesystem::is_regular_file(path)) {
    const size_t size = std::filesystem::file_size(path);
    if (size > kMaxBytes) refuse(kTooLarge);
    bytes.reserve(size);
  }
  for (std::array<char, 1 << 16> block{}; file;) {
    file.read(block.data(), block.size());
    if (file.bad()) refuse(std::strerror(errno));
    if (bytes.size() + file.gcount() > kMaxBytes) refuse(kTooLarge);
    bytes.insert(bytes.end(), block.begin(), block.begin() + file.gcount());
  }
  return bytes;
}

}  // namespace jitprobe::cli
