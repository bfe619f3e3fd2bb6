#include "cli/support/time_span.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <string_view>
#include <utility>

#include "cli/command.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

/// Each with the number of its decimals that are whole nanoseconds.
constexpr auto kUnits = std::to_array<std::pair<std::string_view, size_t>>(
    {{"", 9}, {"s", 9}, {"ms", 6}, {"us", 3}, {"µs", 3}, {"μs", 3}, {"ns", 0}});

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// It works on the digits, so that a time copied from `print` is exact.
int64_t parse_time(std::string_view option, std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string_view rest = text;
  take_while(rest, " ");
  std::string digits(take_while(rest, kDigits));
  if (rest.starts_with('.')) rest.remove_prefix(1);
  std::string fraction(take_while(rest, kDigits));
  std::string unit_name;
  for (const unsigned char c : rest) {
    if (c != ' ') unit_name += static_cast<char>(std::tolower(c));
  }
  const auto* unit = std::ranges::find(kUnits, unit_name, &decltype(kUnits)::value_type::first);
  if (unit == kUnits.end() || (digits.empty() && fraction.empty())) {
    throw UsageError(fmt::format("{} takes a time such as 1.5s, 20ms, 7us or 300ns, not '{}'",
                                 option, escaped(text)));
  }
  fraction.resize(unit->second, '0');
  digits = "0" + digits + fraction;
  int64_t time = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), time).ec != std::errc()) {
    throw UsageError(fmt::format("{} {} is too large", option, escaped(text)));
  }
  return time;
}

}  // namespace

TimeSpan parse_time_span(const std::optional<std::string>& since,
                         const std::optional<std::string>& until) {
  TimeSpan span;
  if (since) span.since = parse_time("--since", *since);
  if (until) span.until = parse_time("--until", *until);
  if (since && until && *span.since > *span.until) {
    throw UsageError("--since is later than --until");
  }
  return span;
}

}  // namespace jitprobe::cli
