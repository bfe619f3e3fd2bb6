// Writes a module again, with some of its sections changed and the rest byte for byte.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "wasm_markers/instrument/instrument.h"
#include "wasm_markers/module.h"

namespace jitprobe::wasm {

using Buffer = std::vector<uint8_t>;

inline void append(Buffer& out, Bytes bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); }

/// The size, and then the bytes.
inline void append_sized(Buffer& out, Bytes bytes) {
  append_leb128(out, static_cast<uint32_t>(bytes.size()));
  append(out, bytes);
}

inline void append_name(Buffer& out, std::string_view name) {
  append_sized(out, {reinterpret_cast<const uint8_t*>(name.data()), name.size()});
}

class ModuleWriter {
 public:
  explicit ModuleWriter(const Module& module);

  /// Adds `count` entries to the end of a section, which need not exist yet.
  void extend(SectionId id, uint32_t count, Bytes entries);
  /// A custom section keeps its name.
  void replace(const Section& section, Buffer content);
  void drop(const Section& section);
  /// The same, and tells the user.
  void drop(const Section& section, std::string_view reason);
  void add_before_code(std::string_view name, Buffer content);
  void add_last(std::string_view name, Buffer content);
  void say(std::string message) { messages_.push_back(std::move(message)); }

  Instrumented finish();

 private:
  struct Piece {
    SectionId id;
    std::string_view name;
    Bytes original;  ///< the whole section. Empty if it is new or changed
    Buffer content;
    bool dropped = false;
  };

  /// Where the section is, or belongs.
  std::list<Piece>::iterator place_of(SectionId id);
  Piece& piece_of(const Section& section);

  const Module& module_;
  std::list<Piece> pieces_;
  std::vector<Piece*> originals_;  ///< as in `Module::sections`
  std::vector<std::string> messages_;
};

/// Drops what no form keeps right: a source map, and marks that V8 does not read.
void drop_stale_sections(const Module& module, ModuleWriter& writer);

}  // namespace jitprobe::wasm
