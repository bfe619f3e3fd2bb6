#include "trace/import/rawtrace/pages.h"

#include <algorithm>
#include <map>

namespace jitprobe::trace::rawtrace {
namespace {

// A Linux page: its time, the commit word, and records. A record starts with 5 bits of kind and 27
// of time since the record before.
constexpr uint32_t kEventsWereLost = 1U << 31;
constexpr uint32_t kLossIsCounted = 1U << 30;
constexpr int kKindBits = 5;
constexpr int kDeltaBits = 27;
constexpr uint32_t kLongEvent = 0;
constexpr uint32_t kPadding = 29;
constexpr uint32_t kTimeExtension = 30;
constexpr uint32_t kAbsoluteTime = 31;
constexpr uint64_t kAbsoluteTimeMask = (uint64_t{1} << (32 + kDeltaBits)) - 1;

// A HongMeng page: its time, the size of its records, its CPU, and records. A record starts with 32
// bits of time since the page's, and 16 of size.
constexpr size_t kHongmengCpuOffset = 16;
constexpr size_t kHongmengRecordHeader = 6;

size_t header_size(PageFormat format) {
  return format.hongmeng ? kHongmengCpuOffset + 1 : 8 + format.word_size;
}

}  // namespace

CpuReader::CpuReader(uint32_t cpu, std::vector<Page> pages, PageFormat format, Health& health)
    : cpu_(cpu), pages_(std::move(pages)), format_(format), health_(health) {
  // So that one page with a wrong time does not hold back those behind it.
  std::ranges::stable_sort(pages_, {}, &Page::time);
}

bool CpuReader::next() {
  for (;;) {
    while (records_.empty()) {
      if (next_page_ == pages_.size()) return false;
      open(pages_[next_page_++]);
    }
    if (format_.hongmeng ? read_hongmeng_record() : read_linux_record()) return true;
  }
}

void CpuReader::open(const Page& page) {
  page.stream->read(page.offset, format_.size, page_);
  page_time_ = time_ = page.time;
  const size_t start = header_size(format_);
  if (page_.size() < start) {
    ++health_[Stat::damaged_chunks];
    return;
  }
  const auto commit = load<uint32_t>(page_, 8);
  const uint64_t size = format_.hongmeng ? load<uint64_t>(page_, 8) : commit & (kLossIsCounted - 1);
  if (size > format_.size - start) {
    ++health_[Stat::damaged_chunks];
    return;
  }
  records_ = std::string_view(page_).substr(start, size);
  if (!format_.hongmeng) count_loss(commit, start + size);
}

void CpuReader::count_loss(uint32_t commit, uint64_t records_end) {
  if ((commit & kEventsWereLost) == 0) return;
  ++health_[Stat::lost_pages];
  if ((commit & kLossIsCounted) == 0 || records_end + format_.word_size > page_.size()) return;
  health_[Stat::overwritten_events] += format_.word_size == 8 ? load<uint64_t>(page_, records_end)
                                                              : load<uint32_t>(page_, records_end);
}

bool CpuReader::holds(uint64_t size) {
  if (size <= records_.size()) return true;
  // A short page has been counted already.
  if (page_.size() == format_.size) ++health_[Stat::damaged_chunks];
  records_ = {};
  return false;
}

bool CpuReader::read_linux_record() {
  if (!holds(4)) return false;
  const uint32_t kind = load<uint32_t>(records_, 0) & ((1U << kKindBits) - 1);
  const uint32_t delta = load<uint32_t>(records_, 0) >> kKindBits;
  if (kind == kPadding && delta == 0) {
    records_ = {};
    return false;
  }
  if (!holds(8)) return false;
  const uint64_t word = load<uint32_t>(records_, 4);

  if (kind == kTimeExtension || kind == kAbsoluteTime) {
    if (kind == kAbsoluteTime) time_ &= ~kAbsoluteTimeMask;
    time_ += (word << kDeltaBits) + delta;
    records_.remove_prefix(8);
    return false;
  }
  const bool word_is_size = kind == kLongEvent || kind == kPadding;
  const size_t start = word_is_size ? 8 : 4;
  const uint64_t size = 4 + (word_is_size ? word : 4 * kind);
  if (!holds(size < start ? UINT64_MAX : size)) return false;
  payload_ = records_.substr(start, size - start);
  records_.remove_prefix(size);
  // In padding, a delta of 1 only tells it from the end of the page.
  if (kind != kPadding || delta > 1) time_ += delta;
  return kind != kPadding;
}

bool CpuReader::read_hongmeng_record() {
  if (!holds(kHongmengRecordHeader)) return false;
  const size_t size = load<uint16_t>(records_, 4);
  if (size == 0) {
    records_ = {};
    return false;
  }
  if (!holds(kHongmengRecordHeader + size)) return false;
  time_ = page_time_ + load<uint32_t>(records_, 0);
  payload_ = records_.substr(kHongmengRecordHeader, size);
  records_.remove_prefix(std::min(records_.size(), kHongmengRecordHeader + (size + 3) / 4 * 4));
  return true;
}

std::vector<CpuReader> make_cpu_readers(const Container& container, PageFormat format,
                                        Health& health) {
  std::map<uint32_t, std::vector<CpuReader::Page>> pages;
  std::string header;
  for (const auto& [number, stream] : container.pages) {
    const bool ends_short = stream.size() % format.size != 0;
    if (ends_short && !health.cut_off) ++health[Stat::damaged_chunks];
    for (uint64_t offset = 0; offset < stream.size(); offset += format.size) {
      stream.read(offset, header_size(format), header);
      if (header.size() < header_size(format)) break;
      const uint32_t cpu = format.hongmeng ? load<uint8_t>(header, kHongmengCpuOffset) : number;
      pages[cpu].push_back({load<uint64_t>(header, 0), &stream, offset});
    }
  }
  std::vector<CpuReader> readers;
  readers.reserve(pages.size());
  for (auto& [cpu, of_cpu] : pages) readers.emplace_back(cpu, std::move(of_cpu), format, health);
  return readers;
}

}  // namespace jitprobe::trace::rawtrace
