#include "trace/sql/stores/sample_store.h"

#include "printer/registers.h"
#include "trace/model/source_lines.h"
#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {

void SampleStore::set_architecture(format::Architecture architecture) {
  for (const std::string_view name : general_registers(architecture)) {
    register_names_.push_back(texts_.intern(name));
  }
  registers_.resize(register_names_.size());
}

uint32_t SampleStore::id_of(const Frame& frame) {
  const uint32_t id = frame_ids_.id_of(frame);
  const Symbol& symbol = *frame.symbol;
  if (id == frames_.size()) {
    const int64_t module = texts_.intern(module_of(symbol));
    const auto [mapping, is_new] = mapping_ids_.try_emplace(module, mapping_ids_.size());
    if (is_new) mapping_names_.push_back(module);
    frames_.push_back({texts_.intern(symbol.function), texts_.intern_or_none(symbol.tier),
                       texts_.intern(name_of(symbol.kind)), mapping->second,
                       static_cast<int64_t>(symbol.address + frame.offset), frame.offset});
  }
  if (FrameRow& row = frames_[id]; row.code == kNone && symbol.code != nullptr) {
    row.code = symbol.code->index;
    if (const SourceLine* source = source_line_of(frame)) {
      row.file = texts_.intern(source->file);
      row.line = source->line;
    }
  }
  return id;
}

void SampleStore::add(const Sample& sample) {
  if (!registers_.empty() && sample.registers.size() == registers_.size()) {
    samples_with_registers_.push_back(static_cast<int64_t>(times_.size()));
    for (size_t i = 0; i < registers_.size(); ++i) {
      registers_[i].push_back(static_cast<int64_t>(sample.registers[i]));
    }
  }
  times_.push_back(sample.time);
  threads_.push_back(utid_of(*sample.thread));
  cpus_.push_back(sample.cpu ? int64_t{*sample.cpu} : kNone);
  callsites_.push_back(
      callsite_rows_.add(sample.stack, [&](const Frame& each) { return id_of(each); }));
  periods_.push_back(sample.period);
  kinds_.push_back(texts_.intern(name_of(sample.kind)));
  errors_.push_back(sample.is_cut ? texts_.intern("max_frames_exceeded") : kNone);
  for (const CallTree::Node& node : std::span(callsite_rows_.nodes()).subspan(depths_.size())) {
    depths_.push_back(node.parent == CallTree::kRoot ? 0 : depths_[node.parent] + 1);
  }
}

Table SampleStore::register_table() const {
  const auto sample_of = [this](size_t row) { return row / registers_.size(); };
  return {"sample_register",
          [this] { return samples_with_registers_.size() * registers_.size(); },
          {
              sorted("sample_id",
                     [=, this](size_t row) { return samples_with_registers_[sample_of(row)]; }),
              interned("name", texts_,
                       [this](size_t row) { return register_names_[row % registers_.size()]; }),
              integer("value",
                      [=, this](size_t row) {
                        return registers_[row % registers_.size()][sample_of(row)];
                      }),
          }};
}

std::vector<Table> SampleStore::tables() const {
  const auto zero = [](size_t) { return 0; };
  const std::vector<CallTree::Node>& nodes = callsite_rows_.nodes();
  return {
      {"perf_sample",
       size_of_table(times_),
       {
           row_number("id"),
           sorted("ts", stored(times_)),
           reference("utid", stored(threads_)),
           optional_integer("cpu", stored(cpus_)),
           computed("cpu_mode", "TEXT", [](size_t) { return std::string_view("user"); }),
           reference("callsite_id", stored(callsites_)),
           interned("unwind_error", texts_, stored(errors_)),
           integer("perf_session_id", zero),
           integer("period", stored(periods_)),
           interned("kind", texts_, stored(kinds_)),
       }},
      {"stack_profile_callsite",
       size_of_table(depths_),
       {
           row_number("id"),
           integer("depth", stored(depths_)),
           reference("parent_id",
                     [&nodes](size_t row) {
                       return nodes[row].parent == CallTree::kRoot ? kNone
                                                                   : int64_t{nodes[row].parent};
                     }),
           reference("frame_id", stored(nodes, &CallTree::Node::frame)),
       }},
      {"stack_profile_frame",
       size_of_table(frames_),
       {
           row_number("id"),
           interned("name", texts_, stored(frames_, &FrameRow::name)),
           reference("mapping", stored(frames_, &FrameRow::mapping)),
           integer("rel_pc", stored(frames_, &FrameRow::address)),
           absent("symbol_set_id"),
           absent("deobfuscated_name", "TEXT"),
           interned("tier", texts_, stored(frames_, &FrameRow::tier)),
           interned("kind", texts_, stored(frames_, &FrameRow::kind)),
           reference("code_id", stored(frames_, &FrameRow::code)),
           integer("offset", stored(frames_, &FrameRow::offset)),
           interned("file", texts_, stored(frames_, &FrameRow::file)),
           optional_integer("line", stored(frames_, &FrameRow::line)),
       }},
      {"stack_profile_mapping",
       size_of_table(mapping_names_),
       {
           row_number("id"),
           absent("build_id", "TEXT"),
           integer("exact_offset", zero),
           integer("start_offset", zero),
           absent("start"),
           absent("end"),
           integer("load_bias", zero),
           interned("name", texts_, stored(mapping_names_)),
       }},
      register_table(),
  };
}

}  // namespace jitprobe::trace::sql
