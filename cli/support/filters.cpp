#include "cli/support/filters.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <charconv>

#include "cli/command.h"
#include "printer/escape.h"

namespace jitprobe::cli {

uint64_t parse_count(std::string_view option, std::string_view text) {
  std::string digits(text);
  for (size_t end = digits.size(); end > 4 && (digits[end - 4] == ',' || digits[end - 4] == '_');) {
    digits.erase(end -= 4, 1);
  }
  const std::string_view number = digits;
  uint32_t count = 0;
  if (std::from_chars(number.begin(), number.end(), count).ptr != number.end() || count == 0) {
    throw UsageError(fmt::format("{} takes a whole number from 1 to {}, not '{}'", option,
                                 UINT32_MAX, escaped(text)));
  }
  return count;
}

bool matches(const std::string& pattern, const std::string& name) {
  return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace jitprobe::cli
