// What a trace says once, so that a hit needs to store only raw values.
#pragma once

#include <jitprobe/probe.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace jitprobe {

/// The numbers are stored in traces.
enum class FieldKind : uint8_t {
  text,       ///< takes no room in a record
  integer,    ///< `size` bytes: 1, 2, 4 or 8
  real,       ///< a double
  bits,       ///< 8 bytes, with `bit_names`
  vector,     ///< `size` bytes, shown as one number
  lanes,      ///< `size` bytes, shown as lanes of `type`
  word,       ///< a MemoryHeader and one `type`
  memory,     ///< a MemoryHeader and `size` bytes
  c_string,   ///< the same. The readable bytes end with the NUL, if one was reached
  formatted,  ///< a FormattedValue
};

struct MemoryHeader {
  uint64_t address;
  uint64_t readable;  ///< only this many of the bytes that follow are defined
};

struct FormattedValue {
  uint64_t bits;
  uint32_t text_offset;  ///< among the record's values, behind those of all fields
  uint32_t text_size;
};

/// One piece of what a site shows. Registers are named here, so any machine reads any trace.
struct Field {
  FieldKind kind = FieldKind::text;
  std::string text;     ///< the text itself, or the value's name: "rax", "[rdi+8]"
  uint32_t offset = 0;  ///< among the record's values
  uint32_t size = 0;
  ValueType type = ValueType::u64;
  bool row = false;                    ///< part of a table of registers
  bool joined = false;                 ///< part of the same item as the field before it
  std::vector<std::string> bit_names;  ///< by bit number; empty for a bit without a name

  /// The room that it takes in a record, before padding.
  uint32_t stored_size() const;
  bool operator==(const Field&) const = default;
};

struct SiteDefinition {
  uint32_t id = 0;
  ProbeKind kind = ProbeKind::snapshot;
  std::string name;  ///< may be empty. That of an `end` serves only for switching
  std::vector<Field> fields;
  uint32_t value_bytes = 0;  ///< each record has at least this many, and all fields lie within
  uint32_t mark_id = 0;
  MarkSource mark_source = MarkSource::jit;
  uint32_t counter = 0;  ///< for ProbeKind::count
  uint32_t every = 1;
  std::string condition;  ///< as text: "rax == 0"

  bool operator==(const SiteDefinition&) const = default;
};

/// Where a site's instructions lie in its code. Its pc is the address that follows them.
struct SitePlacement {
  uint32_t site = 0;
  uint32_t offset = 0;
  uint32_t size = 0;

  bool operator==(const SitePlacement&) const = default;
};

struct CodeDefinition {
  uint32_t id = 0;
  std::string name;
  uint64_t address = 0;
  std::string bytes;
  uint64_t load_ticks = 0;
  std::vector<SitePlacement> sites;
  std::vector<SourceLine> lines;

  bool operator==(const CodeDefinition&) const = default;
};

struct CodeRelease {
  uint32_t code = 0;
  uint64_t ticks = 0;

  bool operator==(const CodeRelease&) const = default;
};

/// The trace lacks events that nobody could count.
struct LossReport {
  std::string reason;

  bool operator==(const LossReport&) const = default;
};

/// std::monostate stands for a kind of definition that this version does not know.
using Definition =
    std::variant<std::monostate, SiteDefinition, CodeDefinition, CodeRelease, LossReport>;

/// A protobuf message, whose fields are listed in definitions.cpp.
std::string encode(const SiteDefinition& site);
std::string encode(const CodeDefinition& code);
std::string encode(const CodeRelease& release);
std::string encode(const LossReport& report);

/// Throws if the bytes are damaged. What it returns is safe to use: fields lie within
/// `value_bytes`, sizes suit their kinds, sites lie within their code, and its lines are in the
/// order of their offsets.
Definition decode_definition(std::string_view bytes);

}  // namespace jitprobe
