#include "probes/definitions.h"

#include <protozero/pbf_builder.hpp>
#include <protozero/pbf_message.hpp>

#include <algorithm>
#include <bit>

#include "runtime/format.h"

namespace jitprobe {
namespace {

/// As many as a probe may have.
constexpr size_t kMaxFields = 1000;

// The protobuf field numbers. A definition has one field, which holds a message of that kind.
using Tag = protozero::pbf_tag_type;
enum class Kind : Tag { site = 1, code, release, loss };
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
};
enum class FieldTag : Tag { kind = 1, text, offset, size, type, row, joined, bit_name };
enum class CodeTag : Tag { id = 1, name, address, bytes, load_ticks, site, line };
enum class LineTag : Tag { offset = 1, file, line };
enum class PlacementTag : Tag { site = 1, offset, size };
enum class ReleaseTag : Tag { code = 1, ticks };
enum class LossTag : Tag { reason = 1 };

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

class Writer {
 public:
  explicit Writer(protozero::pbf_writer& out) : out_(out) {}

  template <typename T>
  void operator()(auto tag, const T& value) {
    const auto number = static_cast<Tag>(tag);
    if constexpr (std::is_same_v<T, std::string>) {
      out_.add_string(number, value);
    } else if constexpr (std::is_scalar_v<T>) {
      out_.add_uint64(number, static_cast<uint64_t>(value));
    } else if constexpr (requires { value.begin(); }) {
      for (const auto& element : value) (*this)(tag, element);
    } else {
      protozero::pbf_writer nested(out_, number);
      Writer writer(nested);
      describe(writer, const_cast<T&>(value));  // A Writer only reads.
    }
  }

 private:
  protozero::pbf_writer& out_;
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
          site.value_bytes <= format::kMaxValueBytes && site.every > 0 &&
          site.fields.size() <= kMaxFields);
  // Or a few bytes of each hit could be shown any number of times.
  uint64_t stored = 0;
  for (const Field& field : site.fields) {
    stored += field.stored_size();
    require(stored <= site.value_bytes);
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

std::string encode_as(Kind kind, const auto& message) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  Writer{out}(kind, message);
  return bytes;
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

std::string encode(const SiteDefinition& site) { return encode_as(Kind::site, site); }
std::string encode(const CodeDefinition& code) { return encode_as(Kind::code, code); }
std::string encode(const CodeRelease& release) { return encode_as(Kind::release, release); }
std::string encode(const LossReport& report) { return encode_as(Kind::loss, report); }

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
  }
  return {};
} catch (const protozero::exception&) {
  throw Exception("a definition is damaged");
}

}  // namespace jitprobe
