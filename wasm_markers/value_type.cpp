#include "wasm_markers/value_type.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <array>

namespace jitprobe::wasm {
namespace {

constexpr uint8_t kNoResult = 0x40;
constexpr uint8_t kRefNull = 0x63;
constexpr uint8_t kRef = 0x64;

/// A type's code is a negative number of one byte, which keeps it apart from a type's index.
bool starts_index(uint8_t byte) { return byte < kNoResult || byte >= kMoreFollows; }
bool is_abstract_heap_type(uint8_t code) { return code >= 0x69 && code <= 0x74; }  // exn to noexn
bool is_number_type(uint8_t code) { return code >= 0x7b && code <= 0x7f; }         // v128 to i32
bool is_packed_type(uint8_t code) { return code == 0x77 || code == 0x78; }         // i16, i8

[[noreturn]] void refuse_type(const Reader& at) {
  throw Exception(fmt::format("the type {:#04x} at offset {:#x} is not in WebAssembly 3.0",
                              at.peek(), at.offset()));
}

}  // namespace

Bytes read_value_type(Reader& reader) {
  Reader start = reader;
  const uint8_t code = reader.byte();
  if (code == kRef || code == kRefNull) {
    skip_heap_type(reader);
  } else if (!is_number_type(code) && !is_packed_type(code) && !is_abstract_heap_type(code)) {
    refuse_type(start);
  }
  return start.bytes(reader.offset() - start.offset());
}

std::vector<uint8_t> type_codes(Bytes types) {
  std::vector<uint8_t> codes;
  for (Reader reader(types); !reader.at_end();) codes.push_back(read_value_type(reader)[0]);
  return codes;
}

std::string_view type_name(uint8_t code) {
  constexpr std::array kNames = {"i32", "i64", "f32", "f64", "v128"};
  return is_number_type(code) ? kNames[kI32 - code] : "ref";
}

void skip_heap_type(Reader& reader) {
  if (!starts_index(reader.peek()) && !is_abstract_heap_type(reader.peek())) refuse_type(reader);
  reader.leb128();
}

void skip_block_type(Reader& reader) {
  if (reader.peek() == kNoResult || starts_index(reader.peek())) {
    reader.leb128();
  } else {
    read_value_type(reader);
  }
}

}  // namespace jitprobe::wasm
