#include "trace/import/jpt/samples.h"

#include <algorithm>
#include <ranges>

namespace jitprobe::trace::jpt {
namespace {

using blocks::SampleEntry;

bool is_in_site(const Frame& frame) {
  if (frame.symbol->code == nullptr) return false;
  const std::vector<PlacedSite>& sites = frame.symbol->code->sites;
  const auto next = std::ranges::upper_bound(sites, frame.offset, {}, &PlacedSite::offset);
  return next != sites.begin() && frame.offset - next[-1].offset < next[-1].size;
}

}  // namespace

const blocks::StoredSample* SampleQueue::next() {
  while (next_ == nullptr && !blocks_.empty()) {
    Block& block = blocks_.front();
    if (!std::exchange(is_open_, true)) {
      content_ = shelf_.take(block.piece);
      decoder_ = blocks::SampleDecoder(content_.view);
    }
    const SampleEntry entry = decoder_.next();
    if (entry == SampleEntry::sample) {
      next_ = decoder_.sample;
      block.samples -= std::min(block.samples, 1U);
    } else if (entry != SampleEntry::end && entry != SampleEntry::damaged) {
      take(entry);
    } else {
      if (!block.piece.is_cut) {  // That is counted in bytes.
        health_[Stat::damaged_events] += block.samples;
        health_[Stat::damaged_chunks] += entry == SampleEntry::damaged ? 1 : 0;
      }
      blocks_.pop_front();
      is_open_ = false;
    }
  }
  return next_;
}

// A ring has a symbol and its code several times.
void SampleQueue::take(SampleEntry entry) {
  if (entry == SampleEntry::symbol) {
    known_.try_emplace(decoder_.symbol.id, Known{decoder_.symbol});
    return;
  }
  const auto found = known_.find(decoder_.symbol.id);
  if (found == known_.end()) return;
  Known& known = found->second;
  if (known.symbol != nullptr && known.symbol->code != nullptr) return;
  if (entry == SampleEntry::line) return known.lines.push_back(decoder_.line);
  if (decoder_.line.offset == 0) {
    known.bytes.clear();
    known.lines.clear();
  }
  if (decoder_.line.offset == known.bytes.size()) known.bytes += decoder_.bytes;
}

Symbol& SampleQueue::announce(Symbol symbol) {
  symbol.index = static_cast<uint32_t>(symbols_.size());
  sink_.on_symbol(symbols_.emplace_back(std::move(symbol)));
  return symbols_.back();
}

/// `running_in` is null for a caller.
Frame SampleQueue::frame_of(blocks::StoredFrame stored, int64_t time, const Process* running_in) {
  const auto [entry, is_lost] = known_.try_emplace(stored.symbol);
  Known& known = entry->second;
  if (is_lost) {
    known.stored.name = "(unknown)";
    ++health_[Stat::damaged_definitions];
  }
  // Only the process's own word on its code tells of the probes in it.
  const uint64_t address = known.stored.address + stored.offset;
  if (const Code* code = known.stored.kind == CodeKind::generated
                             ? catalog_.registered_code().find(next_->pid, address, time)
                             : nullptr) {
    Symbol*& symbol = registered_[code];
    if (symbol == nullptr) {
      symbol = &announce({.kind = CodeKind::generated,
                          .function = code->name,
                          .address = code->address,
                          .code = code});
    }
    return {symbol, static_cast<uint32_t>(address - code->address)};
  }
  if (known.symbol == nullptr) {
    Symbol symbol = symbol_named(std::exchange(known.stored.name, {}), known.stored.kind);
    symbol.module = std::move(known.stored.module);
    symbol.address = known.stored.address;
    known.symbol = &announce(std::move(symbol));
  }
  if (running_in != nullptr && !known.bytes.empty()) {
    std::ranges::stable_sort(known.lines, {}, &SourceLine::offset);
    known.symbol->code = &catalog_.add_sampled_code({.process = running_in,
                                                     .name = name_with_tier(*known.symbol),
                                                     .address = known.stored.address,
                                                     .bytes = std::exchange(known.bytes, {}),
                                                     .load_time = time,
                                                     .lines = std::move(known.lines)});
  }
  return {known.symbol, stored.offset};
}

void SampleQueue::deliver(int64_t time) {
  const Thread* thread =
      catalog_.task_of({.pid = next_->pid, .tid = next_->tid, .name = next_->name}).thread;
  stack_.clear();
  for (const blocks::StoredFrame stored : std::views::reverse(next_->stack)) {
    stack_.push_back(frame_of(stored, time, stack_.empty() ? thread->process : nullptr));
  }
  ++health_.samples;
  sink_.on_sample(
      {.time = time,
       .thread = thread,
       .cpu = next_->cpu,
       .period = static_cast<int64_t>(std::clamp<uint64_t>(next_->period_ns, 1, kMaxSamplePeriod)),
       .kind = is_in_site(stack_[0]) ? CodeKind::probe : stack_[0].symbol->kind,
       .stack = stack_,
       .is_cut = next_->is_cut,
       .registers = next_->registers});
  next_ = nullptr;
}

}  // namespace jitprobe::trace::jpt
