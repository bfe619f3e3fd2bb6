// The figures of HotFunctions, which the report has too, as rows.
#include "trace/metrics/summaries.h"

namespace jitprobe::trace::sql {
namespace {

SqlValue text_or_null(std::string_view text) { return text.empty() ? SqlValue() : SqlValue(text); }

}  // namespace

Rows function_total_rows(const Sources& sources) {
  Rows rows;
  for (const FunctionTotals& each : sources.storage.functions().functions()) {
    rows.push_back({std::string_view(each.name), text_or_null(each.module), name_of(each.kind),
                    static_cast<int64_t>(each.samples), each.self, each.total.time});
  }
  return rows;
}

Rows function_tier_rows(const Sources& sources) {
  Rows rows;
  for (int64_t id = 0; const FunctionTotals& each : sources.storage.functions().functions()) {
    for (const TierTotals& tier : each.tiers) {
      rows.push_back({id, text_or_null(tier.name), tier.self, tier.total.time});
    }
    ++id;
  }
  return rows;
}

Rows function_call_rows(const Sources& sources) {
  Rows rows;
  for (const CallTotals& call : sources.storage.functions().calls()) {
    rows.push_back({int64_t{call.caller}, int64_t{call.callee}, call.total.time});
  }
  return rows;
}

Rows sample_stack_rows(const Sources& sources) {
  const HotFunctions& sampled = sources.storage.functions();
  Rows rows;
  for (uint32_t id = 0; const auto [parent, function] : sampled.stacks().nodes()) {
    rows.push_back({parent == CallTree::kRoot ? SqlValue() : SqlValue(int64_t{parent}),
                    std::string_view(sampled.functions()[function].name),
                    sampled.self_time_of(id++)});
  }
  return rows;
}

}  // namespace jitprobe::trace::sql
