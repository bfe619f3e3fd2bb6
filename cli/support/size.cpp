#include "cli/support/size.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "cli/command.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

constexpr std::string_view kPrefixes = "KMGT";
constexpr double kMaxSize = 0x1p50;

std::optional<double> bytes_per(std::string_view written_unit) {
  std::string unit;
  for (const unsigned char letter : written_unit) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(letter));
  }
  if (unit.empty() || unit == "B") return 1;
  const size_t prefix = kPrefixes.find(unit[0]);
  unit.erase(0, 1);
  if (prefix == std::string_view::npos || (!unit.empty() && unit != "B" && unit != "IB")) return {};
  return std::pow(1024, prefix + 1);
}

}  // namespace

uint64_t parse_size(std::string_view option, std::string_view text) {
  double number = 0;
  const char* unit =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr;
  const double bytes = number * bytes_per({unit, text.end()}).value_or(0);
  if (std::isnan(bytes) || bytes < 1 || bytes > kMaxSize) {
    throw UsageError(fmt::format("{} takes a size such as 64K, 16M or 2G, up to 1024T, not '{}'",
                                 option, escaped(text)));
  }
  return static_cast<uint64_t>(bytes);
}

std::string size_text(uint64_t bytes) {
  double number = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; number >= 1024 && prefix + 1 < kPrefixes.size(); ++prefix) number /= 1024;
  return fmt::format("{:.1f} {}iB", number, kPrefixes[prefix]);
}

}  // namespace jitprobe::cli
