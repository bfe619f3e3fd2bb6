#include "trace/import/rawtrace/container.h"

#include <fmt/core.h>

#include <algorithm>

namespace jitprobe::trace::rawtrace {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kSegmentHeaderSize = 8;
constexpr uint8_t kFirstPageSegment = 4;
constexpr uint8_t kLastPageSegment = 29;
constexpr uint8_t kBaseInfoSegment = 33;

std::string* table_of(uint8_t type, Container& container) {
  switch (type) {
    case 1: return &container.event_formats;
    case 2: return &container.thread_names;
    case 3: return &container.thread_groups;
    case 30: return &container.page_format;
    case 31: return &container.printk_formats;
    case 32: return &container.symbols;
    default: return nullptr;
  }
}

bool is_hongmeng(const RandomAccess& file) {
  std::string header;
  ftrace::read_into(header, file, 0, kHeaderSize);
  if (header.size() < kHeaderSize) throw Refusal("it is a rawtrace that was cut off in its header");
  const auto kernel = load<uint8_t>(header, 2);
  const auto version = load<uint16_t>(header, 4);
  if (kernel > 1 || version != 1) {
    throw Refusal(fmt::format(
        "it is a rawtrace of version {} and file type {}; we read version 1, of type 0 (Linux) or "
        "1 (HongMeng)",
        version, kernel));
  }
  return kernel == 1;
}

}  // namespace

void PageStream::append(uint64_t file_offset, uint64_t size) {
  if (size == 0) return;
  extents_.push_back({size_, size_ + size, file_offset});
  size_ += size;
}

void PageStream::read(uint64_t offset, size_t count, std::string& bytes) const {
  bytes.resize(count);
  std::span<std::byte> rest = std::as_writable_bytes(std::span(bytes));
  auto extent = std::ranges::upper_bound(extents_, offset, {}, &Extent::end);
  for (; extent != extents_.end() && !rest.empty(); ++extent) {
    const size_t wanted = std::min<uint64_t>(rest.size(), extent->end - offset);
    const size_t got =
        file_.read_at(extent->file_offset + (offset - extent->start), rest.first(wanted));
    rest = rest.subspan(got);
    offset += got;
    if (got < wanted) break;
  }
  bytes.resize(count - rest.size());
}

Container read_container(const RandomAccess& file, Health& health) {
  Container container{.hongmeng = is_hongmeng(file)};
  const uint64_t end = file.size();
  uint64_t table_bytes = 0;
  std::string bytes;
  for (uint64_t offset = kHeaderSize; offset < end;) {
    ftrace::read_into(bytes, file, offset, kSegmentHeaderSize);
    if (bytes.size() < kSegmentHeaderSize) {
      health.cut_off = true;
      break;
    }
    offset += kSegmentHeaderSize;
    const auto type = load<uint8_t>(bytes, 0);
    const auto declared = load<uint32_t>(bytes, 4);
    const uint64_t size = std::min<uint64_t>(declared, end - std::min(end, offset));
    if (size < declared) health.cut_off = true;

    if (type >= kFirstPageSegment && type <= kLastPageSegment) {
      container.pages.try_emplace(type - kFirstPageSegment, file)
          .first->second.append(offset, size);
    } else if (std::string* table = table_of(type, container)) {
      table_bytes += size;
      if (table_bytes > kMaxTableBytes) {
        throw Refusal(fmt::format("at byte {}, its tables pass the limit of {} MiB", offset,
                                  kMaxTableBytes >> 20));
      }
      ftrace::read_into(bytes, file, offset, size);
      if (size < declared) bytes.resize(bytes.rfind('\n') + 1);  // half a line could mislead
      table->append(bytes).append(bytes.ends_with('\n') ? "" : "\n");
    } else if (type != kBaseInfoSegment) {
      health.skip(fmt::format("unknown_segment:{}", type));
    }
    offset += size;
  }
  return container;
}

}  // namespace jitprobe::trace::rawtrace
