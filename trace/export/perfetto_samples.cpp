#include "trace/export/perfetto_samples.h"

#include "trace/export/writers.h"

namespace jitprobe::trace {
namespace {

using protozero::pbf_writer;

// Field numbers, by message. An interned message starts with its id, which is never 0.
namespace packet {
constexpr uint32_t kTime = 8, kSequence = 10, kInterned = 12, kFlags = 13, kSample = 66;
}
namespace table {
constexpr uint32_t kFunctionNames = 5, kFrames = 6, kStacks = 7, kBuildIds = 16, kPaths = 17,
                   kMappings = 19;
}
namespace perf_sample {
constexpr uint32_t kCpu = 1, kPid = 2, kTid = 3, kStack = 4, kMode = 5, kCount = 6;
}
constexpr uint32_t kId = 1, kText = 2, kFrameIds = 2, kName = 2, kMapping = 3, kAddress = 4,
                   kBuildId = 2, kPath = 7;

constexpr uint32_t kOwnSequence = 2;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2, kUserMode = 2;

void intern_text(pbf_writer& interned, uint32_t table, uint64_t id, std::string_view text) {
  pbf_writer entry(interned, table);
  entry.add_uint64(kId, id);
  entry.add_string(kText, valid_utf8(text));
}

/// Whether it is the first time.
bool mark(std::vector<bool>& marks, size_t index) {
  if (index >= marks.size()) marks.resize(index + 1);
  const bool is_new = !marks[index];
  marks[index] = true;
  return is_new;
}

}  // namespace

uint64_t PerfettoSamples::intern_mapping(const Symbol& symbol, pbf_writer& interned) {
  const auto [known, is_new] = mappings_.try_emplace(module_of(symbol), mappings_.size() + 1);
  const auto& [path, id] = *known;
  if (!is_new) return id;
  // Perfetto puts a slash before it.
  intern_text(interned, table::kPaths, id, path.substr(path.starts_with('/') ? 1 : 0));
  intern_text(interned, table::kBuildIds, id, "");
  pbf_writer mapping(interned, table::kMappings);
  for (const uint32_t field : {kId, kBuildId, kPath}) mapping.add_uint64(field, id);
  return id;
}

void PerfettoSamples::intern_frame(const Frame& frame, uint64_t id, pbf_writer& interned) {
  const Symbol& symbol = *frame.symbol;
  const uint64_t mapping = intern_mapping(symbol, interned);
  if (mark(has_name_, symbol.index)) {
    intern_text(interned, table::kFunctionNames, symbol.index + 1, symbol.function);
  }
  pbf_writer entry(interned, table::kFrames);
  entry.add_uint64(kId, id);
  entry.add_uint64(kName, symbol.index + 1);
  entry.add_uint64(kMapping, mapping);
  entry.add_uint64(kAddress, symbol.address + frame.offset);
}

uint64_t PerfettoSamples::intern_stack(const Sample& sample, pbf_writer& interned) {
  std::vector<uint64_t> ids;
  const uint32_t stack = stacks_.add(sample.stack, [&](const Frame& frame) {
    const size_t known = frames_.frames().size();
    const uint32_t id = frames_.id_of(frame);
    if (id == known) intern_frame(frame, id + 1, interned);
    ids.push_back(id + 1);
    return id;
  });
  if (mark(has_stack_, stack)) {
    pbf_writer entry(interned, table::kStacks);
    entry.add_uint64(kId, stack + 1);
    for (const uint64_t id : ids) entry.add_uint64(kFrameIds, id);
  }
  return stack + 1;
}

std::string_view PerfettoSamples::packet_of(const Sample& sample) {
  const bool is_first = packet_.empty();
  packet_.clear();
  pbf_writer fields(packet_);
  fields.add_uint64(packet::kTime, sample.time);
  fields.add_uint32(packet::kSequence, kOwnSequence);
  fields.add_uint32(packet::kFlags, kNeedsState | (is_first ? kStateCleared : 0));
  pbf_writer interned(fields, packet::kInterned);
  const uint64_t stack = intern_stack(sample, interned);
  interned.commit();

  const uint32_t cpu = sample.cpu.value_or(0);
  pbf_writer own(fields, packet::kSample);
  own.add_uint32(perf_sample::kCpu, cpu);
  own.add_int32(perf_sample::kPid, exported_pid(*sample.thread));
  own.add_int32(perf_sample::kTid, exported_tid(sample.thread));
  own.add_uint64(perf_sample::kStack, stack);
  own.add_uint32(perf_sample::kMode, kUserMode);
  own.add_uint64(perf_sample::kCount, time_by_cpu_[cpu] += sample.period);
  own.commit();
  return packet_;
}

}  // namespace jitprobe::trace
