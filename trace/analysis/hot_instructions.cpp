#include "trace/analysis/hot_instructions.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "printer/registers.h"

namespace jitprobe::trace {
namespace {

constexpr uint64_t kFewestForValues = 5;
constexpr size_t kMostLoopsTried = 1000;

size_t line_at(std::span<const ListingLine> lines, uint32_t offset) {
  return std::ranges::lower_bound(lines, offset, {}, &ListingLine::offset) - lines.begin();
}

/// Code that is out of line also jumps back, to a place from which it can't be reached again.
bool is_cycle(std::span<const ListingLine> lines, const Loop& loop) {
  // Such code may follow a call that never returns, and the padding behind that.
  const auto is_entered_from_above = [above = lines.first(loop.first)](const ListingLine& line) {
    return std::ranges::count(above, line.offset, &ListingLine::target) > 0;
  };
  lines = lines.first(loop.last + 1).subspan(loop.first);
  std::vector<bool> is_reached(lines.size() + 1);
  is_reached[0] = true;
  bool has_indirect_jump = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!is_reached[i] && !has_indirect_jump) continue;
    const ListingLine& line = lines[i];
    if (i + 1 == lines.size()) return true;
    const bool is_dead_end = i > 0 && line.text.starts_with("nop") &&
                             lines[i - 1].text.starts_with("call") &&
                             is_entered_from_above(lines[i + 1]);
    if (line.goes_on && !is_dead_end) is_reached[i + 1] = true;
    if (line.ends_block && line.target) is_reached[line_at(lines, *line.target)] = true;
    has_indirect_jump |= line.is_indirect_jump;
  }
  return false;
}

}  // namespace

std::vector<uint32_t> CodeSamples::offsets() const {
  std::vector<uint32_t> all;
  all.reserve(instructions.size());
  for (const auto& [offset, instruction] : instructions) all.push_back(offset);
  return all;
}

const Field& HotInstructions::field_for(const RegisterPart& part) {
  Field field = {.kind = FieldKind::integer,
                 .text = part.name,
                 .offset = (8U * part.index) + part.offset,
                 .size = part.size};
  return fields_.try_emplace(part.name, std::move(field)).first->second;
}

void HotInstructions::add(const Sample& sample) {
  const auto [symbol, offset] = sample.stack[0];
  const Code* code = symbol->code;
  if (code == nullptr || offset >= code->bytes.size() ||
      sample.registers.size() != general_registers(architecture_).size()) {
    return;
  }
  CodeSamples& sampled = by_code_[code->index];
  sampled.code = code;
  ++sampled.samples;
  CodeSamples::Instruction& instruction = sampled.instructions[offset];
  if (++instruction.samples > kFewestForValues) {
    return add_values(instruction.values, std::as_bytes(sample.registers));
  }

  if (!disassembler_) disassembler_.emplace(architecture_);
  const auto line = disassembler_->decode(code->bytes, code->address, offset, code->bytes.size());
  if (!line) return;
  for (const RegisterPart& part : line->reads) {
    instruction.first_values.push_back(sample.registers[part.index]);
  }
  if (instruction.samples < kFewestForValues) return;
  for (const RegisterPart& part : line->reads) instruction.values.push_back({&field_for(part)});
  std::vector<uint64_t> registers(sample.registers.size());
  for (size_t i = 0; const uint64_t value : std::exchange(instruction.first_values, {})) {
    const size_t read = i++ % line->reads.size();
    registers[line->reads[read].index] = value;
    add_values({&instruction.values[read], 1}, std::as_bytes(std::span(registers)));
  }
}

std::optional<Loop> hottest_loop(std::span<const ListingLine> lines, const CodeSamples& sampled) {
  std::vector<uint64_t> before = {0};
  std::vector<Loop> loops;
  for (size_t i = 0; i < lines.size(); ++i) {
    const ListingLine& line = lines[i];
    before.push_back(before.back() + sampled.samples_in(line));
    const uint32_t target = line.jumps_to_entry ? 0 : line.target.value_or(UINT32_MAX);
    if (!line.ends_block || target > line.offset) continue;
    const size_t first = line_at(lines, target);
    if (before.back() > before[first]) loops.push_back({first, i, before.back() - before[first]});
  }
  std::ranges::stable_sort(loops, std::greater(), &Loop::samples);
  loops.resize(std::min(loops.size(), kMostLoopsTried));
  std::optional<Loop> best;
  uint64_t least = 0;
  for (const Loop& loop : loops) {
    if (loop.samples < least) break;
    if ((best && loop.last - loop.first >= best->last - best->first) || !is_cycle(lines, loop))
      continue;
    if (!best) least = loop.samples - (loop.samples / 4);
    best = loop;
  }
  return best;
}

uint64_t CodeSamples::samples_in(const ListingLine& line) const {
  uint64_t sum = 0;
  for (auto each = instructions.lower_bound(line.offset);
       each != instructions.end() && each->first < line.offset + line.size; ++each) {
    sum += each->second.samples;
  }
  return sum;
}

}  // namespace jitprobe::trace
