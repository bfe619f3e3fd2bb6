// Hits as lines for people to read, safe for a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace {

class HitText {
 public:
  /// Times are shown in seconds since `start_time`.
  explicit HitText(int64_t start_time = 0) : start_time_(start_time) {}

  /// Appends one line, and below it any items that take several. Give it hits in time order, so
  /// that it can name the slice that an `end` ends.
  void append(std::string& out, const Hit& hit);

 private:
  /// Escaped once, and not at each hit.
  struct SiteText {
    SiteDefinition definition;
    std::string label;
    bool has_rows = false;
  };

  struct ThreadText {
    std::string label;
    std::vector<const Site*> open_slices;
    uint64_t depth = 0;  ///< may exceed the slices that are remembered
  };

  const SiteText& text_of(const Site& site);
  ThreadText& text_of(const Thread& thread);
  static void track_slice(std::string& out, ThreadText& thread, const Site& site);
  void append_items_of(std::string& out, const SiteText& site, const Hit& hit);

  int64_t start_time_;
  std::vector<std::optional<SiteText>> sites_;
  std::vector<ThreadText> threads_;
  std::string items_;
};

}  // namespace jitprobe::trace
