#include <capstone/capstone.h>
#include <fmt/format.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <map>

#include "printer/listing.h"
#include "printer/registers.h"

namespace jitprobe {
namespace {

using format::Architecture;
using Parts = std::map<std::string, RegisterPart, std::less<>>;

/// By the names that Capstone gives them.
Parts parts_of_registers(Architecture architecture) {
  Parts parts;
  for (uint8_t index = 0; const std::string_view name : general_registers(architecture)) {
    const auto add = [&](const std::string& part, uint8_t size, uint8_t offset = 0) {
      if (!name.ends_with("sp")) parts[part] = {part, index, offset, size};
    };
    const std::string whole(name);
    const std::string rest = whole.substr(1);
    add(whole, 8);
    if (architecture == Architecture::aarch64) {
      add("w" + rest, 4);
      if (name == "x29" || name == "x30") add(name == "x29" ? "fp" : "lr", 8);
    } else if (rest[0] <= '9') {
      add(whole + "d", 4);
      add(whole + "w", 2);
      add(whole + "b", 1);
    } else {
      add("e" + rest, 4);
      add(rest, 2);
      add(rest.substr(0, rest.find('x')) + "l", 1);
      if (rest.ends_with('x')) add(rest.substr(0, 1) + "h", 1, 1);
    }
    ++index;
  }
  return parts;
}

}  // namespace

struct Disassembler::Capstone {
  explicit Capstone(Architecture architecture)
      : is_x86(architecture == Architecture::x86_64), parts(parts_of_registers(architecture)) {
    const cs_err error = is_x86 ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle)
                                : cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle);
    if (error != CS_ERR_OK) {
      throw Exception(fmt::format("can't start Capstone: {}", cs_strerror(error)));
    }
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    instruction = cs_malloc(handle);
  }
  ~Capstone() {
    cs_free(instruction, 1);
    cs_close(&handle);
  }
  Capstone(const Capstone&) = delete;
  Capstone& operator=(const Capstone&) = delete;

  bool is_in(unsigned group) const { return cs_insn_group(handle, instruction, group); }

  /// Capstone 4 takes rdpid for rdseed.
  bool is_misread() const {
    return is_x86 && instruction->id == X86_INS_RDSEED && instruction->bytes[0] == 0xf3;
  }

  bool stops() const {
    const unsigned id = instruction->id;
    if (is_x86) {
      return id == X86_INS_UD2 || id == X86_INS_INT3 || id == X86_INS_JMP || is_in(CS_GRP_RET);
    }
    return id == ARM64_INS_RET || id == ARM64_INS_BRK || id == ARM64_INS_BR ||
           std::string_view(instruction->mnemonic) == "b";
  }

  bool leaves() const {
    // Capstone 4 has these calls among the jumps.
    if (!is_x86 && (instruction->id == ARM64_INS_BL || instruction->id == ARM64_INS_BLR)) {
      return false;
    }
    return stops() || is_in(CS_GRP_JUMP) || is_in(CS_GRP_RET) ||
           (is_in(CS_GRP_BRANCH_RELATIVE) && !is_in(CS_GRP_CALL));
  }

  std::optional<uint64_t> target() const {
    if (!is_in(CS_GRP_JUMP) && !is_in(CS_GRP_CALL) && !is_in(CS_GRP_BRANCH_RELATIVE)) return {};
    const int count = cs_op_count(handle, instruction, CS_OP_IMM);
    if (count <= 0) return {};
    const int last = cs_op_index(handle, instruction, CS_OP_IMM, count);
    const cs_detail& detail = *instruction->detail;
    return is_x86 ? detail.x86.operands[last].imm : detail.arm64.operands[last].imm;
  }

  bool is_indirect_jump() const {
    return is_x86 ? instruction->id == X86_INS_JMP && !target() : instruction->id == ARM64_INS_BR;
  }

  std::vector<RegisterPart> reads() const {
    std::array<uint16_t, sizeof(cs_regs) / sizeof(uint16_t)> read{};
    auto written = read;
    uint8_t read_count = 0;
    uint8_t written_count = 0;
    if (is_x86 && instruction->id == X86_INS_NOP) return {};
    cs_regs_access(handle, instruction, read.data(), &read_count, written.data(), &written_count);
    std::vector<RegisterPart> found;
    for (const uint16_t id : std::span(read).first(read_count)) {
      const char* name = cs_reg_name(handle, id);
      const auto part = parts.find(name != nullptr ? name : "");
      if (part != parts.end() && std::ranges::count(found, part->first, &RegisterPart::name) == 0) {
        found.push_back(part->second);
      }
    }
    return found;
  }

  bool is_x86;
  Parts parts;
  csh handle = 0;
  cs_insn* instruction = nullptr;
};

Disassembler::Disassembler(Architecture architecture) {
  if (!general_registers(architecture).empty())
    capstone_ = std::make_unique<Capstone>(architecture);
}

Disassembler::~Disassembler() = default;

std::optional<ListingLine> Disassembler::decode(std::string_view code, uint64_t address,
                                                uint32_t offset, uint32_t limit) {
  if (!capstone_ || offset >= limit) return std::nullopt;
  const auto* bytes = reinterpret_cast<const uint8_t*>(code.data()) + offset;
  size_t size = limit - offset;
  uint64_t next = address + offset;
  cs_insn* const instruction = capstone_->instruction;
  if (!cs_disasm_iter(capstone_->handle, &bytes, &size, &next, instruction) ||
      capstone_->is_misread()) {
    return std::nullopt;
  }
  ListingLine line = {.offset = offset,
                      .size = instruction->size,
                      .ends_block = capstone_->leaves(),
                      .goes_on = !capstone_->stops(),
                      .is_indirect_jump = capstone_->is_indirect_jump(),
                      .reads = capstone_->reads()};
  std::string operands = instruction->op_str;
  const std::optional<uint64_t> target = capstone_->target();
  line.jumps_to_entry = line.ends_block && target && address - *target - 1 < 8;
  if (target && *target - address < code.size()) {
    line.target = static_cast<uint32_t>(*target - address);
    operands = fmt::format("{}+0x{:x}", operands.substr(0, operands.rfind(' ') + 1), *line.target);
  }
  line.text = instruction->mnemonic + (operands.empty() ? "" : " " + operands);
  return line;
}

}  // namespace jitprobe
