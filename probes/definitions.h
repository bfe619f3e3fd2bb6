// What a trace says once, so that a hit needs to store only raw values.
#pragma once

#include <jitprobe/description.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/format.h"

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
  ItemRole role = ItemRole::value;     ///< any other only for an integer or a word
  bool is_named = false;               ///< of memory: `text` is the user's, and not an address

  /// The room that it takes in a record, before padding.
  uint32_t stored_size() const;
  bool stands_for_text() const { return kind == FieldKind::text && text.empty(); }
  bool operator==(const Field&) const = default;
};

/// Copies share one list, as all sites of a shape do.
class Fields {
 public:
  Fields() = default;
  Fields(std::vector<Field> fields) { edit() = std::move(fields); }
  Fields(std::initializer_list<Field> fields) { edit() = fields; }

  const Field* begin() const { return list_ ? list_->data() : nullptr; }
  const Field* end() const { return begin() + size(); }
  size_t size() const { return list_ ? list_->size() : 0; }
  const Field& operator[](size_t index) const { return (*list_)[index]; }
  bool operator==(const Fields& other) const { return std::ranges::equal(*this, other); }

  /// Leaves the other copies as they are.
  std::vector<Field>& edit();

 private:
  std::shared_ptr<std::vector<Field>> list_;
};

inline constexpr size_t kMaxFields = 1000;
inline constexpr size_t kMaxConditionText = 8192;

/// What a probe took on the machine that recorded it, in picoseconds. 0 if it was not measured.
struct ProbeCost {
  uint32_t event = 0;
  uint32_t unreadable = 0;  ///< more, for each piece of memory that could not be read
  uint64_t untraced = 0;    ///< at each hit, for what leaves no event: counting, and hits skipped

  bool operator==(const ProbeCost&) const = default;
};

struct SiteDefinition {
  uint32_t id = 0;
  ProbeKind kind = ProbeKind::snapshot;
  std::string name;  ///< may be empty
  Fields fields;
  uint32_t value_bytes = 0;  ///< each record has at least this many, and all fields lie within
  uint32_t mark_id = 0;
  MarkSource mark_source = MarkSource::jit;
  uint32_t counter = 0;  ///< for ProbeKind::count
  uint32_t every = 1;
  std::string condition;  ///< as text: "rax == 0"
  std::optional<uint64_t> tag;
  std::vector<std::string> texts;  ///< what its fields of empty text stand for, in order
  SiteRole role = SiteRole::unstated;
  ProbeCost cost;

  bool is_filtered() const { return every > 1 || !condition.empty(); }
  /// The first such field, or null.
  const Field* field_with(ItemRole wanted) const;
  bool operator==(const SiteDefinition&) const = default;
};

/// "block", or with a tag "block@0x401000".
std::string with_tag(std::string name, const SiteDefinition& site);

/// What many sites have in common.
struct ShapeDefinition {
  SiteDefinition common;

  bool operator==(const ShapeDefinition&) const = default;
};

/// A site, by how it differs from its shape.
struct SiteOfShape {
  uint32_t id = 0;
  uint32_t shape = 0;
  std::string name;
  std::optional<uint64_t> tag;
  std::optional<uint32_t> mark_id;
  std::vector<std::string> texts;
  /// A counter is used again. What it had reached by now belongs to the sites before this one.
  std::optional<uint32_t> counter;
  std::optional<uint64_t> counted_before;
  /// The id that the site had until its code was moved or patched.
  std::optional<uint32_t> former_id;
  /// Of a count that does without its shape's stub.
  std::optional<uint64_t> untraced_cost;

  bool operator==(const SiteOfShape&) const = default;
};

SiteDefinition whole_definition(SiteDefinition shape, SiteOfShape site);

/// An inline count goes on counting while it is off. From `counted_before` on, its counter belongs
/// to this site again, or with 0 to none.
struct CounterHandover {
  uint32_t id = 0;
  uint32_t counter = 0;
  uint32_t site = 0;
  uint64_t counted_before = 0;

  bool operator==(const CounterHandover&) const = default;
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

/// Written only to a ring: its process has no more use for a shape, a site or a piece of code.
struct Retirement {
  uint32_t id = 0;
  uint32_t retired = 0;

  bool operator==(const Retirement&) const = default;
};

/// The recorder's word on whose definitions and events these are. It comes before them.
struct ProcessDefinition {
  uint32_t parent = 0;
  uint32_t first_id = 0;
  uint32_t pid = 0;
  std::string name;

  static ProcessDefinition of(const format::ProcessIdentity& identity);
  format::ProcessIdentity identity(uint32_t process) const;
  bool operator==(const ProcessDefinition&) const = default;
};

/// What some counters had reached in one thread when its process ended.
struct CounterTotals {
  std::string packed;  ///< varints: for each, its distance from the one before, and its hits

  static CounterTotals of(uint32_t first_counter, std::span<const uint64_t> hits);
  /// Stops where it is damaged.
  void visit(const std::function<void(uint32_t counter, uint64_t hits)>& each) const;
  bool operator==(const CounterTotals&) const = default;
};

/// Hits of a site in this process, whose turns at a counter a ring has forgotten.
struct SettledCount {
  uint32_t site_process = 0;
  uint32_t site = 0;
  uint64_t hits = 0;

  bool operator==(const SettledCount&) const = default;
};

/// std::monostate stands for a kind of definition that this version does not know.
using Definition = std::variant<std::monostate, SiteDefinition, CodeDefinition, CodeRelease,
                                LossReport, ShapeDefinition, SiteOfShape, CounterHandover,
                                Retirement, ProcessDefinition, CounterTotals, SettledCount>;

/// Replaces `bytes` with a protobuf message, whose fields are listed in definitions.cpp.
template <typename Message>
void encode(const Message& definition, std::string& bytes);

std::string encode(const auto& definition) {
  std::string bytes;
  encode(definition, bytes);
  return bytes;
}

/// Throws if the bytes are damaged. What it returns is safe to use: fields lie within
/// `value_bytes`, sizes suit their kinds, sites lie within their code, and its lines are in the
/// order of their offsets.
Definition decode_definition(std::string_view bytes);

/// Whether a ring may be able to drop some because of this one. It is quicker than decoding.
bool may_outdate_others(std::string_view bytes);

/// Puts together a process's definitions from the pieces that chunks and blocks hold.
class DefinitionStream {
 public:
  /// Visits each one that is now whole. Returns false if one is lost, as a piece was missing.
  bool add(std::string_view piece, bool continues,
           const std::function<void(std::string_view)>& visit);
  /// The start of one that lacks its end so far.
  std::string_view unfinished() const { return unfinished_; }

 private:
  std::string unfinished_;
};

}  // namespace jitprobe
