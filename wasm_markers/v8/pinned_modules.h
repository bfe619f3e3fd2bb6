// The modules that must stay in V8's baseline tier, because its optimizer would drop their marks.
//
// A whole module is pinned, since any of its functions could inline one that has a mark. V8 does
// not inline from one module into another, so the callers of a marker module are optimized as
// usual.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_set>

namespace jitprobe::v8 {

/// A module is known by the address of its bytes. Any thread may call this.
class PinnedModules {
 public:
  /// Call it for every new module, which may have the address of a dead one.
  void set(const uint8_t* module, bool pinned) {
    const std::scoped_lock lock(mutex_);
    if (pinned) {
      modules_.insert(module);
    } else {
      modules_.erase(module);
    }
  }

  bool contains(const uint8_t* module) {
    const std::scoped_lock lock(mutex_);
    return modules_.contains(module);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<const uint8_t*> modules_;
};

}  // namespace jitprobe::v8
