// `frequent_value`. Unlike the report, it has all hits at hand, so its counts are exact.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "trace/metrics/summaries.h"

namespace jitprobe::trace::sql {
namespace {

constexpr size_t kValuesPerField = 5;

using Bytes = std::span<const std::byte>;

class Values {
 public:
  explicit Values(const Sources& sources)
      : columns_{&sources.column("probe_value", "real_value"),
                 &sources.column("probe_value", "string_value"),
                 &sources.column("probe_value", "int_value"),
                 &sources.column("probe_value", "blob_value")} {}

  /// The column that holds a field's values is the first that has one. Null if none has.
  const Column* column_at(size_t row) const {
    const auto found =
        std::ranges::find_if(columns_, [&](auto* column) { return (*column)[row].index() != 0; });
    return found == columns_.end() ? nullptr : *found;
  }

 private:
  std::array<const Column*, 4> columns_;
};

/// Equal for equal values, and for different numbers never.
uint64_t key_of(std::monostate /*null*/) { return 0; }
uint64_t key_of(int64_t value) { return static_cast<uint64_t>(value); }
uint64_t key_of(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t key_of(Bytes bytes) {
  uint64_t hash = bytes.size();
  for (const std::byte byte : bytes) {
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x9e37'79b9'7f4a'7c15;
    hash ^= hash >> 29;
  }
  return hash;
}
uint64_t key_of(std::string_view text) { return key_of(std::as_bytes(std::span(text))); }

struct Sample {
  uint64_t key;
  size_t row;
};

struct Tally {
  SqlValue value;
  int64_t count;
};

/// Appends the rows of the field that is `field` rows after each of `first_rows`.
void add_field(Rows& rows, const Values& values, std::span<const size_t> first_rows, size_t field,
               const std::vector<SqlValue>& site_and_name) {
  std::vector<Sample> samples;
  samples.reserve(first_rows.size());
  const Column* column = nullptr;
  for (const size_t first_row : first_rows) {
    const size_t row = first_row + field;
    if (column == nullptr) column = values.column_at(row);
    const SqlValue value = column != nullptr ? (*column)[row] : SqlValue();
    if (value.index() == 0) continue;
    samples.push_back({std::visit([](auto held) { return key_of(held); }, value), row});
  }
  std::ranges::sort(samples, {}, &Sample::key);

  std::vector<Tally> best;
  int64_t distinct = 0;
  const auto tally = [&](int64_t count, auto read_value) {
    const auto place = std::ranges::upper_bound(best, count, std::greater(), &Tally::count);
    if (std::cmp_less(place - best.begin(), kValuesPerField))
      best.insert(place, {read_value(), count});
    if (best.size() > kValuesPerField) best.pop_back();
  };
  for (auto run = samples.begin(); run != samples.end(); ++distinct) {
    const auto end =
        std::find_if(run, samples.end(), [&](auto& other) { return other.key != run->key; });
    tally(end - run, [&] { return (*column)[run->row]; });
    run = end;
  }
  if (const int64_t unreadable = std::ssize(first_rows) - std::ssize(samples)) {
    tally(unreadable, [] { return SqlValue(); });
  }
  for (const auto& [value, count] : best) {
    std::vector<SqlValue>& row = rows.emplace_back(site_and_name);
    row.insert(row.end(), {value, count, distinct});
  }
}

}  // namespace

Rows frequent_value_rows(const Sources& sources) {
  struct SiteHits {
    size_t fields = 0;
    std::vector<size_t> first_rows;
  };
  std::vector<SiteHits> sites(sources.size("probe_site"));
  const IntOfRow site_of = sources.integers("probe_hit", "site_id");
  const auto& first_row_of = sources.column("probe_value", "hit_id").first_row;
  for (size_t hit = 0, row = 0, size = sources.size("probe_hit"); hit < size; ++hit) {
    const size_t end = first_row_of(static_cast<int64_t>(hit + 1));
    SiteHits& site = sites[static_cast<size_t>(site_of(hit))];
    site.fields = end - row;
    if (site.fields > 0) site.first_rows.push_back(row);
    row = end;
  }

  Rows rows;
  const Values values(sources);
  const Column& names = sources.column("probe_value", "name");
  for (int64_t id = 0; const SiteHits& site : sites) {
    for (size_t field = 0; field < site.fields; ++field) {
      add_field(rows, values, site.first_rows, field, {id, names[site.first_rows[0] + field]});
    }
    ++id;
  }
  return rows;
}

}  // namespace jitprobe::trace::sql
