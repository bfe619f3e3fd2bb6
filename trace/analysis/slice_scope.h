// Whether a thread is inside a slice or a region of certain names.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/model/by_index.h"
#include "trace/model/slices/slice.h"

namespace jitprobe::trace {

class SliceScope {
 public:
  using Wanted = std::function<bool(std::string_view name)>;

  explicit SliceScope(Wanted wanted) : wanted_(std::move(wanted)) {}

  void add(const SliceStep& step) {
    for (const Slice* slice : step.ended) count(*slice, -1);
    if (step.begun != nullptr && step.begun->ending == SliceEnding::never) count(*step.begun, 1);
  }

  bool holds(const Thread& thread) { return element(open_, thread.index) > 0; }
  bool has_seen_any() const { return has_seen_any_; }

 private:
  bool is_wanted(const Slice& slice) {
    if (slice.site == nullptr) return wanted_(slice.name);
    std::optional<bool>& known = element(by_site_, slice.site->index);
    if (!known) known = wanted_(slice.name);
    return *known;
  }

  void count(const Slice& slice, int64_t change) {
    if (slice.track->thread == nullptr || !is_wanted(slice)) return;
    element(open_, slice.track->thread->index) += change;
    has_seen_any_ = true;
  }

  Wanted wanted_;
  std::vector<std::optional<bool>> by_site_;
  std::vector<int64_t> open_;  ///< by thread
  bool has_seen_any_ = false;
};

}  // namespace jitprobe::trace
