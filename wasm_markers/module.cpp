#include "wasm_markers/module.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include "wasm_markers/value_type.h"
#include "wasm_markers/walker.h"

namespace jitprobe::wasm {
namespace {

constexpr size_t kMaxEntries = 1'000'000;

constexpr uint8_t kRecursionGroup = 0x4e;
constexpr uint8_t kFinalSubtype = 0x4f;
constexpr uint8_t kSubtype = 0x50;
constexpr uint8_t kArrayType = 0x5e;
constexpr uint8_t kStructType = 0x5f;
constexpr uint8_t kFunctionType = 0x60;
constexpr uint8_t kTableWithInitializer = 0x40;
constexpr uint8_t kHasMaximum = 1;
constexpr uint8_t kHas64Bits = 4;
constexpr uint8_t kKnownLimitFlags = 7;  // a maximum, shared, 64 bits
constexpr uint8_t kFunctionNames = 1;

void check_entries(size_t count, size_t offset) {
  if (count > kMaxEntries) {
    refuse("list", offset, fmt::format("goes past the limit of {} entries", kMaxEntries));
  }
}

uint32_t read_count(Reader& reader) {
  const size_t offset = reader.offset();
  const uint32_t count = reader.count();
  check_entries(count, offset);
  return count;
}

uint32_t read_index(Reader& reader, size_t limit, std::string_view what) {
  const size_t offset = reader.offset();
  const uint32_t index = reader.leb128();
  if (index >= limit) refuse(fmt::format("{} {}", what, index), offset, "does not exist");
  return index;
}

ValueTypes read_value_types(Reader& reader) {
  const uint32_t count = reader.count();
  Reader start = reader;
  for (uint32_t i = 0; i < count; ++i) read_value_type(reader);
  return {count, start.bytes(reader.offset() - start.offset())};
}

/// A field's or a global's type.
void skip_mutable_type(Reader& reader) {
  read_value_type(reader);
  reader.byte();
}

Type read_type(Reader& reader) {
  if (reader.peek() == kSubtype || reader.peek() == kFinalSubtype) {
    reader.byte();
    for (uint32_t supertypes = reader.count(); supertypes > 0; --supertypes) reader.leb128();
  }
  const size_t offset = reader.offset();
  const uint8_t form = reader.byte();
  if (form == kFunctionType) return {true, read_value_types(reader), read_value_types(reader)};
  if (form != kStructType && form != kArrayType)
    refuse("type", offset, "is not in WebAssembly 3.0");
  for (uint32_t fields = form == kStructType ? reader.count() : 1; fields > 0; --fields) {
    skip_mutable_type(reader);
  }
  return {};
}

void read_type_group(Reader& reader, Module& module) {
  const size_t offset = reader.offset();
  uint32_t count = 1;
  if (reader.peek() == kRecursionGroup) {
    reader.byte();
    count = reader.count();
  }
  check_entries(module.types.size() + count, offset);
  for (; count > 0; --count) module.types.push_back(read_type(reader));
}

void skip_limits(Reader& reader) {
  if (reader.peek() > kKnownLimitFlags) refuse("size", reader.offset(), "has unknown flags");
  if ((reader.byte() & kHasMaximum) != 0) reader.skip_leb128();
  reader.skip_leb128();
}

void skip_table(Reader& reader) {
  const bool has_initializer = reader.peek() == kTableWithInitializer;
  if (has_initializer) reader.bytes(2);
  read_value_type(reader);
  skip_limits(reader);
  if (has_initializer) Walker::skip_expression(reader);
}

void declare_global(Reader& reader, Module& module) {
  module.global_types.push_back(reader.peek());
  skip_mutable_type(reader);
}

void read_global(Reader& reader, Module& module) {
  declare_global(reader, module);
  Walker::skip_expression(reader);
  ++module.globals.defined;
}

void declare_memory(Reader& reader, Module& module) {
  if (module.memories.size() == 0) module.is_first_memory_64 = (reader.peek() & kHas64Bits) != 0;
  skip_limits(reader);
}

void read_memory(Reader& reader, Module& module) {
  declare_memory(reader, module);
  ++module.memories.defined;
}

void skip_tag(Reader& reader) {
  reader.byte();
  reader.leb128();
}

void declare_function(Reader& reader, Module& module) {
  const size_t offset = reader.offset();
  const uint32_t type = read_index(reader, module.types.size(), "type");
  if (!module.types[type].is_function) refuse("type", offset, "is not that of a function");
  module.functions.emplace_back().type = type;
}

ExternalKind read_kind(Reader& reader) {
  const auto kind = static_cast<ExternalKind>(reader.peek());
  if (kind > ExternalKind::tag) refuse("import or export", reader.offset(), "is of no known kind");
  reader.byte();
  return kind;
}

void read_import(Reader& reader, Module& module) {
  reader.name();
  const std::string_view name = reader.name();
  switch (read_kind(reader)) {
    case ExternalKind::function:
      declare_function(reader, module);
      module.functions.back().name = name;
      ++module.imported_functions;
      break;
    case ExternalKind::table:
      skip_table(reader);
      ++module.tables.imported;
      break;
    case ExternalKind::memory:
      declare_memory(reader, module);
      ++module.memories.imported;
      break;
    case ExternalKind::global:
      declare_global(reader, module);
      ++module.globals.imported;
      break;
    case ExternalKind::tag:
      skip_tag(reader);
      ++module.tags.imported;
      break;
  }
}

void read_export(Reader& reader, Module& module) {
  const std::string_view name = reader.name();
  const ExternalKind kind = read_kind(reader);
  const bool is_function = kind == ExternalKind::function;
  const uint32_t index =
      is_function ? read_index(reader, module.functions.size(), "function") : reader.leb128();
  module.exports.push_back({name, kind, index});
  if (is_function && module.functions[index].name.empty()) module.functions[index].name = name;
}

void read_body(Reader body, Function& function) {
  function.body = body.rest();
  function.offset = body.offset();
  for (uint32_t groups = body.count(); groups > 0; --groups) {
    const uint32_t count = body.leb128();
    if (count > UINT32_MAX - function.local_count) {
      refuse("function", function.offset, "has too many locals");
    }
    function.local_count += count;
    read_value_type(body);
  }
  function.locals_size = static_cast<uint32_t>(body.offset() - function.offset);
}

void read_code(Reader& reader, Module& module) {
  const auto defined = std::span(module.functions).subspan(module.imported_functions);
  const size_t offset = reader.offset();
  if (const uint32_t count = reader.count(); count != defined.size()) {
    refuse("code", offset, fmt::format("has {} bodies for {} functions", count, defined.size()));
  }
  for (Function& function : defined) read_body(reader.sized(), function);
}

void read_declarations(const Section& section, Module& module) {
  Reader reader = section.content;
  const auto read_each = [&](void (*read)(Reader&, Module&)) {
    for (uint32_t count = read_count(reader); count > 0; --count) read(reader, module);
  };
  const auto count_each = [&](IndexSpace& space, void (*skip)(Reader&)) {
    space.defined = read_count(reader);
    for (uint32_t i = 0; i < space.defined; ++i) skip(reader);
  };
  using enum SectionId;
  switch (section.id) {
    case types: read_each(read_type_group); break;
    case imports: read_each(read_import); break;
    case functions: read_each(declare_function); break;
    case exports: read_each(read_export); break;
    case tables: count_each(module.tables, skip_table); break;
    case memories: read_each(read_memory); break;
    case globals: read_each(read_global); break;
    case tags: count_each(module.tags, skip_tag); break;
    case start: module.start = read_index(reader, module.functions.size(), "function"); break;
    case code: read_code(reader, module); break;
    default: return;
  }
  if (!reader.at_end()) refuse("byte", reader.offset(), "follows its section's last entry");
}

void read_function_names(Reader reader, Module& module) try {
  while (!reader.at_end()) {
    const uint8_t subject = reader.byte();
    Reader names = reader.sized();
    if (subject != kFunctionNames) continue;
    for (uint32_t count = names.count(); count > 0; --count) {
      const uint32_t index = names.leb128();
      const std::string_view name = names.name();
      if (index < module.functions.size() && !name.empty()) module.functions[index].name = name;
    }
  }
} catch (const Exception&) {
  // The specification has it that a fault in a custom section leaves the module valid.
  return;
}

}  // namespace

Module read_module(Bytes bytes) {
  Module module;
  module.bytes = bytes;
  module.sections = read_sections(bytes);
  int last_rank = -1;
  for (const Section& section : module.sections) {
    if (section.id == SectionId::custom) continue;
    const int rank = section_rank(section.id);
    if (rank <= last_rank) refuse("section", section.offset, "is repeated or out of order");
    last_rank = rank;
    read_declarations(section, module);
  }
  if (module.functions.size() > module.imported_functions &&
      module.section(SectionId::code) == nullptr) {
    refuse("module is cut off", bytes.size(), "before its functions' code");
  }
  if (const Section* names = module.custom("name")) read_function_names(names->content, module);
  return module;
}

}  // namespace jitprobe::wasm
