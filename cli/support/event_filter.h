// Which events `print` shows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::cli {

struct Selection {
  int64_t from = INT64_MIN;  ///< since the trace's start. Both ends are included
  int64_t to = INT64_MAX;
  std::vector<std::string> threads;  ///< tids, "pid/tid", or patterns of names
  std::vector<std::string> sites;    ///< patterns of names, or ids of marks

  bool limits_time_or_thread() const {
    return from != INT64_MIN || to != INT64_MAX || !threads.empty();
  }
};

class EventFilter {
 public:
  explicit EventFilter(const Selection& selection) : selection_(selection) {}

  bool wants_time(int64_t time) const { return time >= selection_.from && time <= selection_.to; }
  bool wants_thread(const trace::Thread* thread);
  bool wants_name(std::string_view name) const;
  /// `slice` is the name of the one that the hit begins or ends.
  bool wants_site(const trace::Site& site, std::string_view slice);

  /// For when a thread has a new name.
  void forget(const trace::Thread& thread) { threads_.erase(thread.index); }

 private:
  struct SiteVerdict {
    std::string_view slice;
    bool wanted;
  };

  const Selection& selection_;
  std::unordered_map<uint32_t, bool> threads_;
  std::unordered_map<uint32_t, SiteVerdict> sites_;
};

}  // namespace jitprobe::cli
