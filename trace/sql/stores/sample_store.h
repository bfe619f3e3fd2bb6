// Perfetto's `perf_sample` and its three tables of stacks, and `sample_register`.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/model/call_tree.h"
#include "trace/model/sink.h"
#include "trace/sql/columns/table.h"

namespace jitprobe::trace::sql {

class SampleStore {
 public:
  explicit SampleStore(StringPool& texts) : texts_(texts) {}

  void set_architecture(format::Architecture architecture);
  void add(const Sample& sample);

  std::vector<Table> tables() const;

 private:
  struct FrameRow {
    int64_t name, tier, kind, mapping, address, offset;
    int64_t code = kNone;
    int64_t file = kNone;
    int64_t line = kNone;
  };

  uint32_t id_of(const Frame& frame);
  Table register_table() const;

  StringPool& texts_;
  IntColumn times_, threads_, cpus_, callsites_, periods_, kinds_, errors_;
  CallTree callsite_rows_;
  IntColumn depths_;
  FrameTable frame_ids_;
  std::vector<FrameRow> frames_;
  std::unordered_map<int64_t, int64_t> mapping_ids_;  ///< by name
  IntColumn mapping_names_;
  IntColumn samples_with_registers_;
  std::vector<int64_t> register_names_;
  std::vector<IntColumn> registers_;
};

}  // namespace jitprobe::trace::sql
