#include "trace/sql/stores/stats_store.h"

namespace jitprobe::trace::sql {
namespace {

constexpr std::string_view kInfo = "info";
constexpr std::string_view kDataLoss = "data_loss";
constexpr std::string_view kError = "error";
constexpr std::string_view kAnalysis = "analysis";

std::string_view severity_of(Stat stat) {
  return stat == Stat::clamped_times || stat == Stat::uncalibrated_clocks ? kError : kDataLoss;
}

/// The warning that commands show for it, if any.
std::string description_of(Stat stat, uint64_t value) {
  Health alone;
  alone[stat] = value;
  const std::vector<std::string> lines = warnings(alone);
  return lines.empty() ? "" : lines.front();
}

}  // namespace

StatsStore::Row& StatsStore::add_row(std::string_view name, std::string_view severity,
                                     uint64_t value, std::string_view description,
                                     std::string_view source) {
  return rows_.emplace_back(Row{texts_.intern(name), kNone, texts_.intern(severity),
                                texts_.intern(source), value, texts_.intern(description)});
}

void StatsStore::add(const Health& health) {
  add_row("events", kInfo, health.events, "events that the trace holds");
  add_row("samples", kInfo, health.samples, "samples that the trace holds");
  for (size_t i = 0; i < kStatCount; ++i) {
    const auto stat = static_cast<Stat>(i);
    add_row(name_of(stat), severity_of(stat), health[stat], description_of(stat, health[stat]));
  }
  for (int64_t index = 0; const std::string& reason : health.loss_reports) {
    add_row("loss_report", kDataLoss, 1, reason).index = index++;
  }
  for (const auto& [name, count] : health.skipped) {
    add_row(name, kInfo, count, "in the file, but not imported");
  }
  if (health.cut_off) add_row("cut_off", kDataLoss, 1, "the file stops short");
  const auto code_if = [&](format::Ending ending) {
    return health.ending == ending ? health.ending_code : 0;
  };
  add_row("growth_error", kDataLoss, health.growth_error,
          "the errno value that stopped the trace from growing");
  add_row("unfinished", kDataLoss, health.ending == format::Ending::unfinished ? 1 : 0,
          "the trace is still being recorded, or its recorder was killed");
  add_row("outlived", kDataLoss, health.is_outlived ? 1 : 0,
          "a process that outlived the recorder still records");
  add_row("waited_ns", kInfo, health.waited_ns, "how long threads stood still for the recorder");
  add_row("exit_status", kInfo, code_if(format::Ending::exited), "the program's exit status");
  add_row("exit_signal", kInfo, code_if(format::Ending::signalled),
          "the signal that killed the program");
}

void StatsStore::add(const SliceCounts& slices) {
  add_row("slices_never_ended", kInfo, slices.never_ended,
          "begins and START marks without an end; their dur is -1", kAnalysis);
  add_row("slices_abandoned", kInfo, slices.abandoned, "of those, the ones that add no time",
          kAnalysis);
  add_row("slices_never_begun", kDataLoss, slices.never_begun,
          "ends and STOP marks that matched nothing", kAnalysis);
  add_row("slices_unwound", kInfo, slices.unwound,
          "slices ended by a trap, an exception or a longjmp", kAnalysis);
  add_row("slices_too_deep", kDataLoss, slices.too_deep,
          "begins that made no slice, as too many were open", kAnalysis);
}

void StatsStore::add_mismatched_switches(uint64_t count) {
  add_row("mismatched_sched_switch_tids", kError, count,
          "switches away from a thread that was not on that CPU", kAnalysis);
}

Table StatsStore::table() const {
  return {"stats",
          size_of_table(rows_),
          {
              row_number("id"),
              interned("name", texts_, stored(rows_, &Row::name)),
              absent("key"),
              optional_integer("idx", stored(rows_, &Row::index)),
              interned("severity", texts_, stored(rows_, &Row::severity)),
              interned("source", texts_, stored(rows_, &Row::source)),
              integer("value", stored(rows_, &Row::value)),
              interned("description", texts_, stored(rows_, &Row::description)),
              absent("trace_id"),
          }};
}

}  // namespace jitprobe::trace::sql
