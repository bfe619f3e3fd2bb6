// `probe_transition` and `probe_chain`, by the same code as the report's.
#include "trace/analysis/paths.h"
#include "trace/metrics/summaries.h"

namespace jitprobe::trace::sql {
namespace {

Paths paths_of(const Sources& sources) {
  const IntOfRow time_of = sources.integers("probe_hit", "ts");
  const IntOfRow thread_of = sources.integers("probe_hit", "utid");
  const IntOfRow site_of = sources.integers("probe_hit", "site_id");
  Paths paths;
  Site site;
  Thread thread;
  for (size_t row = 0, size = sources.size("probe_hit"); row < size; ++row) {
    site.index = static_cast<uint32_t>(site_of(row));
    thread.index = static_cast<uint32_t>(thread_of(row));
    paths.add({time_of(row), &site, &thread, {}});
  }
  return paths;
}

int64_t number(uint64_t value) { return static_cast<int64_t>(value); }

}  // namespace

Rows transition_rows(const Sources& sources) {
  const Paths paths = paths_of(sources);
  Rows rows;
  for (const Transition& step : paths.transitions()) {
    rows.push_back({number(step.from), number(step.to), number(step.count), step.time});
  }
  if (const uint64_t rest = paths.unlisted_transitions())
    rows.push_back({{}, {}, number(rest), {}});
  return rows;
}

Rows chain_rows(const Sources& sources) {
  const Paths paths = paths_of(sources);
  Rows rows;
  for (const Chain& chain : paths.chains()) {
    const auto [a, b, c, d] = paths.sites_of(chain);
    rows.push_back({number(a), number(b), number(c), number(d), number(chain.count)});
  }
  if (const uint64_t rest = paths.unlisted_chains()) rows.push_back({{}, {}, {}, {}, number(rest)});
  return rows;
}

}  // namespace jitprobe::trace::sql
