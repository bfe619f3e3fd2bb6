#include "trace/import/json/numbers.h"

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace jitprobe::trace::json {
namespace {

/// Sums and differences of such times do not overflow.
constexpr int64_t kMaxMicroseconds = INT64_MAX / 2000;

}  // namespace

std::optional<int64_t> unusual_integer(std::string_view text) {
  if (const auto value = number<int64_t>(text)) return value;
  const std::optional<double> value = real(text);
  if (!value || !(std::abs(*value) < 0x1p63) || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::optional<double> real(std::string_view text) {
#ifdef __EMSCRIPTEN__
  // Its library has no from_chars for floating point. This refuses what only strtod would take.
  if (text.empty() || text.front() == '+' || text.find_first_of("xX \t\n\v\f\r") != text.npos) {
    return std::nullopt;
  }
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(terminated.c_str(), &end);
  const bool is_out_of_range = errno == ERANGE && (value == 0 || std::isinf(value));
  if (is_out_of_range || end != terminated.c_str() + terminated.size()) return std::nullopt;
#else
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
#endif
  return value;
}

std::optional<int64_t> nanoseconds(std::string_view text) {
  const size_t point = text.find('.');
  const std::string_view fraction = point == text.npos ? "" : text.substr(point + 1);
  const auto whole = number<int64_t>(text.substr(0, point));
  if (!whole || fraction.find_first_not_of("0123456789") != text.npos) {
    const std::optional<double> value = real(text);
    if (!value || !(std::abs(*value) < static_cast<double>(kMaxMicroseconds))) return std::nullopt;
    return std::llround(*value * 1000);
  }
  if (*whole > kMaxMicroseconds || *whole < -kMaxMicroseconds) return std::nullopt;
  int64_t tenths = 0;
  for (size_t i = 0; i < 4; ++i)
    tenths = tenths * 10 + (i < fraction.size() ? fraction[i] - '0' : 0);
  return *whole * 1000 + (text.front() == '-' ? -1 : 1) * ((tenths + 5) / 10);
}

}  // namespace jitprobe::trace::json
