// The tables `probe_site`, `probe_hit`, `probe_value`, `mark` and `code`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/model/sink.h"
#include "trace/sql/table.h"
#include "trace/sql/value_store.h"

namespace jitprobe::trace::sql {

class ProbeStore {
 public:
  explicit ProbeStore(StringPool& texts) : texts_(texts), values_(texts, hit_sites_) {}

  void add(const Site& site);
  void add(const Code& code);
  void release(const Code& code, const Process& in, int64_t time);
  /// Returns its id.
  int64_t add(const Hit& hit);
  void add_count(const Site& site, uint64_t hits) { sites_[site.index].hits += hits; }

  std::vector<Table> tables() const;

 private:
  static constexpr int64_t kNever = INT64_MIN;

  struct SiteRow {
    int64_t name = kNone;
    int64_t kind = kNone;
    int64_t pc = kNone;
    int64_t code = kNone;
    uint64_t hits = 0;
    int64_t mark_id = kNone;
    int64_t mark_source = kNone;
    int64_t every = 1;
    int64_t condition = kNone;
  };

  struct CodeRow {
    int64_t name = kNone;
    int64_t upid = kNone;
    uint64_t address = 0;
    std::string bytes;
    int64_t load_time = 0;
    int64_t unload_time = kNever;
  };

  IntOfRow of_mark(const IntColumn& of_hit) const;
  IntOfRow of_mark(int64_t SiteRow::* member) const;

  StringPool& texts_;
  std::vector<SiteRow> sites_;
  std::vector<CodeRow> code_;
  IntColumn hit_times_, hit_threads_, hit_sites_;
  IntColumn mark_hits_;
  ValueStore values_;
};

}  // namespace jitprobe::trace::sql
