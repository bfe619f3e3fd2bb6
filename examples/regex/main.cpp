// A small grep on a JIT with probes. Run it under `jitprobe record` to see inside:
//
//   regex_jit                          a short run on a few built-in lines
//   regex_jit PATTERN FILE [PASSES]    prints the matching lines, having searched PASSES times
#include <cerrno>
#include <charconv>
#include <fstream>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "matcher.h"

namespace {

using Lines = std::vector<std::string>;

Lines read_lines(const std::string& path) {
  std::ifstream file(path);
  Lines lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (!file.eof()) throw std::system_error(errno, std::generic_category(), "can't read " + path);
  return lines;
}

/// Returns 0 unless `text` is a number.
unsigned number_in(std::string_view text) {
  unsigned number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

void grep(std::string_view pattern, const Lines& lines, unsigned passes) {
  const regex::Matcher matcher(pattern);
  for (unsigned pass = 0; pass < passes; ++pass) {
    for (const std::string& line : lines) {
      if (matcher.search(line) && pass == 0) std::cout << line << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const unsigned passes = argc == 4 ? number_in(argv[3]) : 1;
  if (argc == 2 || argc > 4 || passes == 0) {
    std::cerr << "usage: regex_jit [PATTERN FILE [PASSES]]\n";
    return 2;
  }
  if (argc == 1) {
    grep("[0-9]+(ms|us)", {"compiled in 12ms", "inlined 3 methods", "GC paused for 250us"}, 1);
  } else {
    grep(argv[1], read_lines(argv[2]), passes);
  }
} catch (const std::exception& error) {
  std::cerr << "regex_jit: " << error.what() << '\n';
  return 1;
}
