// Hits as lines for people to read, safe for a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/sink.h"
#include "trace/model/slices.h"

namespace jitprobe::trace {

/// The start of a line: "   1.500000000".
void append_seconds(std::string& out, int64_t nanoseconds);
/// "pid/tid"
std::string ids_of(const Thread& thread);

class HitText {
 public:
  /// Times are shown in seconds since `start_time`.
  explicit HitText(int64_t start_time = 0) : start_time_(start_time) {}

  /// Appends one line, and below it any items that take several. Give it hits in time order, so
  /// that it can name the slice that an `end` ends.
  void append(std::string& out, const Hit& hit) {
    follow(hit);
    append_followed(out, hit);
  }

  /// The same in two steps, to leave hits out. Returns the name of the hit's slice, if it has one.
  std::string_view follow(const Hit& hit);
  void append_followed(std::string& out, const Hit& hit);

 private:
  /// Escaped once, and not at each hit.
  struct SiteText {
    SiteDefinition definition;
    std::string label;
    bool has_rows = false;
  };

  const SiteText& text_of(const Site& site);
  const std::string& text_of(const Thread& thread);
  void append_ended_slices(std::string& out) const;
  void append_items_of(std::string& out, const SiteText& site, const Hit& hit);

  int64_t start_time_;
  std::vector<std::optional<SiteText>> sites_;
  std::unordered_map<const Field*, Fields> escaped_fields_;
  std::vector<std::string> threads_;
  SliceBuilder slices_;
  std::span<const Slice> ended_;  ///< by the last hit
  std::string items_;
};

}  // namespace jitprobe::trace
