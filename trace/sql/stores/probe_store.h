// The tables `probe_site`, `probe_hit`, `probe_value`, `mark` and `code`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "printer/listing.h"
#include "trace/analysis/paths.h"
#include "trace/model/sink.h"
#include "trace/sql/columns/table.h"
#include "trace/sql/stores/value_store.h"

namespace jitprobe::trace::sql {

class ProbeStore {
 public:
  static constexpr int64_t kNever = INT64_MIN;

  struct CodeRow {
    int64_t name = kNone;
    int64_t upid = kNone;
    uint64_t address = 0;
    std::string bytes;
    int64_t load_time = 0;
    std::vector<SourceLine> lines;
    int64_t generation = 1;
    int64_t unload_time = kNever;
    std::vector<ProbeExtent> probes;
    std::vector<uint32_t> probe_sites;    ///< of each of those
    std::map<uint32_t, int64_t> samples;  ///< by offset
  };

  explicit ProbeStore(StringPool& texts) : texts_(texts), values_(texts, hit_sites_) {}

  void set_architecture(format::Architecture architecture) { architecture_ = architecture; }
  void add(const Site& site);
  void add(const Code& code);
  void release(const Code& code, const Process& in, int64_t time);
  /// Returns its id. `clock` has its thread's running sums.
  int64_t add(const Hit& hit, const Timing& clock);
  void add_sample(const Frame& running) {
    if (running.symbol->code != nullptr)
      ++code_[running.symbol->code->index].samples[running.offset];
  }
  void add_count(const Site& site, uint64_t hits) { sites_[site.index].hits += hits; }

  std::vector<Table> tables() const;
  format::Architecture architecture() const { return architecture_; }
  /// Worked out at each call, so that loading does not pay for it.
  Paths paths() const;
  /// Null if there is none.
  const CodeRow* code(int64_t id) const;
  /// Its items, as `print` shows them.
  std::optional<std::string> text_of_hit(int64_t id) const;

 private:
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
    int64_t first = kNone;
  };

  IntOfRow of_mark(const IntColumn& of_hit) const;
  IntOfRow of_mark(int64_t SiteRow::* member) const;

  StringPool& texts_;
  format::Architecture architecture_ = format::Architecture::x86_64;
  std::vector<SiteRow> sites_;
  std::vector<SiteDefinition> definitions_;  ///< by site
  std::vector<CodeRow> code_;
  IntColumn hit_times_, hit_threads_, hit_sites_;
  /// Our cost since the thread's timed hit before. An untimed hit has no estimate.
  IntColumn hit_estimates_, hit_waits_;
  std::vector<Timing> clocks_;  ///< by thread
  mutable std::string label_;
  IntColumn mark_hits_;
  ValueStore values_;
};

}  // namespace jitprobe::trace::sql
