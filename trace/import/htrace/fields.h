// Walks a protobuf message that may be cut off or damaged, and keeps what comes before the fault.
#pragma once

#include <algorithm>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace jitprobe::trace::htrace {

struct Field {
  uint32_t tag = 0;
  uint64_t number = 0;
  bool has_bytes = false;
  std::string_view bytes;
  bool whole = true;  ///< false if `bytes` is only the start
};

/// Returns whether the message is sound. Fixed-size numbers, which we never need, are passed over.
bool for_each_field(std::string_view message, const auto& visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        visit(Field{.tag = reader.tag(), .number = reader.get_uint64()});
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const char* start = reader.data().data();
        const char* end = message.data() + message.size();
        const uint64_t size = protozero::decode_varint(&start, end);
        const size_t present = std::min<uint64_t>(size, end - start);
        visit(Field{.tag = reader.tag(),
                    .has_bytes = true,
                    .bytes = {start, present},
                    .whole = present == size});
        if (present < size) return false;
        reader.skip();
      } else {
        reader.skip();
      }
    }
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

/// The last field with this tag. Like proto3, it gives zero or nothing for one that is absent.
inline Field field_of(std::string_view message, uint32_t tag) {
  Field found;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

}  // namespace jitprobe::trace::htrace
