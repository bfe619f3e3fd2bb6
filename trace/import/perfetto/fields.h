// A protobuf message's fields, whatever their wire types turn out to be.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace jitprobe::trace::perfetto {

/// Thrown for a message that can't be decoded.
using Damage = protozero::exception;

struct Field {
  uint32_t tag = 0;
  bool has_bytes = false;
  uint64_t number = 0;
  std::string_view bytes;

  int64_t integer() const { return static_cast<int64_t>(number); }
  double real() const { return std::bit_cast<double>(number); }
};

inline Field read_field(protozero::pbf_reader& reader) {
  Field field{.tag = reader.tag()};
  switch (reader.wire_type()) {
    case protozero::pbf_wire_type::varint: field.number = reader.get_uint64(); break;
    case protozero::pbf_wire_type::fixed64: field.number = reader.get_fixed64(); break;
    case protozero::pbf_wire_type::fixed32: field.number = reader.get_fixed32(); break;
    default: {
      const protozero::data_view view = reader.get_view();
      field.has_bytes = true;
      field.bytes = {view.data(), view.size()};
    }
  }
  return field;
}

void for_each_field(std::string_view message, auto visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    visit(read_field(reader));
  }
}

/// The last with that tag, which is the one that counts.
inline std::optional<Field> find_field(std::string_view message, uint32_t tag) {
  std::optional<Field> found;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

inline uint64_t number_of(std::string_view message, uint32_t tag) {
  return find_field(message, tag).value_or(Field{}).number;
}

inline std::string_view bytes_of(std::string_view message, uint32_t tag) {
  return find_field(message, tag).value_or(Field{}).bytes;
}

/// For a repeated field of varints, packed or not.
void for_each_varint(const Field& field, auto visit) {
  if (!field.has_bytes) visit(field.number);
  const char* end = field.bytes.data() + field.bytes.size();
  for (const char* at = end - field.bytes.size(); at != end;) {
    visit(protozero::decode_varint(&at, end));
  }
}

/// Likewise for fixed64 and double.
void for_each_fixed(const Field& field, auto visit) {
  if (!field.has_bytes) visit(field.number);
  for (std::string_view rest = field.bytes; rest.size() >= 8; rest.remove_prefix(8)) {
    uint64_t bits = 0;
    rest.copy(reinterpret_cast<char*>(&bits), sizeof bits);
    visit(bits);
  }
}

}  // namespace jitprobe::trace::perfetto
