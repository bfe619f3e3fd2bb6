#include "recorder/samples/sample_namer.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <ranges>

#include "recorder/symbols/code_file.h"

namespace jitprobe::sampling {
namespace {

constexpr uint64_t kLargestStackCopy = 16 << 10;
/// A buffer holds so long, so that a recorder that is kept from a CPU loses nothing.
constexpr uint64_t kBufferedNs = 100'000'000;

}  // namespace

SampleNamer::SampleNamer(uint64_t period_ns, uint64_t ring_bytes)
    : sample_{.period_ns = period_ns}, most_code_(ring_bytes != 0 ? ring_bytes / 8 : UINT64_MAX) {
  std::ifstream("/proc/sys/kernel/perf_event_max_stack") >> longest_chain_;
  longest_chain_ = std::min(longest_chain_, blocks::kMaxFrames / 2);
}

perf_event_attr SampleNamer::attributes(size_t buffer_size) const {
  perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.sample_period = sample_.period_ns;
  attributes.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = kRegisterMask;
  attributes.sample_max_stack = static_cast<uint16_t>(longest_chain_);
  attributes.exclude_callchain_kernel = attributes.mmap = attributes.mmap2 = 1;
  if (kUsesStackCopy) {
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = static_cast<uint32_t>(
        std::min(std::bit_floor(buffer_size * sample_.period_ns / kBufferedNs), kLargestStackCopy));
  }
  return attributes;
}

ThreadState SampleNamer::state_of(perf::Fields fields, uint64_t& pc) {
  chain_.clear();
  for (auto count = fields.take<uint64_t>(); count > 0; --count) {
    if (const auto address = fields.take<uint64_t>(); address < PERF_CONTEXT_MAX) {
      chain_.push_back(address);
    }
  }
  pc = chain_.empty() ? 0 : chain_[0];
  const auto abi = fields.take<uint64_t>();
  sample_.registers.resize(abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : std::popcount(kRegisterMask));
  for (uint64_t& value : sample_.registers) value = fields.take<uint64_t>();
  if (abi != PERF_SAMPLE_REGS_ABI_64) sample_.registers.clear();
  const auto room = fields.bytes(fields.take<uint64_t>());
  return {sample_.registers, perf::Fields(room).bytes(fields.take<uint64_t>()),
          std::span(chain_).subspan(chain_.empty() ? 0 : 1), chain_.size() >= longest_chain_};
}

void SampleNamer::add(const perf::Record& sample, const format::TaskName& thread_name,
                      symbols::AddressSpace& space) {
  uint64_t pc = 0;
  const ThreadState state = state_of(perf::Fields(sample.body), pc);
  stack_.frames.assign(1, space.running_at(pc));
  stack_.is_cut = false;
  unwind(state, space, stack_);

  sample_.stack.clear();
  for (const symbols::Place& place : std::views::reverse(stack_.frames)) {
    sample_.stack.push_back({id_of(*place.routine), place.offset});
  }
  if (!state.registers.empty()) copy_code(*stack_.frames[0].routine, space);
  sample_.monotonic_ns = std::max(sample_.monotonic_ns, sample.id.monotonic_ns);
  sample_.pid = sample.id.pid;
  sample_.tid = sample.id.tid;
  sample_.cpu = sample.id.cpu;
  sample_.name = thread_name;
  sample_.is_cut = stack_.is_cut;
  encoder_.add(sample_);
}

void SampleNamer::start_afresh() {
  ++round_;
  code_in_round_ = 0;
  encoder_.start_afresh();
}

uint32_t SampleNamer::id_of(symbols::Routine& routine) {
  if (routine.symbol.id == 0) routine.symbol.id = ++symbols_;
  if (std::exchange(routine.named_in, round_) != round_) encoder_.add(routine.symbol);
  return routine.symbol.id;
}

void SampleNamer::copy_code(symbols::Routine& routine, const symbols::AddressSpace& space) {
  if (std::exchange(routine.copied_in, round_) == round_) return;
  if (routine.size > most_code_ - code_in_round_) return;
  const std::string bytes = space.bytes_of(routine, blocks::kMaxCopiedCode);
  std::vector<SourceLine> lines;
  if (routine.elf != nullptr) lines = routine.elf->lines_of(routine);
  if (routine.dump) lines = routine.dump->lines_of(routine);
  std::erase_if(lines, [&](const SourceLine& line) { return line.offset >= bytes.size(); });
  uint64_t size = bytes.size();
  for (const SourceLine& line : lines) size += line.file.size();
  if (size > most_code_ - code_in_round_) lines.clear();
  code_in_round_ += lines.empty() ? bytes.size() : size;
  encoder_.add_code(routine.symbol.id, bytes, lines);
}

}  // namespace jitprobe::sampling
