#include "trace/sql/stores/value_store.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "probes/stored_values.h"
#include "trace/model/by_index.h"

namespace jitprobe::trace::sql {
namespace {

using Bytes = std::span<const std::byte>;

/// Of memory, only what could be read.
Bytes content_of(const Field& field, Bytes values) {
  return is_in_memory(field) ? captured_memory(field, values).readable
                             : values.subspan(field.offset, field.stored_size());
}

SqlValue int_value(const Field& field, Bytes values) {
  const Bytes bytes = content_of(field, values);
  switch (field.kind) {
    case FieldKind::integer:
    case FieldKind::bits: return load_signed(bytes);
    case FieldKind::formatted: return load<int64_t>(bytes);
    case FieldKind::word:
      if (bytes.size() < field.size || field.type >= ValueType::f32) return {};
      return field.type >= ValueType::u8 ? static_cast<int64_t>(load_unsigned(bytes))
                                         : load_signed(bytes);
    default: return {};
  }
}

SqlValue real_value(const Field& field, Bytes values) {
  const Bytes bytes = content_of(field, values);
  if (field.kind == FieldKind::real) return load<double>(bytes);
  if (is_one_float(field)) return double{load<float>(bytes)};
  if (field.kind != FieldKind::word || bytes.size() < field.size) return {};
  if (field.type == ValueType::f32) return double{load<float>(bytes)};
  if (field.type == ValueType::f64) return load<double>(bytes);
  return {};
}

SqlValue blob_value(const Field& field, Bytes values) {
  const Bytes bytes = content_of(field, values);
  const bool is_blob = field.kind == FieldKind::vector || field.kind == FieldKind::lanes ||
                       field.kind == FieldKind::memory || field.kind == FieldKind::c_string;
  return is_blob && !is_one_float(field) && !bytes.empty() ? SqlValue(bytes) : SqlValue();
}

SqlValue string_value(const Field& field, Bytes values) {
  if (field.kind == FieldKind::formatted) return formatted_text(field, values);
  const Bytes bytes = content_of(field, values);
  if (field.kind != FieldKind::c_string || bytes.empty()) return {};
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.substr(0, text.find('\0'));
}

SqlValue address(const Field& field, Bytes values) {
  if (!is_in_memory(field)) return {};
  return static_cast<int64_t>(captured_memory(field, values).address);
}

}  // namespace

void ValueStore::add(const Site& site) {
  const Fields& fields = site.definition.fields;
  const auto [shape, is_new] = shapes_.try_emplace(fields.begin());
  for (const Field& field : is_new ? fields : Fields()) {
    if (field.kind != FieldKind::text) shape->second.push_back({field, texts_.intern(field.text)});
  }
  element(fields_, site.index) = shape->second;
}

void ValueStore::add(const Hit& hit) {
  const size_t count = fields_[hit.site->index].size();
  const Bytes values = count > 0 ? hit.values : Bytes();
  if (pages_.empty() || pages_.back().size() + values.size() >= kPageSize) {
    next_byte_ = std::ssize(pages_) * int64_t{kPageSize};
    pages_.emplace_back().reserve(kPageSize);
  }
  first_rows_.push_back(static_cast<int64_t>(size_));
  first_bytes_.push_back(next_byte_);
  pages_.back().insert(pages_.back().end(), values.begin(), values.end());
  size_ += count;
  next_byte_ += std::ssize(values);
}

size_t ValueStore::first_row_of(int64_t hit) const {
  if (hit < 0) return 0;
  if (std::cmp_greater_equal(hit, first_rows_.size())) return size_;
  return static_cast<size_t>(first_rows_[hit]);
}

const ValueStore::NamedField& ValueStore::seek(size_t row) const {
  if (row - place_.first_row >= place_.fields.size()) {
    // The last hit that starts at this row or before it is in [low, high).
    const auto starts_after = [&](size_t hit) {
      return first_row_of(static_cast<int64_t>(hit)) > row;
    };
    size_t low = place_.hit;
    size_t high = low + 1;
    for (size_t step = 1; starts_after(low); step *= 2) {
      high = std::exchange(low, low - std::min(low, step));
    }
    for (size_t step = 1; !starts_after(high); step *= 2) low = std::exchange(high, high + step);
    while (high - low > 1) {
      const size_t middle = std::midpoint(low, high);
      (starts_after(middle) ? high : low) = middle;
    }
    place_ = {low, static_cast<size_t>(first_rows_[low]), fields_[hit_sites_[low]]};
  }
  return place_.fields[row - place_.first_row];
}

Bytes ValueStore::bytes_of(size_t hit) const {
  const int64_t start = first_bytes_[hit];
  const int64_t end = hit + 1 < first_bytes_.size() ? first_bytes_[hit + 1] : next_byte_;
  const Bytes rest = Bytes(pages_[start / kPageSize]).subspan(start % kPageSize);
  return rest.first(std::min(rest.size(), static_cast<size_t>(end - start)));
}

Column ValueStore::column_of(std::string_view name, std::string_view type,
                             SqlValue (*read)(const Field&, Bytes)) const {
  return computed(name, type, [this, read](size_t row) {
    const Field& field = seek(row).field;
    return read(field, bytes_of(place_.hit));
  });
}

Table ValueStore::table() const {
  Column hit = sorted("hit_id", [this](size_t row) {
    seek(row);
    return static_cast<int64_t>(place_.hit);
  });
  hit.first_row = [this](int64_t id) { return first_row_of(id); };
  return {"probe_value",
          [this] { return size_; },
          {
              hit,
              interned("name", texts_, [this](size_t row) { return seek(row).name; }),
              column_of("int_value", "INTEGER", int_value),
              column_of("real_value", "REAL", real_value),
              column_of("blob_value", "BLOB", blob_value),
              column_of("string_value", "TEXT", string_value),
              column_of("memory_address", "INTEGER", address),
          }};
}

}  // namespace jitprobe::trace::sql
