#include "trace/diff/survey.h"

#include <algorithm>
#include <array>

#include "trace/io/read_file.h"
#include "trace/model/by_index.h"

namespace jitprobe::trace::diff {
namespace {

class Surveyor : public Sink {
 public:
  explicit Surveyor(Survey& survey) : survey_(survey) {}

  void on_start(const TraceInfo& info) override { survey_.info = info; }
  void on_process(const Process& process) override {
    survey_.processes = std::max<size_t>(survey_.processes, process.index + 1);
  }

  void on_site(const Site& site) override {
    const SiteDefinition& definition = site.definition;
    if (!definition.tag || definition.kind == ProbeKind::count) return;
    survey_.tags.insert(*definition.tag);
    survey_.tagged_names.insert(definition.name);
  }

  void on_hits(std::span<const Hit> hits) override {
    for (const Hit& hit : hits) {
      const Thread& thread = *hit.thread;
      if (std::exchange(element(has_hits_, thread.index), 1) != 0) continue;
      threads_.emplace(thread.process != nullptr ? thread.process->pid : 0, thread.tid,
                       thread.index);
    }
  }

  // The kernel gives out ids in rising order.
  void on_end(const Health& /*health*/) override {
    for (const auto& [pid, tid, index] : threads_)
      element(survey_.ranks, index) = survey_.threads++;
  }

 private:
  Survey& survey_;
  std::vector<uint8_t> has_hits_;
  std::set<std::tuple<uint64_t, uint64_t, uint32_t>> threads_;
};

}  // namespace

Survey Survey::of(const std::filesystem::path& path, bool with_threads) {
  Survey survey;
  Surveyor surveyor(survey);
  survey.health = with_threads ? read_file(path, surveyor) : read_totals(path, surveyor);
  if (!with_threads) survey.ranks.clear();
  return survey;
}

bool has_lost_events(const Health& health) {
  constexpr std::array kLosses = {
      Stat::dropped_events,   Stat::dropped_definitions, Stat::dropped_chunks,
      Stat::undefined_events, Stat::undefined_counters,  Stat::damaged_events,
      Stat::damaged_chunks,   Stat::damaged_definitions, Stat::missing_bytes};
  return std::ranges::any_of(kLosses, [&](Stat stat) { return health[stat] > 0; }) ||
         !health.loss_reports.empty() || health.cut_off || health.is_outlived ||
         health.ending == format::Ending::unfinished;
}

}  // namespace jitprobe::trace::diff
