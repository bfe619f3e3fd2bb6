// Walks the pages of the kernel's ring buffer, in Linux's layout or in HongMeng's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/rawtrace/tables.h"

namespace jitprobe::trace::rawtrace {

/// The events of one CPU, with one page in memory.
class CpuReader {
 public:
  struct Page {
    uint64_t time;
    const PageStream* stream;
    uint64_t offset;
  };

  CpuReader(uint32_t cpu, std::vector<Page> pages, PageFormat format, Health& health);

  /// Moves to the next event, if there is one.
  bool next();

  uint32_t cpu() const { return cpu_; }
  uint64_t time() const { return time_; }
  std::string_view payload() const { return payload_; }

 private:
  void open(const Page& page);
  void count_loss(uint32_t commit, uint64_t records_end);
  /// Each moves past one record. Returns whether it is an event.
  bool read_linux_record();
  bool read_hongmeng_record();
  /// Whether so many bytes of records are left. If not, it gives up the page.
  bool holds(uint64_t size);

  uint32_t cpu_;
  std::vector<Page> pages_;
  PageFormat format_;
  Health& health_;
  size_t next_page_ = 0;
  std::string page_;
  std::string_view records_;
  uint64_t page_time_ = 0;
  uint64_t time_ = 0;
  std::string_view payload_;
};

/// In the order of their CPUs.
std::vector<CpuReader> make_cpu_readers(const Container& container, PageFormat format,
                                        Health& health);

}  // namespace jitprobe::trace::rawtrace
