#include "probes/definitions.h"

#include <fmt/core.h>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_message.hpp>
#include <protozero/varint.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace jitprobe {
namespace {

// The protobuf field numbers. A definition has one field, which holds a message of that kind.
using Tag = protozero::pbf_tag_type;
enum class Kind : Tag {
  site = 1,
  code,
  release,
  loss,
  shape,
  site_of_shape,
  handover,
  retirement,
  process,
  totals,
  settled
};
enum class SiteTag : Tag {
  id = 1,
  kind,
  name,
  field,
  value_bytes,
  mark_id,
  mark_source,
  counter,
  every,
  condition,
  tag,
  shape,
  text,
  counted_before,
  former_id,
  role,
  event_cost,
  unreadable_cost,
  untraced_cost,
};
enum class FieldTag : Tag {
  kind = 1,
  text,
  offset,
  size,
  type,
  row,
  joined,
  bit_name,
  role,
  named
};
enum class CodeTag : Tag { id = 1, name, address, bytes, load_ticks, site, line };
enum class LineTag : Tag { offset = 1, file, line };
enum class PlacementTag : Tag { site = 1, offset, size };
enum class ReleaseTag : Tag { code = 1, ticks };
enum class LossTag : Tag { reason = 1 };
enum class HandoverTag : Tag { id = 1, counter, site, counted_before };
enum class RetirementTag : Tag { id = 1, retired };
enum class ProcessTag : Tag { parent = 1, first_id, pid, name };
enum class TotalsTag : Tag { packed = 1 };
enum class SettledTag : Tag { site_process = 1, site, hits };

// Each message is described once, for both directions: `io` is a Writer or a Reader.
void describe(auto& io, Field& field) {
  io(FieldTag::kind, field.kind);
  io(FieldTag::text, field.text);
  io(FieldTag::offset, field.offset);
  io(FieldTag::size, field.size);
  io(FieldTag::type, field.type);
  io(FieldTag::row, field.row);
  io(FieldTag::joined, field.joined);
  io(FieldTag::bit_name, field.bit_names);
  io(FieldTag::role, field.role);
  io(FieldTag::named, field.is_named);
}

void describe(auto& io, SiteDefinition& site) {
  io(SiteTag::id, site.id);
  io(SiteTag::kind, site.kind);
  io(SiteTag::name, site.name);
  io(SiteTag::field, site.fields);
  io(SiteTag::value_bytes, site.value_bytes);
  io(SiteTag::mark_id, site.mark_id);
  io(SiteTag::mark_source, site.mark_source);
  io(SiteTag::counter, site.counter);
  io(SiteTag::every, site.every);
  io(SiteTag::condition, site.condition);
  io(SiteTag::tag, site.tag);
  io(SiteTag::text, site.texts);
  io(SiteTag::role, site.role);
  io(SiteTag::event_cost, site.cost.event);
  io(SiteTag::unreadable_cost, site.cost.unreadable);
  io(SiteTag::untraced_cost, site.cost.untraced);
}

void describe(auto& io, ShapeDefinition& shape) { describe(io, shape.common); }

void describe(auto& io, SiteOfShape& site) {
  io(SiteTag::id, site.id);
  io(SiteTag::shape, site.shape);
  io(SiteTag::name, site.name);
  io(SiteTag::tag, site.tag);
  io(SiteTag::mark_id, site.mark_id);
  io(SiteTag::text, site.texts);
  io(SiteTag::counter, site.counter);
  io(SiteTag::counted_before, site.counted_before);
  io(SiteTag::former_id, site.former_id);
  io(SiteTag::untraced_cost, site.untraced_cost);
}

void describe(auto& io, CounterHandover& handover) {
  io(HandoverTag::id, handover.id);
  io(HandoverTag::counter, handover.counter);
  io(HandoverTag::site, handover.site);
  io(HandoverTag::counted_before, handover.counted_before);
}

void describe(auto& io, SitePlacement& placement) {
  io(PlacementTag::site, placement.site);
  io(PlacementTag::offset, placement.offset);
  io(PlacementTag::size, placement.size);
}

void describe(auto& io, SourceLine& line) {
  io(LineTag::offset, line.offset);
  io(LineTag::file, line.file);
  io(LineTag::line, line.line);
}

void describe(auto& io, CodeDefinition& code) {
  io(CodeTag::id, code.id);
  io(CodeTag::name, code.name);
  io(CodeTag::address, code.address);
  io(CodeTag::bytes, code.bytes);
  io(CodeTag::load_ticks, code.load_ticks);
  io(CodeTag::site, code.sites);
  io(CodeTag::line, code.lines);
}

void describe(auto& io, CodeRelease& release) {
  io(ReleaseTag::code, release.code);
  io(ReleaseTag::ticks, release.ticks);
}

void describe(auto& io, LossReport& report) { io(LossTag::reason, report.reason); }

void describe(auto& io, Retirement& retirement) {
  io(RetirementTag::id, retirement.id);
  io(RetirementTag::retired, retirement.retired);
}

void describe(auto& io, ProcessDefinition& process) {
  io(ProcessTag::parent, process.parent);
  io(ProcessTag::first_id, process.first_id);
  io(ProcessTag::pid, process.pid);
  io(ProcessTag::name, process.name);
}

void describe(auto& io, CounterTotals& totals) { io(TotalsTag::packed, totals.packed); }

void describe(auto& io, SettledCount& count) {
  io(SettledTag::site_process, count.site_process);
  io(SettledTag::site, count.site);
  io(SettledTag::hits, count.hits);
}

/// Measures a message first, so that writing it needs no checks and moves nothing. An engine writes
/// two for each block.
template <bool kWrites>
class Writer {
 public:
  explicit Writer(char* out = nullptr) : out_(out) {}
  size_t size() const { return size_; }

  template <typename T>
  void operator()(auto tag, const T& value) {
    using enum protozero::pbf_wire_type;
    if constexpr (std::is_same_v<T, std::string>) {
      add(tag, length_delimited, value.size());
      if constexpr (kWrites) value.copy(out_ + size_, value.size());
      size_ += value.size();
    } else if constexpr (std::is_scalar_v<T>) {
      add(tag, varint, static_cast<uint64_t>(value));
    } else if constexpr (requires { value.has_value(); }) {
      if (value) (*this)(tag, *value);
    } else if constexpr (requires { value.begin(); }) {
      for (const auto& element : value) (*this)(tag, element);
    } else {
      auto& message = const_cast<T&>(value);  // A Writer only reads.
      Writer<false> measure;
      describe(measure, message);
      add(tag, length_delimited, measure.size());
      if constexpr (kWrites) describe(*this, message);
      if constexpr (!kWrites) size_ += measure.size();
    }
  }

 private:
  void add(auto tag, protozero::pbf_wire_type type, uint64_t number) {
    for (const uint64_t each :
         {uint64_t{static_cast<Tag>(tag)} << 3 | static_cast<Tag>(type), number}) {
      size_ += kWrites ? protozero::add_varint_to_buffer(out_ + size_, each)
                       : (std::bit_width(each | 1) + 6) / 7;
    }
  }

  char* out_;
  size_t size_ = 0;
};

void require(bool condition) {
  if (!condition) throw Exception("a definition is damaged");
}

template <typename T>
T read_message(protozero::pbf_reader in);

/// Offers the current field of `in` to each member of a message.
class Reader {
 public:
  explicit Reader(protozero::pbf_reader& in) : in_(in) {}
  bool taken() const { return taken_; }

  void operator()(auto tag, auto& value) {
    if (taken_ || in_.tag() != static_cast<Tag>(tag)) return;
    taken_ = true;
    read(value);
  }

 private:
  void read(Fields& fields) { read(fields.edit()); }

  template <typename T>
  void read(std::optional<T>& value) {
    read(value.emplace());
  }

  template <typename T>
  void read(T& value) {
    using protozero::pbf_wire_type;
    require(in_.wire_type() ==
            (std::is_scalar_v<T> ? pbf_wire_type::varint : pbf_wire_type::length_delimited));
    if constexpr (std::is_same_v<T, std::string>) {
      value = in_.get_string();
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(in_.get_uint64());
    } else if constexpr (requires { value.begin(); }) {
      read(value.emplace_back());
    } else {
      value = read_message<T>(in_.get_message());
    }
  }

  protozero::pbf_reader& in_;
  bool taken_ = false;
};

template <typename T>
T read_message(protozero::pbf_reader in) {
  T message;
  while (in.next()) {
    Reader reader(in);
    describe(reader, message);
    if (!reader.taken()) in.skip();
  }
  return message;
}

bool has_suitable_size(const Field& field) {
  switch (field.kind) {
    case FieldKind::integer: return std::has_single_bit(field.size) && field.size <= 8;
    case FieldKind::real:
    case FieldKind::bits: return field.size == 8 && field.bit_names.size() <= 64;
    case FieldKind::lanes: return field.size % size_of(field.type) == 0;
    case FieldKind::word: return field.size == size_of(field.type);
    case FieldKind::text:
    case FieldKind::vector:
    case FieldKind::memory:
    case FieldKind::c_string:
    case FieldKind::formatted: return true;
  }
  return false;
}

SiteDefinition checked(SiteDefinition site) {
  require(site.kind <= ProbeKind::callback && site.mark_source <= MarkSource::wasm &&
          site.role <= SiteRole::stack_switch && site.value_bytes <= format::kMaxValueBytes &&
          site.every > 0 && site.fields.size() <= kMaxFields &&
          site.condition.size() <= kMaxConditionText);
  // Or a few bytes of each hit could be shown any number of times.
  uint64_t stored = 0;
  for (const Field& field : site.fields) {
    stored += field.stored_size();
    require(stored <= site.value_bytes);
    require(field.role == ItemRole::value ||
            (field.role <= ItemRole::frame &&
             (field.kind == FieldKind::integer || field.kind == FieldKind::word)));
    require(field.type <= ValueType::f64 && field.size <= site.value_bytes &&
            has_suitable_size(field) &&
            uint64_t{field.offset} + field.stored_size() <= site.value_bytes);
  }
  return site;
}

CodeDefinition checked(CodeDefinition code) {
  for (const SitePlacement& site : code.sites) {
    require(uint64_t{site.offset} + site.size <= code.bytes.size());
  }
  std::ranges::stable_sort(code.lines, {}, &SourceLine::offset);
  return code;
}

/// Kinds are numbered as Definition lists them.
template <typename Message, size_t Index = 0>
constexpr Kind kind_of() {
  if constexpr (std::is_same_v<Message, std::variant_alternative_t<Index, Definition>>) {
    return static_cast<Kind>(Index);
  } else {
    return kind_of<Message, Index + 1>();
  }
}

}  // namespace

uint32_t Field::stored_size() const {
  switch (kind) {
    case FieldKind::text: return 0;
    case FieldKind::word:
    case FieldKind::memory:
    case FieldKind::c_string: return sizeof(MemoryHeader) + size;
    case FieldKind::formatted: return sizeof(FormattedValue);
    default: return size;
  }
}

std::vector<Field>& Fields::edit() {
  if (list_.use_count() != 1) list_ = std::make_shared<std::vector<Field>>(begin(), end());
  return *list_;
}

const Field* SiteDefinition::field_with(ItemRole wanted) const {
  const Field* found = std::ranges::find(fields, wanted, &Field::role);
  return found == fields.end() ? nullptr : found;
}

std::string with_tag(std::string name, const SiteDefinition& site) {
  return site.tag ? fmt::format("{}@{:#x}", name, *site.tag) : std::move(name);
}

SiteDefinition whole_definition(SiteDefinition shape, SiteOfShape site) {
  shape.id = site.id;
  shape.name = std::move(site.name);
  shape.tag = site.tag;
  shape.mark_id = site.mark_id.value_or(0);
  shape.counter = site.counter.value_or(0);
  shape.cost.untraced = site.untraced_cost.value_or(shape.cost.untraced);
  shape.texts = std::move(site.texts);
  return shape;
}

ProcessDefinition ProcessDefinition::of(const format::ProcessIdentity& identity) {
  return {identity.parent, identity.first_id, identity.pid,
          std::string(format::text_of(identity.name))};
}

format::ProcessIdentity ProcessDefinition::identity(uint32_t process) const {
  return {process, parent, first_id, pid, format::task_name(name)};
}

CounterTotals CounterTotals::of(uint32_t first_counter, std::span<const uint64_t> hits) {
  CounterTotals totals;
  for (uint32_t last = 0, counter = first_counter; const uint64_t each : hits) {
    if (each != 0) {
      protozero::add_varint_to_buffer(&totals.packed, counter - std::exchange(last, counter));
      protozero::add_varint_to_buffer(&totals.packed, each);
    }
    ++counter;
  }
  return totals;
}

void CounterTotals::visit(const std::function<void(uint32_t, uint64_t)>& each) const try {
  const char* const end = packed.data() + packed.size();
  uint32_t counter = 0;
  for (const char* next = packed.data(); next != end;) {
    counter += static_cast<uint32_t>(protozero::decode_varint(&next, end));
    each(counter, protozero::decode_varint(&next, end));
  }
} catch (const protozero::exception&) {
  return;
}

bool may_outdate_others(std::string_view bytes) {
  const auto kind = static_cast<Kind>(bytes.empty() ? 0 : static_cast<uint8_t>(bytes[0]) >> 3);
  return kind == Kind::retirement || kind == Kind::handover || kind == Kind::loss;
}

bool DefinitionStream::add(std::string_view piece, bool continues,
                           const std::function<void(std::string_view)>& visit) {
  const bool is_in_step = continues != unfinished_.empty();
  if (!continues) unfinished_.clear();
  if (continues && !is_in_step) return false;
  std::string_view rest = continues ? unfinished_.append(piece) : piece;
  for (uint32_t size = 0; rest.size() >= sizeof size; rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    if (size > rest.size() - sizeof size) break;
    visit(rest.substr(sizeof size, size));
  }
  if (rest.size() != unfinished_.size() || !continues) unfinished_ = std::string(rest);
  return is_in_step;
}

template <typename Message>
[[gnu::flatten]] void encode(const Message& definition, std::string& bytes) {
  Writer<false> measure;
  measure(kind_of<Message>(), definition);
  bytes.resize(measure.size());
  Writer<true>(bytes.data())(kind_of<Message>(), definition);
}

template void encode(const SiteDefinition&, std::string&);
template void encode(const CodeDefinition&, std::string&);
template void encode(const CodeRelease&, std::string&);
template void encode(const LossReport&, std::string&);
template void encode(const ShapeDefinition&, std::string&);
template void encode(const SiteOfShape&, std::string&);
template void encode(const CounterHandover&, std::string&);
template void encode(const Retirement&, std::string&);
template void encode(const ProcessDefinition&, std::string&);
template void encode(const CounterTotals&, std::string&);
template void encode(const SettledCount&, std::string&);

Definition decode_definition(std::string_view bytes) try {
  protozero::pbf_message<Kind> in(bytes.data(), bytes.size());
  require(in.next() && in.wire_type() == protozero::pbf_wire_type::length_delimited);
  const Kind kind = in.tag();
  const protozero::pbf_reader message = in.get_message();
  switch (kind) {
    case Kind::site: return checked(read_message<SiteDefinition>(message));
    case Kind::code: return checked(read_message<CodeDefinition>(message));
    case Kind::release: return read_message<CodeRelease>(message);
    case Kind::loss: return read_message<LossReport>(message);
    case Kind::shape: return ShapeDefinition{checked(read_message<SiteDefinition>(message))};
    case Kind::site_of_shape: return read_message<SiteOfShape>(message);
    case Kind::handover: return read_message<CounterHandover>(message);
    case Kind::retirement: return read_message<Retirement>(message);
    case Kind::process: return read_message<ProcessDefinition>(message);
    case Kind::totals: return read_message<CounterTotals>(message);
    case Kind::settled: return read_message<SettledCount>(message);
  }
  return {};
} catch (const protozero::exception&) {
  throw Exception("a definition is damaged");
}

}  // namespace jitprobe
