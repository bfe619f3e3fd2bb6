#include "trace/analysis/values.h"

#include <bit>

#include "probes/stored_values.h"

namespace jitprobe::trace {
namespace {

using Bytes = std::span<const std::byte>;

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An unsigned number that sorts as the value does.
uint64_t rank_of(uint64_t bits, ValueType type) {
  const uint64_t sign = uint64_t{1} << (8 * size_of(type) - 1);
  if (type < ValueType::u8) return bits ^ sign;
  if (type < ValueType::f32) return bits;
  return (bits & sign) != 0 ? ~bits & (sign - 1) : bits | sign;
}

void add_number(FieldValues& values, uint64_t bits) {
  values.numbers.add(bits);
  const uint64_t rank = rank_of(bits, number_type(*values.field));
  if (rank <= values.lowest_rank) {
    values.lowest_rank = rank;
    values.lowest = bits;
  }
  if (rank >= values.highest_rank) {
    values.highest_rank = rank;
    values.highest = bits;
  }
}

void add_memory(FieldValues& values, Bytes readable) {
  const Field& field = *values.field;
  if (readable.size() < (field.kind == FieldKind::word ? field.size : 1)) {
    ++values.unreadable;
  } else if (field.kind == FieldKind::word) {
    add_number(values, load_unsigned(readable));
  } else {
    values.bytes.add(as_text(readable).substr(0, as_text(readable).find('\0')));
  }
}

}  // namespace

ValueType number_type(const Field& field) {
  switch (field.kind) {
    case FieldKind::integer: return static_cast<ValueType>(std::countr_zero(field.size));
    case FieldKind::real: return ValueType::f64;
    case FieldKind::word: return field.type;
    default: return ValueType::u64;
  }
}

std::vector<FieldValues> values_of(const SiteDefinition& site) {
  std::vector<FieldValues> values;
  for (const Field& field : site.fields) {
    if (field.kind == FieldKind::text || field.kind == FieldKind::memory) continue;
    values.push_back({.field = &field});
  }
  return values;
}

void add_values(std::span<FieldValues> fields, Bytes record) {
  for (FieldValues& values : fields) {
    const Field& field = *values.field;
    switch (field.kind) {
      case FieldKind::integer:
        add_number(values, load_unsigned(record.subspan(field.offset, field.size)));
        break;
      case FieldKind::real:
      case FieldKind::bits: add_number(values, load<uint64_t>(record.subspan(field.offset))); break;
      case FieldKind::vector:
      case FieldKind::lanes:
        values.bytes.add(as_text(record.subspan(field.offset, field.size)));
        break;
      case FieldKind::word:
      case FieldKind::c_string: add_memory(values, captured_memory(field, record).readable); break;
      case FieldKind::formatted: values.bytes.add(formatted_text(field, record)); break;
      case FieldKind::text:
      case FieldKind::memory: break;
    }
  }
}

}  // namespace jitprobe::trace
