#include "trace/import/htrace/index.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/import/ftrace/two_pass_importer.h"
#include "trace/import/htrace/fields.h"

namespace jitprobe::trace::htrace {
namespace {

using ftrace::load;
using ftrace::read_into;

constexpr size_t kHeaderSize = 1024;
constexpr size_t kLongestPluginName = 128;

enum SectionType : uint32_t { records = 0, perf_data = 1 };
enum RecordTag : uint8_t { plugin_name = 1, plugin_data = 3 };
enum ResultTag : uint8_t { cpu_stats = 1, batch = 2, symbol = 5, thread_name = 8 };

class Indexer {
 public:
  Indexer(const RandomAccess& file, Health& health)
      : file_(file), health_(health), file_end_(file.size()) {}

  Index read() && {
    if (file_end_ < kHeaderSize) throw Refusal("it is an htrace that was cut off in its header");
    for (uint64_t offset = 0; offset < file_end_;) offset = read_section(offset);
    for (const auto& [cpu, at_end] : losses_at_end_) {
      const Losses at_start = losses_at_start_[cpu];
      health_[Stat::overwritten_events] +=
          at_end.overrun - std::min(at_end.overrun, at_start.overrun);
      health_[Stat::dropped_events] += at_end.dropped - std::min(at_end.dropped, at_start.dropped);
    }
    return std::move(index_);
  }

 private:
  struct Losses {
    uint64_t overrun = 0;
    uint64_t dropped = 0;
  };

  /// Returns where it ends.
  uint64_t read_section(uint64_t offset) {
    std::string header;
    read_into(header, file_, offset, kHeaderSize);
    if (!kMagic.starts_with(std::string_view(header).substr(0, kMagic.size()))) {
      ++health_[Stat::damaged_chunks];
      return file_end_;
    }
    if (header.size() < kHeaderSize) {
      health_.cut_off = true;
      return file_end_;
    }
    const uint64_t start = offset + kHeaderSize;
    const uint64_t end = end_of_section(offset, load<uint64_t>(header, 8));
    const auto type = load<uint32_t>(header, 56);
    if (type == SectionType::records) {
      if (index_.clocks.monotonic == 0) {
        index_.clocks = {.boottime = load<uint64_t>(header, 60),
                         .realtime = load<uint64_t>(header, 68),
                         .monotonic = load<uint64_t>(header, 84)};
      }
      read_records(start, end);
    } else {
      const std::string name = header.substr(108, kLongestPluginName);
      skip_plugin(type == SectionType::perf_data ? "hiperf" : name.substr(0, name.find('\0')));
    }
    return end;
  }

  uint64_t end_of_section(uint64_t offset, uint64_t length) {
    if (length > file_end_ - offset) {
      health_.cut_off = true;
      return file_end_;
    }
    if (length > kHeaderSize) return offset + length;
    // The recorder fills in the length when it stops.
    std::string next;
    read_into(next, file_, offset + kHeaderSize, kMagic.size());
    if (next.empty() || next == kMagic) return offset + kHeaderSize;
    health_.ending = format::Ending::unfinished;
    return file_end_;
  }

  void read_records(uint64_t offset, uint64_t end) {
    while (offset < end) {
      read_into(record_, file_, offset, std::min<uint64_t>(4, end - offset));
      if (record_.size() < 4) return count_short_record(end);
      const auto size = load<uint32_t>(record_, 0);
      record_offset_ = offset + 4;
      const uint64_t present = std::min<uint64_t>(size, end - record_offset_);
      if (present > kMaxRecordSize) {
        throw Refusal(fmt::format("the record at byte {} passes the limit of {} MiB", offset,
                                  kMaxRecordSize >> 20));
      }
      read_into(record_, file_, record_offset_, present);
      const bool sound = read_record();
      if (present < size) return count_short_record(end);
      if (!sound) ++health_[Stat::damaged_chunks];
      offset = record_offset_ + size;
    }
  }

  void count_short_record(uint64_t section_end) {
    if (section_end < file_end_) {
      ++health_[Stat::damaged_chunks];
    } else {
      health_.cut_off = true;
    }
  }

  bool read_record() {
    Field name;
    std::string_view data;
    bool sound = for_each_field(record_, [&](const Field& field) {
      if (field.tag == RecordTag::plugin_name) name = field;
      if (field.tag == RecordTag::plugin_data) data = field.bytes;
    });
    if (name.bytes.empty() || !name.whole) return false;
    if (name.bytes == "ftrace-plugin_config") return sound;  // settings, so no events are missed
    if (name.bytes != "ftrace-plugin" && !name.bytes.ends_with("/libftrace_plugin.z.so")) {
      skip_plugin(name.bytes);
      return sound;
    }
    const bool data_is_sound = for_each_field(data, [&](const Field& field) {
      if (field.tag == ResultTag::batch) sound &= add_batch(field.bytes);
      if (!field.whole) return;
      if (field.tag == ResultTag::cpu_stats) read_cpu_stats(field.bytes);
      if (field.tag == ResultTag::symbol) add_name(field.bytes, index_.symbols);
      if (field.tag == ResultTag::thread_name) add_name(field.bytes, index_.thread_names);
    });
    return sound && data_is_sound;
  }

  void skip_plugin(std::string_view name) {
    health_.skip(fmt::format("plugin:{}", name.substr(0, kLongestPluginName)));
  }

  static void add_name(std::string_view entry, auto& names) {
    names[field_of(entry, 1).number] = field_of(entry, 2).bytes;
  }

  bool add_batch(std::string_view message) {
    if (message.empty()) return true;
    Batch added{.offset = record_offset_ + (message.data() - record_.data()),
                .size = static_cast<uint32_t>(message.size())};
    bool has_events = false;
    const bool sound = for_each_field(message, [&](const Field& field) {
      if (field.tag == 1) added.cpu = field.number;
      if (field.tag == 3 && field.number != 0) ++health_[Stat::lost_pages];
      if (field.tag != kEventTag || !field.whole) return;
      has_events = true;
      added.first_time = std::min(added.first_time, field_of(field.bytes, kTimeTag).number);
    });
    if (has_events) index_.batches.push_back(added);
    return sound;
  }

  /// The kernel's running totals, which come at the start and at the end.
  void read_cpu_stats(std::string_view message) {
    auto& losses = field_of(message, 1).number == 0 ? losses_at_start_ : losses_at_end_;
    for_each_field(message, [&](const Field& field) {
      if (field.tag == 3 && !field.bytes.empty()) index_.trace_clock = field.bytes;
      if (field.tag != 2) return;
      const auto number = [&](uint32_t tag) { return field_of(field.bytes, tag).number; };
      losses[number(1)] = {.overrun = number(3), .dropped = number(4) + number(8)};
    });
  }

  const RandomAccess& file_;
  Health& health_;
  uint64_t file_end_;
  Index index_;
  std::string record_;
  uint64_t record_offset_ = 0;
  std::map<uint64_t, Losses> losses_at_start_;  ///< by CPU
  std::map<uint64_t, Losses> losses_at_end_;
};

}  // namespace

Index read_index(const RandomAccess& file, Health& health) { return Indexer(file, health).read(); }

}  // namespace jitprobe::trace::htrace
