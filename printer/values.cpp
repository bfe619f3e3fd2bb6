#include "printer/values.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <iterator>

#include "printer/escape.h"
#include "probes/stored_values.h"

namespace jitprobe {
namespace {

using Bytes = std::span<const std::byte>;

template <typename... Args>
void append(std::string& out, fmt::format_string<Args...> format, Args&&... args) {
  fmt::format_to(std::back_inserter(out), format, std::forward<Args>(args)...);
}

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void append_number(std::string& out, ValueType type, Bytes bytes) {
  if (type == ValueType::f64) {
    append(out, "{:.13g}", load<double>(bytes));
  } else if (type == ValueType::f32) {
    append(out, "{}", load<float>(bytes));
  } else if (type >= ValueType::u8) {
    append(out, "{}", load_unsigned(bytes));
  } else {
    append(out, "{}", load_signed(bytes));
  }
}

void append_bit_names(std::string& out, const Field& field, uint64_t bits) {
  for (size_t bit = 0; bit < field.bit_names.size(); ++bit) {
    if ((bits >> bit & 1) != 0 && !field.bit_names[bit].empty()) {
      append(out, " {}", field.bit_names[bit]);
    }
  }
}

void append_register(std::string& out, const Field& field, Bytes bytes) {
  const uint64_t bits = load_unsigned(bytes);
  // Most of what is printed, so it goes in one piece.
  if (field.kind == FieldKind::integer && !field.row) {
    std::array<char, 48> text;
    char* end = fmt::format_to(text.data(), FMT_COMPILE(":<0x{:x} {}>"), bits, load_signed(bytes));
    out.append(field.text).append(text.data(), end - text.data());
    return;
  }
  if (field.row) {
    append(out, "{:>6}: 0x{:016x}", field.text, bits);
  } else if (field.kind == FieldKind::real) {
    append(out, "{}:<0x{:016x}", field.text, bits);
  } else {
    append(out, "{}:<0x{:x}", field.text, bits);
  }
  if (field.kind == FieldKind::bits) {
    append_bit_names(out, field, bits);
  } else {
    out += ' ';
    append_number(out, field.kind == FieldKind::real ? ValueType::f64 : ValueType::i64, bytes);
  }
  out += field.row ? '\n' : '>';
}

void append_vector(std::string& out, const Field& field, Bytes bytes) {
  append(out, "{}:<0x", field.text);
  for (size_t i = bytes.size(); i-- > 0;) {
    append(out, "{:02x}", std::to_integer<int>(bytes[i]));
    if (i % 8 == 0 && i > 0) out += '_';
  }
  out += '>';
}

void append_lanes(std::string& out, const Field& field, Bytes bytes) {
  append(out, "{}:<", field.text);
  const size_t lane = size_of(field.type);
  for (size_t offset = 0; offset < bytes.size(); offset += lane) {
    if (offset > 0) out += ' ';
    append_number(out, field.type, bytes.subspan(offset, lane));
  }
  out += '>';
}

void append_word(std::string& out, const Field& field, const CapturedMemory& memory) {
  if (memory.readable.size() < field.size) {
    append(out, "0x{:x}:<unreadable>", memory.address);
    return;
  }
  append(out, "0x{:x}:<0x{:0{}x} ", memory.address, load_unsigned(memory.readable), 2 * field.size);
  append_number(out, field.type, memory.readable);
  out += '>';
}

void append_memory(std::string& out, const Field& field, const CapturedMemory& memory) {
  constexpr size_t kRowSize = 16;
  const size_t size = memory.readable.size();
  for (size_t i = 0; i < size; ++i) {
    if (i % kRowSize == 0) append(out, "0x{:x}:", memory.address + i);
    if (i % 4 == 0) out += ' ';
    append(out, "{:02x}", std::to_integer<int>(memory.readable[i]));
    if ((i + 1) % kRowSize == 0 || i + 1 == size) out += '\n';
  }
  if (size < field.size) {
    append(out, "0x{:x}: <{} unreadable>\n", memory.address + size, field.size - size);
  }
}

void append_c_string(std::string& out, const Field& field, const CapturedMemory& memory) {
  append(out, "0x{:x}:<", memory.address);
  const std::string_view bytes = as_text(memory.readable);
  const size_t end = bytes.find('\0');
  if (!bytes.empty()) append_quoted(out, bytes.substr(0, end));
  if (end == std::string_view::npos) {
    if (bytes.size() == field.size) {
      out += "...";
    } else {
      out += bytes.empty() ? "unreadable" : " unreadable";
    }
  }
  out += '>';
}

}  // namespace

void append_field(std::string& out, const Field& field, Bytes values) {
  const Bytes bytes = values.subspan(field.offset, field.stored_size());
  if (field.is_named && (field.kind == FieldKind::word || field.kind == FieldKind::c_string)) {
    out.append(field.text).append("@");
  }
  switch (field.kind) {
    case FieldKind::text: out += field.text; return;
    case FieldKind::integer:
    case FieldKind::real:
    case FieldKind::bits: append_register(out, field, bytes); return;
    case FieldKind::vector: append_vector(out, field, bytes); return;
    case FieldKind::lanes: append_lanes(out, field, bytes); return;
    case FieldKind::word: append_word(out, field, captured_memory(field, values)); return;
    case FieldKind::memory: append_memory(out, field, captured_memory(field, values)); return;
    case FieldKind::c_string: append_c_string(out, field, captured_memory(field, values)); return;
    case FieldKind::formatted:
      append(out, "{}:<", field.text);
      append_escaped(out, formatted_text(field, values));
      out += '>';
      return;
  }
}

void append_items(std::string& out, const SiteDefinition& site, Bytes values) {
  const size_t start = out.size();
  auto own_text = site.texts.begin();
  for (const Field& field : site.fields) {
    const bool takes_lines = field.kind == FieldKind::memory;
    if (site.kind != ProbeKind::print && !field.joined && out.size() > start &&
        out.back() != '\n') {
      out += takes_lines ? '\n' : ' ';
    }
    if (field.stands_for_text() && own_text != site.texts.end()) out += *own_text++;
    append_field(out, field, values);
  }
}

}  // namespace jitprobe
