#include "wasm_markers/instrument/module_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "printer/escape.h"
#include "wasm_markers/trace_inst.h"

namespace jitprobe::wasm {
namespace {

/// A section's id, and the sizes of the section and of its name.
constexpr size_t kMaxHeaderBytes = 11;

}  // namespace

ModuleWriter::ModuleWriter(const Module& module) : module_(module) {
  for (const Section& section : module.sections) {
    const Bytes whole = module.bytes.subspan(section.offset, section.end() - section.offset);
    pieces_.push_back({section.id, section.name, whole});
    originals_.push_back(&pieces_.back());
  }
}

std::list<ModuleWriter::Piece>::iterator ModuleWriter::place_of(SectionId id) {
  return std::ranges::find_if(pieces_, [id](const Piece& piece) {
    return piece.id != SectionId::custom && section_rank(piece.id) >= section_rank(id);
  });
}

ModuleWriter::Piece& ModuleWriter::piece_of(const Section& section) {
  return *originals_[&section - module_.sections.data()];
}

void ModuleWriter::extend(SectionId id, uint32_t count, Bytes entries) {
  const Section* section = module_.section(id);
  Buffer content;
  if (section == nullptr) {
    append_leb128(content, count);
    append(content, entries);
    pieces_.insert(place_of(id), {.id = id, .content = std::move(content)});
    return;
  }
  Reader old = section->content;
  append_leb128(content, old.leb128() + count);
  append(content, old.rest());
  append(content, entries);
  replace(*section, std::move(content));
}

void ModuleWriter::replace(const Section& section, Buffer content) {
  piece_of(section) = {.id = section.id, .name = section.name, .content = std::move(content)};
}

void ModuleWriter::drop(const Section& section) { piece_of(section).dropped = true; }

void ModuleWriter::drop(const Section& section, std::string_view reason) {
  drop(section);
  say(fmt::format("dropped the section {}: {}", escaped(section.name), reason));
}

void ModuleWriter::add_before_code(std::string_view name, Buffer content) {
  pieces_.insert(place_of(SectionId::code), {SectionId::custom, name, {}, std::move(content)});
}

void ModuleWriter::add_last(std::string_view name, Buffer content) {
  pieces_.push_back({SectionId::custom, name, {}, std::move(content)});
}

Instrumented ModuleWriter::finish() {
  const Bytes preamble = module_.bytes.first(module_.sections.front().offset);
  size_t size = preamble.size();
  for (const Piece& piece : pieces_) {
    size += kMaxHeaderBytes + piece.name.size() + piece.original.size() + piece.content.size();
  }
  Buffer out;
  out.reserve(size);
  append(out, preamble);
  for (const Piece& piece : pieces_) {
    if (piece.dropped) continue;
    if (!piece.original.empty()) {
      append(out, piece.original);
      continue;
    }
    Buffer name;
    if (piece.id == SectionId::custom) append_name(name, piece.name);
    out.push_back(static_cast<uint8_t>(piece.id));
    append_leb128(out, static_cast<uint32_t>(name.size() + piece.content.size()));
    append(out, name);
    append(out, piece.content);
  }
  return {std::move(out), std::move(messages_)};
}

void drop_stale_sections(const Module& module, ModuleWriter& writer) {
  const Section* first_marks = module.custom(kTraceInstSection);
  const size_t code = module.section(SectionId::code)->offset;
  for (const Section& section : module.sections) {
    if (section.name == "sourceMappingURL") {
      writer.drop(section, "a source map holds offsets in the file, and the code has moved");
    } else if (section.name == kTraceInstSection &&
               (&section != first_marks || section.offset > code)) {
      writer.drop(section, "V8 reads only the first, and only in front of the code");
    }
  }
}

}  // namespace jitprobe::wasm
