#include "trace/analysis/hot_functions.h"

#include <algorithm>
#include <utility>

#include "trace/model/by_index.h"
#include "trace/model/times.h"

namespace jitprobe::trace {

HotFunctions::Place HotFunctions::place_of(const Symbol& symbol) {
  Place& place = element(by_symbol_, symbol.index);
  if (place.function != kNoRow) return place;
  auto known = by_name_.find({symbol.function, symbol.module});
  if (known == by_name_.end()) {
    const FunctionTotals& added =
        functions_.emplace_back(FunctionTotals{symbol.function, symbol.module, symbol.kind});
    known = by_name_.try_emplace({added.name, added.module}, by_name_.size()).first;
  }
  std::vector<TierTotals>& tiers = functions_[known->second].tiers;
  const auto tier = static_cast<uint32_t>(std::ranges::find(tiers, symbol.tier, &TierTotals::name) -
                                          tiers.begin());
  element(tiers, tier).name = symbol.tier;
  return place = {known->second, tier};
}

void HotFunctions::add_to(TimeOnStack& total, const Sample& sample) const {
  if (std::exchange(total.last_sample, samples_) != samples_) add_time(total.time, sample.period);
}

void HotFunctions::add(const Sample& sample) {
  ++samples_;
  if (sample.is_cut) ++cut_stacks_;
  add_time(time_, sample.period);
  add_time(by_kind_[static_cast<size_t>(sample.kind)], sample.period);
  for (uint32_t callee = kNoRow; const Frame& frame : sample.stack) {
    const Place place = place_of(*frame.symbol);
    FunctionTotals& function = functions_[place.function];
    add_to(function.total, sample);
    add_to(function.tiers[place.tier].total, sample);
    if (callee == kNoRow) {
      ++function.samples;
      add_time(function.self, sample.period);
      add_time(function.tiers[place.tier].self, sample.period);
    } else if (callee != place.function) {
      const uint32_t call = calls_.find(place.function, callee);
      call != kNoRow ? add_to(calls_[call].total, sample) : void(++unlisted_calls_);
    }
    callee = place.function;
  }
  if (!keeps_stacks_) return;
  const uint32_t stack = stacks_.add(
      sample.stack, [&](const Frame& frame) { return place_of(*frame.symbol).function; });
  stack_times_.resize(stacks_.nodes().size());
  add_time(stack_times_[stack], sample.period);
}

}  // namespace jitprobe::trace
