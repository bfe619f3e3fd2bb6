#include "trace/diff/values.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "probes/stored_values.h"
#include "trace/model/labels.h"

namespace jitprobe::trace::diff {
namespace {

using Bytes = std::span<const std::byte>;

Bytes bytes_of(const Field& field, Bytes values) {
  if (is_in_memory(field)) return captured_memory(field, values).readable;
  return values.subspan(field.offset, field.kind == FieldKind::formatted ? 8 : field.size);
}

std::optional<double> real_of(const Field& field, Bytes bytes) {
  const bool is_word = field.kind == FieldKind::word && bytes.size() == field.size;
  if (field.kind == FieldKind::real || (is_word && field.type == ValueType::f64)) {
    return load<double>(bytes);
  }
  if (is_one_float(field) || (is_word && field.type == ValueType::f32)) return load<float>(bytes);
  return std::nullopt;
}

bool is_integer(const Field& field, Bytes bytes) {
  return field.kind == FieldKind::integer || field.kind == FieldKind::formatted ||
         (field.kind == FieldKind::word && bytes.size() == field.size);
}

}  // namespace

bool are_one_place(const SiteDefinition& first, const SiteDefinition& second) {
  if (first.tag && second.tag && first.tag != second.tag) return false;
  const bool is_snapshot = first.kind <= ProbeKind::snapshot && second.kind <= ProbeKind::snapshot;
  if (is_snapshot) return (first.tag && second.tag) || first.name == second.name;
  return first.kind == second.kind && label_of(first) == label_of(second);
}

Values::Pairing Values::pair_up(const Fields& first, const Fields& second) {
  Pairing pairing = {.has_one_layout = first == second};
  std::multimap<std::string, const Field*> waiting;
  const auto counts = [&](const Field& field) {
    return field.kind != FieldKind::text && !is_ignored_(field.text);
  };
  for (const Field& field : second) {
    if (counts(field)) waiting.emplace(field.text, &field);
  }
  for (const Field& field : first) {
    if (!counts(field)) continue;
    const auto other = waiting.lower_bound(field.text);
    if (other == waiting.end() || other->first != field.text) {
      unpaired_.insert(field.text);
    } else {
      pairing.fields.emplace_back(&field, waiting.extract(other).mapped());
    }
  }
  for (const auto& [name, field] : waiting) unpaired_.insert(name);
  return pairing;
}

/// Any 8 bytes of them may be a pointer.
bool Values::are_alike(Bytes first, Bytes second) {
  if (first.size() != second.size()) return false;
  for (size_t at = 0; at < first.size(); at += 8) {
    const size_t size = std::min<size_t>(8, first.size() - at);
    const uint64_t one = load_unsigned(first.subspan(at, size));
    const uint64_t other = load_unsigned(second.subspan(at, size));
    if (one != other && !addresses_.are_one_place(one, other)) return false;
  }
  return true;
}

bool Values::are_alike(FieldPair fields, const Hit& first, const Hit& second) {
  Bytes one = bytes_of(*fields.first, first.values);
  Bytes other = bytes_of(*fields.second, second.values);
  const std::optional<double> real = real_of(*fields.first, one);
  const std::optional<double> other_real = real_of(*fields.second, other);
  if (real && other_real)
    return std::bit_cast<uint64_t>(*real) == std::bit_cast<uint64_t>(*other_real);
  if (one.size() == other.size() || !is_integer(*fields.first, one) ||
      !is_integer(*fields.second, other)) {
    return are_alike(one, other);
  }
  // A register of 32 bits, against an event's value of 64: it may have been widened either way.
  if (one.size() > other.size()) std::swap(one, other);
  return load_unsigned(one) == load_unsigned(other) || load_signed(one) == load_signed(other);
}

std::vector<FieldPair> Values::differences(const Hit& first, const Hit& second) {
  const Fields& own = first.site->definition.fields;
  const Fields& other = second.site->definition.fields;
  const auto [entry, is_new] = pairings_.try_emplace({own.begin(), other.begin()});
  if (is_new) entry->second = pair_up(own, other);
  const size_t size = first.site->definition.value_bytes;
  if (entry->second.has_one_layout && size <= second.values.size() &&
      (size == 0 || std::memcmp(first.values.data(), second.values.data(), size) == 0)) {
    return {};
  }
  std::vector<FieldPair> found;
  for (const FieldPair& fields : entry->second.fields) {
    if (!are_alike(fields, first, second)) found.push_back(fields);
  }
  return found;
}

}  // namespace jitprobe::trace::diff
