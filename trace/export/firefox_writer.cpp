// The Gecko profile format of the Firefox Profiler, version 24, which later ones upgrade. Each
// thread has tables of its own, so all is held until the end.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "printer/escape.h"
#include "trace/export/writers.h"
#include "trace/model/call_tree.h"
#include "trace/model/text_pool.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

/// In the order of CodeKind. The last, being grey, is also the default.
constexpr const char* kCategories = R"([
{"name":"Engine","color":"blue","subcategories":["Other"]},
{"name":"Generated","color":"yellow","subcategories":["Other",
  "interpreted","baseline","maglev","turbofan","liftoff"]},
{"name":"Probes","color":"red","subcategories":["Other"]},
{"name":"Other","color":"grey","subcategories":["Other"]}])";
constexpr auto kTiers = std::to_array<std::string_view>(
    {"", "interpreted", "baseline", "maglev", "turbofan", "liftoff"});
constexpr int kOtherCategory = 3;

constexpr const char* kMarkerSchema = R"([{"name":"Text","display":["marker-chart","marker-table"],
"tableLabel":"{marker.name} {marker.data.name}","data":[{"key":"name","label":"Values","format":"string"}]}])";

enum class MarkerPhase : uint8_t { instant, interval, start };

std::string json_text(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

void add_row(std::string& rows, std::string_view row) {
  rows.append(rows.empty() ? "" : ",\n").append(row);
}

std::string text_of(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    std::visit(
        [&]<typename T>(T value) {
          if constexpr (!std::is_empty_v<T>)
            text += fmt::format("{}={} ", bare_key(argument.key), value);
        },
        argument.value);
  }
  return text;
}

class FirefoxWriter : public Sink {
 public:
  explicit FirefoxWriter(WriteBytes write) : write_(std::move(write)) {}

  void on_start(const TraceInfo& info) override { info_ = info; }

  void on_sample(const Sample& sample) override {
    ThreadTables& tables = tables_of(sample.thread);
    const uint32_t stack = tables.stacks.add(
        sample.stack, [&](const Frame& frame) { return frame_id(tables, *frame.symbol); });
    add_row(tables.samples, fmt::format("[{},{},0]", stack, milliseconds(sample.time)));
    add_time(sampled_time_, sample.period);
    ++samples_;
  }

  void on_track_event(const TrackEvent& event) override {
    ThreadTables& tables = tables_of(event.track->thread);
    if (event.phase == Phase::end) {
      std::vector<Marker>& open = open_[event.track->index];
      open.back().values += text_of(event.arguments);
      add_marker(open.back(), MarkerPhase::interval, event.time);
      return open.pop_back();
    }
    Marker marker = {&tables, text_id(tables, event.name), event.time, text_of(event.arguments)};
    event.phase == Phase::begin ? open_[event.track->index].push_back(std::move(marker))
                                : add_marker(marker, MarkerPhase::instant, event.time);
  }

  // It has no track for them.
  void on_counter(int64_t time, const Track& track, double value) override {
    const Argument argument = {"value", value};
    on_track_event({time, Phase::instant, &track, track.name, {}, {&argument, 1}});
  }

  void on_end(const Health& /*health*/) override {
    for (const auto& [track, open] : open_) {
      for (const Marker& marker : open) add_marker(marker, MarkerPhase::start, marker.start);
    }
    const int64_t since_1970 = shifted(info_.start_time, info_.realtime_offset);
    write_(fmt::format(
        R"({{"meta":{{"version":24,"product":"jitprobe","interval":{},"startTime":{},)"
        R"("shutdownTime":null,"processType":0,"stackwalk":1,"debug":0,"presymbolicated":true,)"
        R"("categories":{},"markerSchema":{}}},"libs":[],"processes":[],"pausedRanges":[],"threads":[)",
        samples_ == 0 ? 1
                      : static_cast<double>(sampled_time_) / static_cast<double>(samples_) / 1e6,
        static_cast<double>(since_1970) / 1e6, kCategories, kMarkerSchema));
    for (bool is_first = true; const auto& [index, tables] : threads_) {
      if (!std::exchange(is_first, false)) write_(",");
      write_thread(tables);
    }
    write_("]}\n");
  }

 private:
  struct ThreadTables {
    const Thread* thread = nullptr;
    TextPool texts;
    uint32_t text_count = 0;
    CallTree stacks;
    std::map<uint32_t, uint32_t> frame_ids;  ///< by symbol
    std::string frames, samples, markers;
  };

  struct Marker {
    ThreadTables* tables;
    uint32_t name;
    int64_t start;
    std::string values;
  };

  double milliseconds(int64_t time) const {
    return static_cast<double>(time_between(info_.start_time, time)) / 1e6;
  }

  ThreadTables& tables_of(const Thread* thread) {
    ThreadTables& tables = threads_[thread != nullptr ? thread->index : UINT32_MAX];
    tables.thread = thread;
    return tables;
  }

  static uint32_t text_id(ThreadTables& tables, std::string_view text) {
    const uint32_t id = tables.texts.intern(text);
    tables.text_count = std::max(tables.text_count, id + 1);
    return id;
  }

  static uint32_t frame_id(ThreadTables& tables, const Symbol& symbol) {
    const auto [known, is_new] =
        tables.frame_ids.try_emplace(symbol.index, tables.frame_ids.size());
    if (!is_new) return known->second;
    const std::string file = symbol.module.substr(symbol.module.rfind('/') + 1);
    const uint32_t location =
        text_id(tables, file.empty() ? symbol.function : symbol.function + " (in " + file + ")");
    const size_t tier = (std::ranges::find(kTiers, symbol.tier) - kTiers.begin()) % kTiers.size();
    add_row(tables.frames,
            fmt::format("[{},{},0,null,null,null,null,{},{}]", location,
                        symbol.kind == CodeKind::generated, static_cast<int>(symbol.kind), tier));
    return known->second;
  }

  void add_marker(const Marker& marker, MarkerPhase phase, int64_t end) const {
    add_row(marker.tables->markers,
            fmt::format(R"([{},{},{},{},{},{{"type":"Text","name":{}}}])", marker.name,
                        milliseconds(marker.start), milliseconds(end), static_cast<int>(phase),
                        kOtherCategory, json_text(marker.values)));
  }

  void write_table(std::string_view name, std::initializer_list<std::string_view> columns,
                   std::string_view rows) {
    std::string schema;
    for (int index = 0; const std::string_view column : columns) {
      schema += fmt::format(R"({}"{}":{})", index == 0 ? "" : ",", column, index);
      ++index;
    }
    write_(fmt::format(R"("{}":{{"schema":{{{}}},"data":[)", name, schema));
    write_(rows);
    write_("]},\n");
  }

  void write_thread(const ThreadTables& tables) {
    const Thread* thread = tables.thread;
    const Process* process = thread != nullptr ? thread->process : nullptr;
    write_(fmt::format(R"({{"name":{},"processName":{},"processType":"default","pid":{},"tid":{},)"
                       R"("registerTime":0,"unregisterTime":null,)",
                       json_text(thread != nullptr ? exported_name(*thread) : "Other tracks"),
                       json_text(process != nullptr ? exported_name(*process) : ""),
                       thread != nullptr ? exported_pid(*thread) : 0, exported_tid(thread)));
    write_table("samples", {"stack", "time", "responsiveness"}, tables.samples);
    write_table("markers", {"name", "startTime", "endTime", "phase", "category", "data"},
                tables.markers);
    write_table("frameTable",
                {"location", "relevantForJS", "innerWindowID", "implementation", "optimizations",
                 "line", "column", "category", "subcategory"},
                tables.frames);
    std::string rows;
    for (const auto [parent, frame] : tables.stacks.nodes()) {
      add_row(rows,
              fmt::format("[{},{}]", parent == CallTree::kRoot ? "null" : std::to_string(parent),
                          frame));
    }
    write_table("stackTable", {"prefix", "frame"}, rows);
    rows.clear();
    for (uint32_t id = 0; id < tables.text_count; ++id) add_row(rows, json_text(tables.texts[id]));
    write_(R"("stringTable":[)" + rows + "]}");
  }

  WriteBytes write_;
  TraceInfo info_;
  std::map<uint32_t, ThreadTables> threads_;
  std::map<uint32_t, std::vector<Marker>> open_;  ///< by track
  int64_t sampled_time_ = 0;
  int64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<Sink> make_firefox_writer(WriteBytes write) {
  return std::make_unique<FirefoxWriter>(std::move(write));
}

}  // namespace jitprobe::trace
