#include "probes/capture_list.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace jitprobe {
namespace {

constexpr size_t kMostItems = 64;

void add_term(CaptureItem& item, std::string_view term, bool is_subtracted) {
  if (const std::optional<uint64_t> number = parse_unsigned(term)) {
    item.offset = static_cast<int64_t>(item.offset + (is_subtracted ? 0 - *number : *number));
    return;
  }
  const size_t star = std::min(term.find('*'), term.size());
  const auto scale = star == term.size() ? 1 : parse_unsigned(term.substr(star + 1));
  if (star == 0 || is_subtracted || !scale) {
    refuse_capture(item, "an address is a sum like base+index*4+8");
  }
  item.terms.push_back({std::string(term.substr(0, star)), *scale});
}

CaptureItem parse_item(const std::string& text) {
  CaptureItem item = {.text = text};
  const size_t bracket = text.find('[');
  if (bracket == text.npos) return item;
  if (!text.ends_with(']')) refuse_capture(item, "it lacks its ']'");
  item.is_memory = true;
  item.type = text.substr(0, bracket);
  for (size_t sign = bracket, next = 0; sign + 1 < text.size(); sign = next) {
    next = std::min(text.find_first_of("+-", sign + 1), text.size() - 1);
    add_term(item, std::string_view(text).substr(sign + 1, next - sign - 1), text[sign] == '-');
  }
  return item;
}

}  // namespace

std::vector<CaptureItem> parse_capture_list(std::string_view list) {
  std::vector<std::string> texts(1);
  for (const unsigned char each : list) {
    if (each == ',') {
      texts.emplace_back();
    } else if (std::isgraph(each) != 0) {
      texts.back() += static_cast<char>(std::tolower(each));
    } else if (std::isspace(each) == 0) {
      throw Exception("--capture takes only ASCII letters, digits and signs");
    }
  }
  if (texts.size() > kMostItems || std::ranges::count(texts, "") > 0) {
    throw Exception(
        fmt::format("--capture takes 1 to {} items, with a comma between two", kMostItems));
  }
  std::vector<CaptureItem> items(texts.size());
  std::ranges::transform(texts, items.begin(), parse_item);
  return items;
}

void refuse_capture(const CaptureItem& item, std::string_view cause) {
  throw Exception(fmt::format("can't capture {}: {}", item.text, cause));
}

std::optional<ValueType> value_type_named(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"});
  const size_t index = std::ranges::find(kNames, name) - kNames.begin();
  return index < kNames.size() ? std::optional(static_cast<ValueType>(index)) : std::nullopt;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (is_hexadecimal) text.remove_prefix(2);
  uint64_t number = 0;
  const char* const first = std::to_address(text.begin());
  const auto [end, error] =
      std::from_chars(first, first + text.size(), number, is_hexadecimal ? 16 : 10);
  return error == std::errc() && end == first + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace jitprobe
