#include "printer/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace jitprobe {
namespace {

using format::Architecture;

class Lister {
 public:
  Lister(Architecture architecture, std::string_view bytes, uint64_t address,
         std::span<const ProbeExtent> probes, std::span<const uint32_t> starts)
      : disassembler_(architecture),
        bytes_(bytes),
        address_(address),
        probes_(probes),
        has_fixed_size_(architecture == Architecture::aarch64),
        starts_(starts.begin(), starts.end()) {
    for (uint32_t i = 0; i < probes.size(); ++i) {
      if (probes[i].size > 0) probe_at_.emplace(probes[i].offset, i);
    }
  }

  std::vector<ListingLine> list() {
    sweep();
    // Jumps backwards may have shown where to resume.
    if (std::ranges::count(lines_, LineKind::bytes, &ListingLine::kind) > 0) sweep();
    uint32_t block = 0;
    for (ListingLine& line : lines_) {
      if (targets_.contains(line.offset) || after_branches_.contains(line.offset)) ++block;
      line.block = block;
    }
    return std::move(lines_);
  }

 private:
  void sweep() {
    lines_.clear();
    for (uint32_t at = 0; at < bytes_.size(); at = lines_.back().offset + lines_.back().size) {
      const auto probe = probe_at_.lower_bound(at);
      uint32_t limit = probe == probe_at_.end() ? bytes_.size() : probe->first;
      if (const auto start = starts_.upper_bound(at); start != starts_.end()) {
        limit = std::min(limit, *start);
      }
      if (limit == at) {
        lines_.push_back({LineKind::probe, at, probes_[probe->second].size, "", probe->second});
      } else if (auto line = disassembler_.decode(bytes_, address_, at, limit)) {
        if (line->target) targets_.insert(*line->target);
        if (line->ends_block) after_branches_.insert(at + line->size);
        lines_.push_back(std::move(*line));
      } else {
        add_bytes(at, std::min(limit, next_boundary(at)));
      }
    }
  }

  uint32_t next_boundary(uint32_t offset) const {
    if (has_fixed_size_) return offset + 4;
    const auto target = targets_.upper_bound(offset);
    return target == targets_.end() ? UINT32_MAX : *target;
  }

  void add_bytes(uint32_t start, uint32_t end) {
    constexpr uint32_t kPerLine = 8;
    for (uint32_t at = start; at < end; at += kPerLine) {
      const uint32_t size = std::min(kPerLine, end - at);
      const std::span row(reinterpret_cast<const uint8_t*>(bytes_.data()) + at, size);
      lines_.push_back(
          {LineKind::bytes, at, size, fmt::format(".byte {:#04x}", fmt::join(row, ", "))});
    }
    after_branches_.insert({start, end});  // They may hold one.
  }

  Disassembler disassembler_;
  std::string_view bytes_;
  uint64_t address_;
  std::span<const ProbeExtent> probes_;
  bool has_fixed_size_;
  std::set<uint32_t> starts_;
  std::map<uint32_t, uint32_t> probe_at_;
  std::set<uint32_t> targets_;
  std::set<uint32_t> after_branches_;
  std::vector<ListingLine> lines_;
};

}  // namespace

std::vector<ListingLine> list_code(Architecture architecture, std::string_view bytes,
                                   uint64_t address, std::span<const ProbeExtent> probes,
                                   std::span<const uint32_t> starts) {
  return Lister(architecture, bytes, address, probes, starts).list();
}

}  // namespace jitprobe
