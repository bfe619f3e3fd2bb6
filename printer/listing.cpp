#include "printer/listing.h"

#include <capstone/capstone.h>
#include <fmt/format.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <map>
#include <set>

namespace jitprobe {
namespace {

using format::Architecture;

struct Decoded {
  ListingLine line;
  bool ends_block = false;
};

class Decoder {
 public:
  Decoder(Architecture architecture, std::string_view bytes, uint64_t address)
      : architecture_(architecture), bytes_(bytes), address_(address) {
    if (!is_x86() && architecture != Architecture::aarch64) return;
    const cs_err error = is_x86() ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle_)
                                  : cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle_);
    if (error != CS_ERR_OK) {
      throw Exception(fmt::format("can't start Capstone: {}", cs_strerror(error)));
    }
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  ~Decoder() {
    if (instruction_ != nullptr) cs_free(instruction_, 1);
    cs_close(&handle_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// The instruction at `offset`, if there is one that ends by `limit`.
  std::optional<Decoded> decode(uint32_t offset, uint32_t limit) {
    const auto* code = reinterpret_cast<const uint8_t*>(bytes_.data()) + offset;
    size_t size = limit - offset;
    uint64_t address = address_ + offset;
    if (instruction_ == nullptr || !cs_disasm_iter(handle_, &code, &size, &address, instruction_) ||
        is_misread()) {
      return std::nullopt;
    }
    ListingLine line = {.offset = offset, .size = instruction_->size, .target = target()};
    std::string operands = instruction_->op_str;
    if (line.target) {
      const size_t last = operands.rfind(' ') + 1;
      operands = fmt::format("{}+0x{:x}", operands.substr(0, last), *line.target);
    }
    line.text = instruction_->mnemonic + (operands.empty() ? "" : " " + operands);
    return Decoded{line, leaves()};
  }

 private:
  bool is_x86() const { return architecture_ == Architecture::x86_64; }
  bool is_in(unsigned group) const { return cs_insn_group(handle_, instruction_, group); }

  /// Capstone 4 takes rdpid for rdseed.
  bool is_misread() const {
    return is_x86() && instruction_->id == X86_INS_RDSEED && instruction_->bytes[0] == 0xf3;
  }

  bool leaves() const {
    const unsigned id = instruction_->id;
    // Capstone 4 has these calls among the jumps.
    if (!is_x86() && (id == ARM64_INS_BL || id == ARM64_INS_BLR)) return false;
    if (is_x86() ? id == X86_INS_UD2 || id == X86_INS_INT3
                 : id == ARM64_INS_RET || id == ARM64_INS_BRK) {
      return true;
    }
    return is_in(CS_GRP_JUMP) || is_in(CS_GRP_RET) ||
           (is_in(CS_GRP_BRANCH_RELATIVE) && !is_in(CS_GRP_CALL));
  }

  std::optional<uint32_t> target() const {
    if (!is_in(CS_GRP_JUMP) && !is_in(CS_GRP_CALL) && !is_in(CS_GRP_BRANCH_RELATIVE)) return {};
    const int count = cs_op_count(handle_, instruction_, CS_OP_IMM);
    if (count <= 0) return {};
    const int last = cs_op_index(handle_, instruction_, CS_OP_IMM, count);
    const cs_detail& detail = *instruction_->detail;
    const uint64_t offset =
        (is_x86() ? detail.x86.operands[last].imm : detail.arm64.operands[last].imm) - address_;
    return offset < bytes_.size() ? std::optional<uint32_t>(offset) : std::nullopt;
  }

  Architecture architecture_;
  std::string_view bytes_;
  uint64_t address_;
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;  ///< null for an architecture that we don't know
};

class Lister {
 public:
  Lister(Architecture architecture, std::string_view bytes, uint64_t address,
         std::span<const ProbeExtent> probes)
      : decoder_(architecture, bytes, address),
        bytes_(bytes),
        probes_(probes),
        has_fixed_size_(architecture == Architecture::aarch64) {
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
      const uint32_t limit = probe == probe_at_.end() ? bytes_.size() : probe->first;
      if (limit == at) {
        lines_.push_back({LineKind::probe, at, probes_[probe->second].size, "", probe->second});
      } else if (std::optional<Decoded> decoded = decoder_.decode(at, limit)) {
        if (decoded->line.target) targets_.insert(*decoded->line.target);
        if (decoded->ends_block) after_branches_.insert(at + decoded->line.size);
        lines_.push_back(std::move(decoded->line));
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

  Decoder decoder_;
  std::string_view bytes_;
  std::span<const ProbeExtent> probes_;
  bool has_fixed_size_;
  std::map<uint32_t, uint32_t> probe_at_;
  std::set<uint32_t> targets_;
  std::set<uint32_t> after_branches_;
  std::vector<ListingLine> lines_;
};

}  // namespace

std::vector<ListingLine> list_code(Architecture architecture, std::string_view bytes,
                                   uint64_t address, std::span<const ProbeExtent> probes) {
  return Lister(architecture, bytes, address, probes).list();
}

}  // namespace jitprobe
