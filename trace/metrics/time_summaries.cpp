// The figures of trace/analysis/, which the report has too, as rows.
#include "trace/metrics/summaries.h"

namespace jitprobe::trace::sql {
namespace {

int64_t number(uint64_t value) { return static_cast<int64_t>(value); }

SqlValue unless(bool is_unknown, int64_t value) {
  return is_unknown ? SqlValue() : SqlValue(value);
}

SqlValue net_of(const Timing& time) { return unless(time.is_too_short(), time.net()); }

SqlValue text_of(std::string_view name) { return name.empty() ? SqlValue() : SqlValue(name); }

}  // namespace

Rows transition_rows(const Sources& sources) {
  const Paths paths = sources.storage.probes().paths();
  Rows rows;
  for (const auto& [from, to, count, is_timed, time] : paths.transitions()) {
    rows.push_back({number(from), number(to), number(count), is_timed ? net_of(time) : SqlValue(),
                    unless(!is_timed, time.raw - time.net())});
  }
  if (const uint64_t rest = paths.unlisted_transitions())
    rows.push_back({{}, {}, number(rest), {}, {}});
  return rows;
}

Rows chain_rows(const Sources& sources) {
  const Paths paths = sources.storage.probes().paths();
  Rows rows;
  for (const Chain& chain : paths.chains()) {
    const auto [a, b, c, d] = paths.sites_of(chain);
    rows.push_back({number(a), number(b), number(c), number(d), number(chain.count)});
  }
  if (const uint64_t rest = paths.unlisted_chains()) rows.push_back({{}, {}, {}, {}, number(rest)});
  return rows;
}

Rows slice_total_rows(const Sources& sources) {
  Rows rows;
  for (const SliceTotals& totals : sources.storage.slice_times().by_name()) {
    if (totals.count + totals.abandoned == 0) continue;
    rows.push_back({text_of(totals.name), number(totals.count), net_of(totals.self),
                    net_of(totals.total), totals.self.raw - totals.self.net(),
                    unless(!sources.storage.has_switches(), totals.total.off_cpu),
                    number(totals.abandoned)});
  }
  return rows;
}

Rows slice_stack_rows(const Sources& sources) {
  const SliceTimes& times = sources.storage.slice_times();
  Rows rows;
  for (const StackNode& node : times.nodes()) {
    rows.push_back({unless(node.parent == kNoRow, node.parent),
                    text_of(times.by_name()[node.name].name), times.width_of(node),
                    node.self.raw - node.self.net()});
  }
  return rows;
}

Rows region_rows(const Sources& sources) {
  Rows rows;
  for (const auto& [name, region] : sources.storage.slice_times().regions()) {
    const Durations& times = region.durations;
    const Timing& total = region.total;
    const bool lacks_times = times.count() == 0 || total.is_too_short();
    const bool lacks_cpu = times.count() == 0 || !sources.storage.has_switches();
    rows.push_back({std::string_view(name), number(times.count()), net_of(total),
                    unless(lacks_times, times.min()), unless(lacks_times, times.percentile(50)),
                    unless(lacks_times, times.percentile(99)), unless(lacks_times, times.max()),
                    unless(lacks_cpu, time_between(total.off_cpu, total.net())),
                    unless(lacks_cpu, total.off_cpu), number(region.unfinished),
                    total.raw - total.net()});
  }
  return rows;
}

}  // namespace jitprobe::trace::sql
