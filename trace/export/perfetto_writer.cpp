// Perfetto's protobuf: one sequence of TracePackets, with plain nanoseconds and interned names.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>
#include <utility>

#include "trace/export/perfetto_samples.h"
#include "trace/export/writers.h"

namespace jitprobe::trace {
namespace {

using protozero::pbf_writer;

// Field numbers, by message.
constexpr uint32_t kTracePacket = 1;
namespace packet {
constexpr uint32_t kFtrace = 1, kTime = 8, kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13,
                   kSystemInfo = 45, kTrack = 60;
}
namespace track {
constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8;
}
namespace task {
constexpr uint32_t kPid = 1, kTid = 2, kSortIndex = 3, kThreadName = 5, kProcessName = 6;
}
namespace event {
constexpr uint32_t kCategoryId = 3, kArgument = 4, kType = 9, kNameId = 10, kTrack = 11,
                   kCounterValue = 44, kFlow = 47, kLastFlow = 48;
}
namespace argument {
constexpr uint32_t kNameId = 1, kBool = 2, kUnsigned = 3, kSigned = 4, kDouble = 5, kText = 6,
                   kJson = 9, kName = 10, kMember = 11;
}
namespace ftrace {
constexpr uint32_t kCpu = 1, kEvent = 2, kTime = 1, kTid = 2, kSwitch = 4, kWaking = 20;
}

constexpr uint32_t kStateCleared = 1;
constexpr uint32_t kNeedsState = 2;
constexpr uint32_t kCounterType = 4;
constexpr size_t kMaxNesting = 8;

enum class Table : uint8_t { categories = 1, names = 2, keys = 3 };

uint64_t uuid_of(const Process& process) { return (uint64_t{process.index} * 3) + 1; }
uint64_t uuid_of(const Thread& thread) { return (uint64_t{thread.index} * 3) + 2; }
uint64_t uuid_of(const Track& row) {
  return is_threads_own(row) ? uuid_of(*row.thread) : (uint64_t{row.index} * 3) + 3;
}

/// As Linux 4.14 and later number them.
int64_t state_bits(std::string_view state) {
  constexpr std::string_view kLetters = "SDTtXZPI+";
  int64_t bits = 0;
  for (const char letter : state) {
    if (const size_t bit = kLetters.find(letter); bit != std::string_view::npos) bits |= 1 << bit;
  }
  return bits;
}

/// Of an imported key such as `args.data.url`, `args.data`. Perfetto allows no dot in a name.
std::string_view outermost(std::string_view key) {
  const size_t prefix = key.size() - bare_key(key).size();
  return prefix == 0 ? key : key.substr(0, key.find('.', prefix + 1));
}

/// Writes fields into room that is known to be there. Events are many, and this is several times
/// quicker than a pbf_writer, which checks at each byte and moves each nested message.
struct Cursor {
  char* at;

  void varint(uint64_t value) { at += protozero::add_varint_to_buffer(at, value); }
  void number(uint32_t field, uint64_t value) {
    varint(field << 3);
    varint(value);
  }
  void fixed(uint32_t field, uint64_t bits) {
    varint((field << 3) | 1);
    std::memcpy(at, &bits, sizeof bits);
    at += sizeof bits;
  }
  /// Give the result to close().
  char* open(uint32_t field) {
    varint((field << 3) | 2);
    return ++at;
  }
  void close(char* start) {
    const auto size = static_cast<size_t>(at - start);
    if (size >= 0x80) {
      const int more = protozero::length_of_varint(size) - 1;
      std::memmove(start + more, start, size);
      at += more;
    }
    protozero::add_varint_to_buffer(start - 1, size);
  }
  void text(uint32_t field, std::string_view value) {
    char* start = open(field);
    at += value.copy(at, value.size());
    close(start);
  }

  void value(std::monostate /*null*/) { text(argument::kJson, "null"); }
  void value(bool truth) { number(argument::kBool, truth ? 1 : 0); }
  void value(int64_t integer) { number(argument::kSigned, integer); }
  void value(uint64_t integer) { number(argument::kUnsigned, integer); }
  void value(double real) { fixed(argument::kDouble, std::bit_cast<uint64_t>(real)); }
  void value(std::string_view string) { text(argument::kText, valid_utf8(string)); }

  /// The value, inside one dictionary for each `.name` of `path`.
  void nested(std::string_view path, const Argument& item) {
    std::array<char*, kMaxNesting> starts;  // NOLINT(*-member-init): set up to `depth`
    size_t depth = 0;
    while (!path.empty()) {
      starts[depth++] = open(argument::kMember);
      const size_t size = std::min(depth < kMaxNesting ? path.find('.', 1) : SIZE_MAX, path.size());
      text(argument::kName, valid_utf8(path.substr(1, size - 1)));
      path.remove_prefix(size);
    }
    std::visit([this](auto content) { this->value(content); }, item.value);
    while (depth > 0) close(starts[--depth]);
  }
};

class PerfettoWriter : public Sink {
 public:
  explicit PerfettoWriter(WriteBytes write) : write_(std::move(write)) { clear_tables(); }

  void on_process(const Process& process) override {
    add_packet(packet::kTrack, [&](pbf_writer& descriptor) {
      descriptor.add_uint64(track::kUuid, uuid_of(process));
      pbf_writer fields(descriptor, track::kProcess);
      fields.add_int32(task::kPid, exported_pid(process));
      add_task(fields, task::kProcessName, exported_name(process), process.sort_index);
    });
  }

  void on_thread(const Thread& thread) override {
    if (thread.process != nullptr || thread_pids_.contains(thread.index)) describe(thread);
  }

  void on_track(const Track& row) override {
    if (row.thread != nullptr && !thread_pids_.contains(row.thread->index)) describe(*row.thread);
    if (is_threads_own(row)) return;
    add_packet(packet::kTrack, [&](pbf_writer& descriptor) {
      descriptor.add_uint64(track::kUuid, uuid_of(row));
      const std::string cpu = row.cpu ? " (CPU " + std::to_string(*row.cpu) + ")" : "";
      descriptor.add_string(track::kName, valid_utf8(row.name) + cpu);
      if (row.thread != nullptr) {
        descriptor.add_uint64(track::kParent, uuid_of(*row.thread));
      } else if (row.process != nullptr) {
        descriptor.add_uint64(track::kParent, uuid_of(*row.process));
      }
      if (row.is_counter) descriptor.add_string(track::kCounter, "");
    });
  }

  void on_track_event(const TrackEvent& source) override {
    // Interning writes packets of its own, so it comes first.
    if (interned_bytes_ > kMaxInternedBytes) clear_tables();
    const bool is_named = source.phase != Phase::end;
    const uint64_t name = is_named ? intern(Table::names, source.name) : 0;
    const uint64_t category =
        is_named && !source.category.empty() ? intern(Table::categories, source.category) : 0;
    size_t room = kFieldsRoom * (1 + source.flows.size() + source.arguments.size());
    keys_.clear();
    for (const Argument& item : source.arguments) {
      const std::string_view outer = outermost(item.key);
      const std::string_view path = item.key.substr(outer.size());
      keys_.emplace_back(intern(Table::keys, outer), path);
      if (!path.empty()) room += (kMaxNesting * kFieldsRoom) + (4 * path.size());
      if (const auto* text = std::get_if<std::string_view>(&item.value)) room += 4 * text->size();
    }

    const uint32_t type = static_cast<uint32_t>(source.phase) + 1;
    add_event(source.time, *source.track, type, room, [&](Cursor& out) {
      if (name != 0) out.number(event::kNameId, name);
      if (category != 0) out.number(event::kCategoryId, category);
      for (size_t i = 0; i < keys_.size(); ++i) {
        char* start = out.open(event::kArgument);
        out.number(argument::kNameId, keys_[i].first);
        out.nested(keys_[i].second, source.arguments[i]);
        out.close(start);
      }
      for (const Flow& flow : source.flows) {
        out.fixed(flow.ends ? event::kLastFlow : event::kFlow, flow.id);
      }
    });
  }

  void on_counter(int64_t time, const Track& row, double value) override {
    add_event(time, row, kCounterType, kFieldsRoom, [&](Cursor& out) {
      out.fixed(event::kCounterValue, std::bit_cast<uint64_t>(value));
    });
  }

  void on_switch(const ContextSwitch& change) override {
    add_ftrace(change.time, change.cpu, change.out, ftrace::kSwitch, [&](pbf_writer& fields) {
      fields.add_string(1, command_of(change.out));
      fields.add_int32(2, exported_tid(change.out));
      fields.add_int32(3, change.out_priority.value_or(kUsualPriority));
      fields.add_int64(4, state_bits(change.out_state));
      fields.add_string(5, command_of(change.in));
      fields.add_int32(6, exported_tid(change.in));
      fields.add_int32(7, change.in_priority.value_or(kUsualPriority));
    });
  }

  void on_wakeup(const Wakeup& wakeup) override {
    add_ftrace(wakeup.time, wakeup.cpu, wakeup.waker, ftrace::kWaking, [&](pbf_writer& fields) {
      fields.add_string(1, command_of(wakeup.thread));
      fields.add_int32(2, exported_tid(wakeup.thread));
    });
  }

  void on_sample(const Sample& sample) override {
    const std::string_view content = samples_.packet_of(sample);
    Cursor out = reserve(kFieldsRoom + content.size());
    out.text(kTracePacket, content);
    commit(out);
  }

  void on_end(const Health& /*health*/) override { flush(); }

 private:
  /// More than an event's own fields take, or those of an argument or a flow, apart from text.
  static constexpr size_t kFieldsRoom = 96;
  /// Names that never repeat must not use up memory.
  static constexpr size_t kMaxInternedBytes = size_t{32} << 20;
  static constexpr size_t kBytesPerEntry = 96;

  using Ids = std::unordered_map<std::string, uint64_t>;

  static void add_task(pbf_writer& fields, uint32_t name_field, const std::string& name,
                       int32_t sort_index) {
    if (!name.empty()) fields.add_string(name_field, valid_utf8(name));
    if (sort_index != 0) fields.add_int32(task::kSortIndex, sort_index);
  }

  void describe(const Thread& thread) {
    // Perfetto refuses a descriptor that changes its pid.
    const int32_t pid = thread_pids_.try_emplace(thread.index, exported_pid(thread)).first->second;
    add_packet(packet::kTrack, [&](pbf_writer& descriptor) {
      descriptor.add_uint64(track::kUuid, uuid_of(thread));
      pbf_writer fields(descriptor, track::kThread);
      fields.add_int32(task::kPid, pid);
      fields.add_int32(task::kTid, exported_tid(&thread));
      add_task(fields, task::kThreadName, exported_name(thread), thread.sort_index);
    });
  }

  uint64_t intern(Table table, std::string_view text) {
    // The same text mostly comes from the same address, which saves hashing it.
    const auto number = static_cast<size_t>(table);
    const uint64_t hash = uint64_t{reinterpret_cast<uintptr_t>(text.data())} * 0x9e3779b97f4a7c15;
    const Ids::value_type*& recent = recent_[number - 1][hash >> 56];
    if (recent != nullptr && recent->first == text) return recent->second;

    Ids& ids = tables_[number - 1];
    const auto [entry, is_new] = ids.try_emplace(std::string(text), ids.size() + 1);
    recent = &*entry;
    if (is_new) {
      interned_bytes_ += kBytesPerEntry + text.size();
      add_packet(packet::kInterned, [&](pbf_writer& data) {
        pbf_writer fields(data, number);
        fields.add_uint64(1, recent->second);
        fields.add_string(2, valid_utf8(table == Table::keys ? bare_key(text) : text));
      });
    }
    return recent->second;
  }

  void clear_tables() {
    tables_ = {};
    recent_ = {};
    interned_bytes_ = 0;
    Cursor out = reserve(kFieldsRoom);
    char* start = out.open(kTracePacket);
    out.number(packet::kSequence, 1);
    out.number(packet::kFlags, kStateCleared);
    out.close(start);
    commit(out);
  }

  void add_event(int64_t time, const Track& row, uint32_t type, size_t room, auto fill) {
    Cursor out = reserve(room);
    char* packet_start = out.open(kTracePacket);
    out.number(packet::kTime, time);
    out.number(packet::kSequence, 1);
    out.number(packet::kFlags, kNeedsState);
    char* event_start = out.open(packet::kEvent);
    out.number(event::kType, type);
    out.number(event::kTrack, uuid_of(row));
    fill(out);
    out.close(event_start);
    out.close(packet_start);
    commit(out);
  }

  void add_ftrace(int64_t time, uint32_t cpu, const Thread* running, uint32_t kind, auto fill) {
    if (!std::exchange(has_system_info_, true)) {
      // Without a version, Perfetto reads thread states as Linux 4.4 numbered them.
      add_packet(packet::kSystemInfo, [](pbf_writer& info) {
        pbf_writer utsname(info, 1);
        utsname.add_string(1, "Linux");
        utsname.add_string(3, "4.14.0");
      });
    }
    add_packet(packet::kFtrace, [&](pbf_writer& bundle) {
      bundle.add_uint32(ftrace::kCpu, cpu);
      pbf_writer entry(bundle, ftrace::kEvent);
      entry.add_int64(ftrace::kTime, time);
      entry.add_int32(ftrace::kTid, exported_tid(running));
      pbf_writer fields(entry, kind);
      fill(fields);
    });
  }

  void add_packet(uint32_t field, const std::function<void(pbf_writer&)>& fill) {
    message_.clear();
    pbf_writer fields(message_);
    fill(fields);
    Cursor out = reserve(kFieldsRoom + message_.size());
    char* start = out.open(kTracePacket);
    out.number(packet::kSequence, 1);
    out.text(field, message_);
    out.close(start);
    commit(out);
  }

  Cursor reserve(size_t room) {
    if (used_ >= kExportPieceSize) flush();
    if (used_ + room > buffer_.size()) buffer_.resize(kExportPieceSize + room);
    return {buffer_.data() + used_};
  }

  void commit(Cursor out) { used_ = static_cast<size_t>(out.at - buffer_.data()); }
  void flush() { write_({buffer_.data(), std::exchange(used_, 0)}); }

  WriteBytes write_;
  std::string buffer_;
  size_t used_ = 0;
  std::string message_;
  std::array<Ids, 3> tables_;
  std::array<std::array<const Ids::value_type*, 256>, 3> recent_{};
  size_t interned_bytes_ = 0;
  std::vector<std::pair<uint64_t, std::string_view>> keys_;  ///< the outermost, and the rest
  std::unordered_map<uint32_t, int32_t> thread_pids_;        ///< of those described, by index
  PerfettoSamples samples_;
  bool has_system_info_ = false;
};

}  // namespace

std::unique_ptr<Sink> make_perfetto_writer(WriteBytes write) {
  return std::make_unique<PerfettoWriter>(std::move(write));
}

}  // namespace jitprobe::trace
