// Where samples were, by function. It holds its own text, and so outlives the model.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/analysis/pair_table.h"
#include "trace/model/call_tree.h"

namespace jitprobe::trace {

/// The time of the samples that had something on their stack. Recursion counts once.
struct TimeOnStack {
  int64_t time = 0;
  uint64_t last_sample = 0;
};

struct TierTotals {
  std::string_view name;
  int64_t self = 0;
  TimeOnStack total;
};

struct FunctionTotals {
  std::string name;
  std::string module;
  CodeKind kind = CodeKind::unknown;
  uint64_t samples = 0;  ///< in itself
  int64_t self = 0;
  TimeOnStack total;
  std::vector<TierTotals> tiers;  ///< one has no name, if the engine does not tell
};

struct CallTotals {
  uint32_t caller = 0;
  uint32_t callee = 0;
  TimeOnStack total;
};

class HotFunctions {
 public:
  /// Stacks take memory that grows with the run.
  void keep_stacks() { keeps_stacks_ = true; }
  void add(const Sample& sample);

  uint64_t samples() const { return samples_; }
  uint64_t cut_stacks() const { return cut_stacks_; }
  int64_t time() const { return time_; }
  int64_t time_in(CodeKind kind) const { return by_kind_[static_cast<size_t>(kind)]; }

  const std::deque<FunctionTotals>& functions() const { return functions_; }
  /// Without a function's calls of itself.
  std::span<const CallTotals> calls() const { return calls_.rows(); }
  uint64_t unlisted_calls() const { return unlisted_calls_; }

  /// Its frames are functions.
  const CallTree& stacks() const { return stacks_; }
  int64_t self_time_of(uint32_t stack) const { return stack_times_[stack]; }

 private:
  struct Place {
    uint32_t function = kNoRow;
    uint32_t tier = 0;
  };

  Place place_of(const Symbol& symbol);
  void add_to(TimeOnStack& total, const Sample& sample) const;

  std::deque<FunctionTotals> functions_;
  std::map<std::pair<std::string_view, std::string_view>, uint32_t> by_name_;
  std::vector<Place> by_symbol_;
  PairTable<CallTotals, &CallTotals::caller, &CallTotals::callee> calls_;
  bool keeps_stacks_ = false;
  CallTree stacks_;
  std::vector<int64_t> stack_times_;
  std::array<int64_t, 4> by_kind_{};
  uint64_t samples_ = 0;
  uint64_t cut_stacks_ = 0;
  uint64_t unlisted_calls_ = 0;
  int64_t time_ = 0;
};

}  // namespace jitprobe::trace
