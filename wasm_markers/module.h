// A module's declarations. Nothing is copied: all of it points into the module's bytes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "wasm_markers/binary.h"

namespace jitprobe::wasm {

enum class ExternalKind : uint8_t { function, table, memory, global, tag };

/// Encoded value types, without the count in front.
struct ValueTypes {
  uint32_t count = 0;
  Bytes bytes;
};

struct Type {
  bool is_function = false;  ///< or else a struct or an array
  ValueTypes params;
  ValueTypes results;
};

/// Imports have the first indices.
struct IndexSpace {
  uint32_t imported = 0;
  uint32_t defined = 0;

  [[nodiscard]] uint32_t size() const { return imported + defined; }
};

struct Export {
  std::string_view name;
  ExternalKind kind;
  uint32_t index;
};

struct Function {
  uint32_t type = 0;
  /// From the name section, or else of its first export or its import. May be empty.
  std::string_view name;

  // An imported function has none of the rest.
  Bytes body;                ///< the locals, then the instructions
  size_t offset = 0;         ///< of `body` in the module
  uint32_t locals_size = 0;  ///< in bytes: the offset of the first instruction in `body`
  uint32_t local_count = 0;  ///< without the parameters

  [[nodiscard]] Reader code() const {
    return Reader(body.subspan(locals_size), offset + locals_size);
  }
};

struct Module {
  Bytes bytes;
  std::vector<Section> sections;
  std::vector<Type> types;          ///< by index, so with recursion groups flattened
  std::vector<Function> functions;  ///< by index, so imports first
  uint32_t imported_functions = 0;
  IndexSpace tables;
  IndexSpace memories;
  IndexSpace globals;
  IndexSpace tags;
  std::vector<uint8_t> global_types;  ///< the first byte of each
  bool is_first_memory_64 = false;
  std::vector<Export> exports;
  std::optional<uint32_t> start;

  /// The first such section, or null.
  [[nodiscard]] const Section* section(SectionId id) const { return find_section(sections, id); }
  [[nodiscard]] const Section* custom(std::string_view name) const {
    return find_section(sections, SectionId::custom, name);
  }
  [[nodiscard]] const Type& signature(const Function& function) const {
    return types[function.type];
  }
};

/// Throws, with cause and offset, for a malformed module and one past the limits that engines
/// share: 1 GiB, and a million each of types, functions, imports and exports. It leaves the
/// functions' instructions to `Walker`.
Module read_module(Bytes bytes);

}  // namespace jitprobe::wasm
