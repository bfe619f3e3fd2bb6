// The table `probe_value`. Its rows are not stored: each is worked out from a hit's raw bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/model/sink.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

class ValueStore {
 public:
  /// `hit_sites` has the site of each hit that is added here.
  ValueStore(StringPool& texts, const IntColumn& hit_sites)
      : texts_(texts), hit_sites_(hit_sites) {}

  void add(const Site& site);
  void add(const Hit& hit);

  Table table() const;
  std::span<const std::byte> bytes_of(size_t hit) const;

 private:
  /// No hit's values span two pages.
  static constexpr size_t kPageSize = size_t{1} << 20;

  struct NamedField {
    Field field;
    int64_t name;
  };

  /// The hit that was read last. The next row is mostly in it, or in the one that follows.
  struct Place {
    size_t hit = 0;
    size_t first_row = 0;
    std::span<const NamedField> fields;
  };

  size_t first_row_of(int64_t hit) const;
  const NamedField& seek(size_t row) const;
  Column column_of(std::string_view name, std::string_view type,
                   SqlValue (*read)(const Field&, std::span<const std::byte>)) const;

  StringPool& texts_;
  const IntColumn& hit_sites_;
  /// Without fixed text. The key is the first field of a site, whose shape it thus stands for.
  std::unordered_map<const Field*, std::vector<NamedField>> shapes_;
  std::vector<std::span<const NamedField>> fields_;  ///< by site
  std::vector<std::vector<std::byte>> pages_;
  IntColumn first_rows_, first_bytes_;  ///< by hit
  size_t size_ = 0;
  int64_t next_byte_ = 0;
  mutable Place place_;
};

}  // namespace jitprobe::trace::sql
