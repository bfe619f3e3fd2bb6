// Reading the raw values of a record, by its site's fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "probes/definitions.h"

namespace jitprobe {

template <typename T>
T load(std::span<const std::byte> bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

/// `bytes` has 1 to 8 of them.
inline uint64_t load_unsigned(std::span<const std::byte> bytes) {
  if (bytes.size() == 8) return load<uint64_t>(bytes);
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

inline int64_t load_signed(std::span<const std::byte> bytes) {
  const size_t unused_bits = 64 - (8 * bytes.size());
  return static_cast<int64_t>(load_unsigned(bytes) << unused_bits) >> unused_bits;
}

/// A float is stored as a vector of one lane.
inline bool is_one_float(const Field& field) {
  return field.kind == FieldKind::lanes && field.type == ValueType::f32 && field.size == 4;
}

inline bool is_in_memory(const Field& field) {
  return field.kind == FieldKind::word || field.kind == FieldKind::memory ||
         field.kind == FieldKind::c_string;
}

struct CapturedMemory {
  uint64_t address;
  std::span<const std::byte> readable;
};

/// For a word, a memory or a c_string field.
inline CapturedMemory captured_memory(const Field& field, std::span<const std::byte> values) {
  const auto header = load<MemoryHeader>(values.subspan(field.offset));
  const auto size = static_cast<size_t>(std::min<uint64_t>(header.readable, field.size));
  return {header.address, values.subspan(field.offset + sizeof header, size)};
}

/// For an integer or a word. What can't be read is 0.
inline uint64_t integer_of(const Field& field, std::span<const std::byte> values) {
  if (field.kind == FieldKind::integer)
    return load_unsigned(values.subspan(field.offset, field.size));
  const std::span<const std::byte> word = captured_memory(field, values).readable;
  return word.empty() ? 0 : load_unsigned(word);
}

inline std::string_view formatted_text(const Field& field, std::span<const std::byte> values) {
  const auto value = load<FormattedValue>(values.subspan(field.offset));
  const std::string_view all(reinterpret_cast<const char*>(values.data()), values.size());
  return all.substr(std::min<size_t>(value.text_offset, all.size()), value.text_size);
}

}  // namespace jitprobe
