// `slice_total`, by the same code as the report's, and `region_total`.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "trace/analysis/slice_times.h"
#include "trace/metrics/summaries.h"
#include "trace/model/scheduling.h"
#include "trace/model/times.h"

namespace jitprobe::trace::sql {
namespace {

struct SliceColumns {
  explicit SliceColumns(const Sources& sources)
      : size(sources.size("slice")),
        texts(*sources.column("slice", "name").texts),
        start(sources.integers("slice", "ts")),
        duration(sources.integers("slice", "dur")),
        track(sources.integers("slice", "track_id")),
        name(sources.integers("slice", "name")),
        depth(sources.integers("slice", "depth")),
        category(sources.integers("slice", "category")),
        hit(sources.integers("slice", "hit_id")),
        region_category(texts.find("region")) {}

  /// Another tool's events may have that category too.
  bool is_region(size_t row) const { return category(row) == region_category && hit(row) != kNone; }
  std::string_view text_of(int64_t id) const { return id == kNone ? "" : texts[id]; }

  size_t size;
  const StringPool& texts;
  IntOfRow start, duration, track, name, depth, category, hit;
  std::optional<int64_t> region_category;
};

struct CpuTimes {
  int64_t on = 0;
  int64_t off = 0;
};

/// Each thread's time on and off the CPU, as running sums.
class CpuClocks {
 public:
  explicit CpuClocks(const Sources& sources) {
    const IntOfRow start = sources.integers("thread_state", "ts");
    const IntOfRow duration = sources.integers("thread_state", "dur");
    const IntOfRow thread = sources.integers("thread_state", "utid");
    const Column& state = sources.column("thread_state", "state");
    for (size_t row = 0, size = sources.size("thread_state"); row < size; ++row) {
      const SqlValue name = state[row];
      const auto* text = std::get_if<std::string_view>(&name);
      const bool running = text != nullptr && *text == kRunning;
      std::vector<Span>& spans = threads_[thread(row)];
      const CpuTimes before = spans.empty() ? CpuTimes{} : spans.back().until(start(row));
      spans.push_back({start(row), std::max<int64_t>(duration(row), 0), before, running});
    }
  }

  /// Nothing, if the trace has no switch of the thread before `end`.
  std::optional<CpuTimes> between(int64_t thread, int64_t start, int64_t end) const {
    const auto found = threads_.find(thread);
    if (found == threads_.end() || found->second.front().start > end) return std::nullopt;
    const CpuTimes first = until(found->second, start);
    const CpuTimes last = until(found->second, end);
    return CpuTimes{last.on - first.on, last.off - first.off};
  }

 private:
  struct Span {
    int64_t start;
    int64_t duration;
    CpuTimes before;
    bool running;

    CpuTimes until(int64_t time) const {
      CpuTimes sums = before;
      add_time(running ? sums.on : sums.off, std::min(duration, time_between(start, time)));
      return sums;
    }
  };

  static CpuTimes until(const std::vector<Span>& spans, int64_t time) {
    const auto next = std::ranges::upper_bound(spans, time, {}, &Span::start);
    return next == spans.begin() ? CpuTimes{} : next[-1].until(time);
  }

  std::unordered_map<int64_t, std::vector<Span>> threads_;
};

struct Region {
  std::vector<int64_t> durations;
  int64_t total = 0;
  std::optional<CpuTimes> cpu;
  int64_t unfinished = 0;

  /// By nearest rank, so the result did occur.
  SqlValue percentile(uint64_t percent) {
    if (durations.empty()) return {};
    const uint64_t rank = std::max<uint64_t>(((durations.size() * percent) + 99) / 100, 1);
    const auto place = durations.begin() + static_cast<ptrdiff_t>(rank - 1);
    std::ranges::nth_element(durations, place);
    return *place;
  }
};

}  // namespace

Rows slice_total_rows(const Sources& sources) {
  struct TrackSlices {
    SliceStack stack;
    std::vector<int64_t> ends;
  };
  const SliceColumns slices(sources);
  const int64_t trace_end = sources.integers("trace_bounds", "end_ts")(0);
  SliceTimes times;
  std::unordered_map<int64_t, TrackSlices> tracks;
  const auto end_down_to = [&](TrackSlices& track, int64_t depth) {
    for (; std::ssize(track.ends) > depth; track.ends.pop_back()) {
      times.end(track.stack, track.ends.back());
    }
  };
  for (size_t row = 0; row < slices.size; ++row) {
    if (slices.is_region(row)) continue;
    TrackSlices& track = tracks[slices.track(row)];
    end_down_to(track, slices.depth(row));
    const int64_t start = slices.start(row);
    const int64_t duration = slices.duration(row);
    times.begin(track.stack, times.index_of(slices.text_of(slices.name(row))), start);
    track.ends.push_back(duration < 0 ? trace_end : start + duration);
  }
  for (auto& [id, track] : tracks) end_down_to(track, 0);

  Rows rows;
  for (const SliceTotals& totals : times.by_name()) {
    const std::optional<int64_t> name = slices.texts.find(totals.name);
    rows.push_back({name ? SqlValue(slices.texts[*name]) : SqlValue(),
                    static_cast<int64_t>(totals.count), totals.self, totals.total});
  }
  return rows;
}

Rows region_rows(const Sources& sources) {
  const SliceColumns slices(sources);
  const IntOfRow thread_of_hit = sources.integers("probe_hit", "utid");
  const CpuClocks clocks(sources);
  std::map<int64_t, Region> regions;
  for (size_t row = 0; row < slices.size; ++row) {
    if (!slices.is_region(row)) continue;
    Region& region = regions[slices.name(row)];
    const int64_t start = slices.start(row);
    const int64_t duration = slices.duration(row);
    if (duration < 0) {
      ++region.unfinished;
      continue;
    }
    region.durations.push_back(duration);
    add_time(region.total, duration);
    const int64_t thread = thread_of_hit(static_cast<size_t>(slices.hit(row)));
    if (const auto cpu = clocks.between(thread, start, start + duration)) {
      CpuTimes& sums = region.cpu ? *region.cpu : region.cpu.emplace();
      add_time(sums.on, cpu->on);
      add_time(sums.off, cpu->off);
    }
  }

  Rows rows;
  for (auto& [name, region] : regions) {
    rows.push_back({slices.text_of(name), int64_t{std::ssize(region.durations)}, region.total,
                    region.percentile(0), region.percentile(50), region.percentile(99),
                    region.percentile(100), region.cpu ? SqlValue(region.cpu->on) : SqlValue(),
                    region.cpu ? SqlValue(region.cpu->off) : SqlValue(), region.unfinished});
  }
  return rows;
}

}  // namespace jitprobe::trace::sql
