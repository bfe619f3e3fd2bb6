#include "wasm_markers/trace_inst.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>

namespace jitprobe::wasm {
namespace {

constexpr uint32_t kIdSize = 4;

void append_mark(std::vector<uint8_t>& out, const Mark& mark) {
  append_leb128(out, mark.offset);
  append_leb128(out, kIdSize);
  for (uint32_t i = 0; i < kIdSize; ++i) out.push_back(static_cast<uint8_t>(mark.id >> (8 * i)));
}

/// V8 takes an id of any size. Its shifts wrap around, so further bytes fall on the first four.
uint32_t read_id(Reader& content) {
  const Bytes bytes = content.sized().rest();
  uint32_t id = 0;
  for (size_t i = 0; i < bytes.size(); ++i) id |= uint32_t{bytes[i]} << (8 * (i % kIdSize));
  return id;
}

/// Reads a number that must be greater than `last`, and makes it the last.
uint32_t read_ascending(Reader& content, int64_t& last) {
  const size_t start = content.offset();
  const uint32_t value = content.leb128();
  if (value <= last) {
    throw Exception(fmt::format("the entry at offset {:#x} is repeated or out of order", start));
  }
  last = value;
  return value;
}

}  // namespace

std::vector<uint8_t> encode_marks(std::span<const Mark> marks) {
  std::vector<uint8_t> functions;
  uint32_t function_count = 0;
  for (auto first = marks.begin(); first != marks.end(); ++function_count) {
    const auto last = std::find_if(
        first, marks.end(), [&](const Mark& mark) { return mark.function != first->function; });
    append_leb128(functions, first->function);
    append_leb128(functions, static_cast<uint32_t>(last - first));
    for (; first != last; ++first) append_mark(functions, *first);
  }
  std::vector<uint8_t> content;
  append_leb128(content, function_count);
  content.insert(content.end(), functions.begin(), functions.end());
  return content;
}

std::vector<Mark> decode_marks(Reader content) {
  std::vector<Mark> marks;
  int64_t last_function = -1;
  for (uint32_t functions = content.leb128(); functions > 0; --functions) {
    const uint32_t function = read_ascending(content, last_function);
    int64_t last_offset = -1;
    for (uint32_t count = content.leb128(); count > 0; --count) {
      const uint32_t offset = read_ascending(content, last_offset);
      marks.push_back({function, offset, read_id(content)});
    }
  }
  if (!content.at_end()) {
    throw Exception(fmt::format("bytes follow the last mark, at offset {:#x}", content.offset()));
  }
  return marks;
}

}  // namespace jitprobe::wasm
