// A rawtrace file is a header and typed segments: the kernel's pages, and the tables that explain
// them, in any order. This finds them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/ftrace/two_pass_importer.h"

namespace jitprobe::trace::rawtrace {

using ftrace::load;

inline constexpr std::string_view kMagic = "\x49\xDF";
inline constexpr uint64_t kMaxTableBytes = uint64_t{64} << 20;

/// The page segments of one type, as if they were joined.
class PageStream {
 public:
  explicit PageStream(const RandomAccess& file) : file_(file) {}

  void append(uint64_t file_offset, uint64_t size);
  uint64_t size() const { return size_; }
  /// Replaces `bytes` with `count` bytes, or with fewer at the end.
  void read(uint64_t offset, size_t count, std::string& bytes) const;

 private:
  struct Extent {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
  };

  const RandomAccess& file_;
  std::vector<Extent> extents_;
  uint64_t size_ = 0;
};

struct Container {
  bool hongmeng = false;
  std::map<uint32_t, PageStream> pages;  ///< by CPU; HongMeng has all in one
  // Whole lines of text.
  std::string event_formats;
  std::string thread_names;
  std::string thread_groups;
  std::string page_format;
  std::string printk_formats;
  std::string symbols;
};

Container read_container(const RandomAccess& file, Health& health);

}  // namespace jitprobe::trace::rawtrace
