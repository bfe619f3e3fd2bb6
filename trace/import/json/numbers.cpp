#include "trace/import/json/numbers.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace jitprobe::trace::json {
namespace {

/// Sums and differences of such times do not overflow.
constexpr uint64_t kMaxNanoseconds = INT64_MAX / 2;

struct Scaled {
  uint64_t size = 0;  ///< to the nearest
  bool is_negative = false;
  bool is_exact = true;

  int64_t value() const { return static_cast<int64_t>(is_negative ? -size : size); }
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, char wanted) {
  const bool is_there = text.starts_with(wanted);
  if (is_there) text.remove_prefix(1);
  return is_there;
}

/// The number times 10 to the `power`, from its digits. A double has too few of those.
std::optional<Scaled> scaled(std::string_view text, int64_t power) {
  Scaled result = {.is_negative = take(text, '-')};
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take(text, '.') ? take_digits(text) : std::string_view();
  if (whole.empty() && fraction.empty()) return std::nullopt;
  if (take(text, 'e') || take(text, 'E')) {
    take(text, '+');
    const auto exponent = number<int16_t>(text);
    if (!exponent) return std::nullopt;
    power += *exponent;
  } else if (!text.empty()) {
    return std::nullopt;
  }
  int64_t before_point = std::ssize(whole) + power;
  bool overflows = false;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (before_point > 0) {
        overflows |= __builtin_mul_overflow(result.size, 10, &result.size);
        overflows |= __builtin_add_overflow(result.size, digit - '0', &result.size);
      } else {
        result.is_exact &= digit == '0';
        if (before_point == 0 && digit >= '5') overflows |= ++result.size == 0;
      }
      --before_point;
    }
  }
  for (; before_point > 0 && result.size != 0 && !overflows; --before_point) {
    overflows = __builtin_mul_overflow(result.size, 10, &result.size);
  }
  return overflows ? std::nullopt : std::optional(result);
}

}  // namespace

std::optional<int64_t> unusual_integer(std::string_view text) {
  const std::optional<Scaled> read = scaled(text, 0);
  if (!read || !read->is_exact || (read->is_negative && read->value() > 0)) return std::nullopt;
  return read->value();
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
  const std::optional<Scaled> read = scaled(text, 3);
  return read && read->size <= kMaxNanoseconds ? std::optional(read->value()) : std::nullopt;
}

}  // namespace jitprobe::trace::json
