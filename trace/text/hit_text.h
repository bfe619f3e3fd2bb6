// Hits as lines for people to read, safe for a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/model/slices/slice.h"

namespace jitprobe::trace {

/// The start of a line: "   1.500000000".
void append_seconds(std::string& out, int64_t nanoseconds);
/// "pid/tid"
std::string ids_of(const Thread& thread);

class HitText {
 public:
  /// Times are shown in seconds since `start_time`.
  explicit HitText(int64_t start_time = 0) : start_time_(start_time) {}

  /// Appends one line, and below it any items that take several.
  void append(std::string& out, const Hit& hit, const SliceStep& step = {});

 private:
  /// Escaped once, and not at each hit.
  struct SiteText {
    SiteDefinition definition;
    std::string label;
    bool has_rows = false;
    bool is_one_line = false;
  };

  const SiteText& text_of(const Site& site);
  const std::string& text_of(const Thread& thread);
  void append_items_of(std::string& out, const SiteText& site, const Hit& hit);

  int64_t start_time_;
  std::vector<std::optional<SiteText>> sites_;
  std::unordered_map<const Field*, Fields> escaped_fields_;
  std::vector<std::string> threads_;
  std::string items_;
};

}  // namespace jitprobe::trace
