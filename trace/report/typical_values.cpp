#include "trace/report/typical_values.h"

#include <fmt/format.h>

#include <bit>
#include <span>

#include "printer/values.h"
#include "printer/width.h"
#include "probes/stored_values.h"
#include "trace/report/text.h"

namespace jitprobe::trace::report {
namespace {

constexpr size_t kShownValues = 3;
/// Integers too large to be counts are most likely addresses or masks.
constexpr int64_t kLargestDecimal = 999'999'999;

std::string flags_text(const Field& field, uint64_t bits) {
  std::string text = fmt::format("{:#x}", bits);
  for (size_t bit = 0; bit < field.bit_names.size(); ++bit) {
    if ((bits >> bit & 1) != 0 && !field.bit_names[bit].empty()) {
      text += " " + label(field.bit_names[bit]);
    }
  }
  return text;
}

std::string value_text(const Field& field, uint64_t bits) {
  if (field.kind == FieldKind::bits) return flags_text(field, bits);
  const ValueType type = number_type(field);
  const auto bytes = std::as_bytes(std::span(&bits, 1)).first(size_of(type));
  if (type == ValueType::f64) return fmt::format("{}", load<double>(bytes));
  if (type == ValueType::f32) return fmt::format("{}", load<float>(bytes));
  const int64_t number = type < ValueType::u8 ? load_signed(bytes) : std::bit_cast<int64_t>(bits);
  const int64_t lowest = type < ValueType::u8 ? -kLargestDecimal : 0;
  return number >= lowest && number <= kLargestDecimal ? std::to_string(number)
                                                       : fmt::format("{:#x}", bits);
}

std::string value_text(const Field& field, const std::string& bytes) {
  if (field.kind == FieldKind::formatted) return label(bytes);
  if (field.kind == FieldKind::c_string) return '"' + label(bytes) + '"';
  std::string text;
  append_field(text, {.kind = field.kind, .size = field.size, .type = field.type},
               std::as_bytes(std::span(bytes)));
  return label(text.substr(text.find('<')));
}

std::string range_text(const FieldValues& values) {
  const Field& field = *values.field;
  if (field.kind == FieldKind::bits) return "various";
  std::string lowest = value_text(field, values.lowest);
  if (const ValueType type = number_type(field); type < ValueType::u8) {
    const auto number = [&](uint64_t bits) {
      return load_signed(std::as_bytes(std::span(&bits, 1)).first(size_of(type)));
    };
    // As bits, a negative end would look greater than any other end but a second such one.
    if (number(values.lowest) < -kLargestDecimal && number(values.highest) >= -kLargestDecimal) {
      lowest = fmt::format("{:#x}", number(values.lowest));
    }
  }
  return fmt::format("{} to {}", lowest, value_text(field, values.highest));
}

/// `spread` describes all values, for when the frequent ones leave some out.
template <typename Item>
std::vector<std::string> parts_of(const FieldValues& values, const FrequentItems<Item>& items,
                                  const std::string& spread) {
  const uint64_t total = items.total() + values.unreadable;
  const auto ranked = items.ranked();
  const bool lists_all = items.error() == 0 && ranked.size() <= kShownValues;
  std::vector<std::string> parts;
  for (const auto& [item, count, error] : ranked) {
    const bool stands_out = count > 1 && ratio(count, total) >= 0.1;
    if (parts.size() == kShownValues || (!lists_all && !stands_out)) break;
    std::string& part = parts.emplace_back(value_text(*values.field, item));
    if (count == total) break;
    const std::string least = share_text(ratio(count, total));
    const std::string most = share_text(ratio(count + error, total));
    part += least == most ? fmt::format(" ({})", least) : fmt::format(" ({} to {})", least, most);
  }
  if (!lists_all) parts.push_back(parts.empty() ? spread : "else " + spread);
  if (values.unreadable > 0) {
    parts.push_back(fmt::format("unreadable ({})", share_text(ratio(values.unreadable, total))));
  }
  return parts;
}

}  // namespace

std::string typical_text(const FieldValues& values) {
  const std::vector<std::string> parts = values.bytes.total() > 0
                                             ? parts_of(values, values.bytes, "various")
                                             : parts_of(values, values.numbers, range_text(values));
  return fmt::format("{} = {}", label(values.field->text), fmt::join(parts, ", "));
}

std::vector<std::string> typical_lines(std::span<const FieldValues> fields, size_t width,
                                       size_t max_lines) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string text = typical_text(fields[i]);
    if (!lines.empty() && width_of(lines.back()) + 3 + width_of(text) <= width) {
      lines.back() += "   " + text;
    } else if (lines.size() < max_lines) {
      lines.push_back(text);
    } else {
      lines.back() += fmt::format("   +{} more", fields.size() - i);
      break;
    }
  }
  return lines;
}

}  // namespace jitprobe::trace::report
