// pprof's profile.proto. Its readers take it with or without gzip.
#include <jitprobe/exception.h>

#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "trace/export/writers.h"
#include "trace/model/call_tree.h"
#include "trace/model/source_lines.h"
#include "trace/model/text_pool.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

using protozero::pbf_writer;

// Field numbers, by message. Ids count from 1.
namespace profile {
constexpr uint32_t kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
                   kString = 6, kDuration = 10, kComment = 13;
}
namespace sample {
constexpr uint32_t kLocations = 1, kValues = 2, kLabel = 3;
}
namespace mapping {
constexpr uint32_t kId = 1, kFile = 5, kHasFunctions = 7;
}
namespace location {
constexpr uint32_t kId = 1, kMapping = 2, kAddress = 3, kLine = 4;
}
namespace function {
constexpr uint32_t kId = 1, kName = 2, kFile = 4;
}

class PprofWriter : public Sink {
 public:
  explicit PprofWriter(WriteBytes write) : write_(std::move(write)) { text_id(""); }

  void on_sample(const Sample& added) override {
    const uint32_t stack =
        stacks_.add(added.stack, [&](const Frame& frame) { return frames_.id_of(frame); });
    Totals& totals = totals_[{added.thread->index, stack}];
    totals.thread = added.thread;
    ++totals.samples;
    add_time(totals.time, added.period);
    if (!first_time_) first_time_ = added.time;
    last_time_ = added.time;
  }

  void on_end(const Health& health) override {
    if (totals_.empty()) {
      throw Exception(
          "pprof's format holds only samples, and there are none; record with --sample, or use "
          "--to perfetto");
    }
    add_pair(out_, profile::kSampleType, text_id("samples"), text_id("count"));
    add_pair(out_, profile::kSampleType, text_id("cpu"), text_id("nanoseconds"));
    for (const auto& [key, totals] : totals_) add_sample(key.second, totals);
    for (uint64_t id = 0; const Frame& frame : frames_.frames()) add_location(++id, frame);
    out_.add_int64(profile::kDuration, time_between(*first_time_, last_time_));
    for (const std::string& warning : warnings(health)) {
      out_.add_uint64(profile::kComment, text_id(warning));
    }
    write_(bytes_);
  }

 private:
  struct Totals {
    const Thread* thread = nullptr;
    int64_t samples = 0;
    int64_t time = 0;
  };

  /// A ValueType, a Label and a Line each start with two numbers.
  static void add_pair(pbf_writer& parent, uint32_t field, uint64_t first, uint64_t second) {
    pbf_writer fields(parent, field);
    fields.add_uint64(1, first);
    fields.add_uint64(2, second);
  }

  /// It may write a field of the profile, so call it outside of any other.
  uint64_t text_id(std::string_view text) {
    const bool is_new = !texts_.find(text);
    if (is_new) out_.add_string(profile::kString, valid_utf8(text));
    return texts_.intern(text);
  }

  void add_sample(uint32_t stack, const Totals& totals) {
    std::vector<uint64_t> locations;
    for (; stack != CallTree::kRoot; stack = stacks_.nodes()[stack].parent) {
      locations.push_back(stacks_.nodes()[stack].frame + 1);
    }
    const uint64_t key = text_id("thread");
    const uint64_t thread = text_id(totals.thread->name + " " + id_text(*totals.thread));
    const std::array values = {totals.samples, totals.time};
    pbf_writer fields(out_, profile::kSample);
    fields.add_packed_uint64(sample::kLocations, locations.begin(), locations.end());
    fields.add_packed_int64(sample::kValues, values.begin(), values.end());
    add_pair(fields, sample::kLabel, key, thread);
  }

  uint64_t mapping_id(const Symbol& symbol) {
    const uint64_t file = text_id(module_of(symbol));
    const auto [known, is_new] = mappings_.try_emplace(file, mappings_.size() + 1);
    if (is_new) {
      pbf_writer fields(out_, profile::kMapping);
      fields.add_uint64(mapping::kId, known->second);
      fields.add_uint64(mapping::kFile, file);
      fields.add_bool(mapping::kHasFunctions, true);
    }
    return known->second;
  }

  uint64_t function_id(const Symbol& symbol, const SourceLine* source) {
    const std::pair key(text_id(symbol.function), text_id(source != nullptr ? source->file : ""));
    const auto [known, is_new] = functions_.try_emplace(key, functions_.size() + 1);
    if (is_new) {
      pbf_writer fields(out_, profile::kFunction);
      fields.add_uint64(function::kId, known->second);
      fields.add_uint64(function::kName, key.first);
      fields.add_uint64(function::kFile, key.second);
    }
    return known->second;
  }

  void add_location(uint64_t id, const Frame& frame) {
    const SourceLine* source = source_line_of(frame);
    const uint64_t its_mapping = mapping_id(*frame.symbol);
    const uint64_t its_function = function_id(*frame.symbol, source);
    pbf_writer fields(out_, profile::kLocation);
    fields.add_uint64(location::kId, id);
    fields.add_uint64(location::kMapping, its_mapping);
    fields.add_uint64(location::kAddress, frame.symbol->address + frame.offset);
    add_pair(fields, location::kLine, its_function, source != nullptr ? source->line : 0);
  }

  WriteBytes write_;
  std::string bytes_;
  pbf_writer out_{bytes_};
  TextPool texts_;
  CallTree stacks_;
  FrameTable frames_;
  std::map<std::pair<uint32_t, uint32_t>, Totals> totals_;  ///< by thread and stack
  std::map<uint64_t, uint64_t> mappings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  std::optional<int64_t> first_time_;
  int64_t last_time_ = 0;
};

}  // namespace

std::unique_ptr<Sink> make_pprof_writer(WriteBytes write) {
  return std::make_unique<PprofWriter>(std::move(write));
}

}  // namespace jitprobe::trace
