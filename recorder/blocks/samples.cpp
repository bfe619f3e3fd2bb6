#include "recorder/blocks/samples.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include <algorithm>
#include <utility>

namespace jitprobe::blocks {
namespace {

constexpr uint64_t kIsCut = 1;
constexpr uint64_t kHasIdentity = 2;
constexpr size_t kMaxRegisters = 64;

void require(bool condition) {
  if (!condition) throw protozero::invalid_length_exception();
}

}  // namespace

void SampleEncoder::put(uint64_t number) {
  protozero::add_varint_to_buffer(&open_.content, number);
}

void SampleEncoder::put(std::string_view text) {
  put(text.size());
  open_.content += text;
}

void SampleEncoder::begin(SampleEntry entry) {
  if (open_.content.size() >= kFullSize) close_block();
  put(static_cast<uint64_t>(entry));
}

void SampleEncoder::close_block() {
  if (open_.content.empty()) return;
  blocks_.push_back(std::exchange(open_, {.continues = true}));
  latest_.clear();
  time_ = 0;
  file_.clear();
}

void SampleEncoder::start_afresh() {
  close_block();
  open_.continues = false;
}

std::vector<SampleBlock> SampleEncoder::take_blocks() {
  close_block();
  return std::exchange(blocks_, {});
}

void SampleEncoder::add(const StoredSymbol& symbol) {
  begin(SampleEntry::symbol);
  put(symbol.id);
  put(static_cast<uint64_t>(symbol.kind));
  put(symbol.address);
  put(std::string_view(symbol.name).substr(0, kMaxSymbolText));
  put(std::string_view(symbol.module).substr(0, kMaxSymbolText));
}

void SampleEncoder::add_code(uint32_t symbol, std::string_view bytes,
                             std::span<const SourceLine> lines) {
  for (size_t offset = 0; offset < bytes.size(); offset += kFullSize) {
    begin(SampleEntry::bytes);
    put(symbol);
    put(offset);
    put(bytes.substr(offset, kFullSize));
  }
  for (const SourceLine& line : lines) {
    begin(SampleEntry::line);
    put(symbol);
    put(line.offset);
    put(line.line);
    put(std::string_view(line.file).substr(0, line.file == file_ ? 0 : kMaxSymbolText));
    file_ = line.file;
  }
}

void SampleEncoder::add(const StoredSample& sample) {
  begin(SampleEntry::sample);
  ++open_.count;
  StoredSample& last = latest_[sample.tid];
  const bool has_identity =
      last.pid != sample.pid || last.period_ns != sample.period_ns || last.name != sample.name;
  put(sample.tid);
  put((sample.is_cut ? kIsCut : 0) | (has_identity ? kHasIdentity : 0));
  if (has_identity) {
    put(sample.pid);
    put(sample.period_ns);
    put(format::text_of(sample.name));
  }
  put(sample.monotonic_ns - std::exchange(time_, sample.monotonic_ns));
  put(sample.cpu);
  put(sample.registers.size());
  last.registers.resize(sample.registers.size());
  for (size_t i = 0; i < sample.registers.size(); ++i) {
    put(protozero::encode_zigzag64(static_cast<int64_t>(sample.registers[i] - last.registers[i])));
  }
  const size_t kept = std::ranges::mismatch(sample.stack, last.stack).in1 - sample.stack.begin();
  put(kept);
  put(sample.stack.size() - kept);
  for (const StoredFrame frame : std::span(sample.stack).subspan(kept)) {
    put(frame.symbol);
    put(frame.offset);
  }
  last = sample;
}

uint64_t SampleDecoder::number(uint64_t most) {
  const char* next = rest_.data();
  const uint64_t value = protozero::decode_varint(&next, next + rest_.size());
  rest_.remove_prefix(next - rest_.data());
  require(value <= most);
  return value;
}

std::string_view SampleDecoder::text(size_t longest) {
  const auto size = static_cast<size_t>(number(longest));
  require(size <= rest_.size());
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

SampleEntry SampleDecoder::next() try {
  return rest_.empty() ? SampleEntry::end : read_entry();
} catch (const protozero::exception&) {
  rest_ = {};
  return SampleEntry::damaged;
}

SampleEntry SampleDecoder::read_entry() {
  const auto entry = static_cast<SampleEntry>(number(static_cast<uint64_t>(SampleEntry::sample)));
  require(entry != SampleEntry::end);
  if (entry == SampleEntry::sample) {
    read_sample();
    return entry;
  }
  symbol.id = small_number();
  if (entry == SampleEntry::symbol) {
    symbol.kind =
        static_cast<format::CodeKind>(number(static_cast<uint64_t>(format::CodeKind::unknown)));
    symbol.address = number();
    symbol.name = text();
    symbol.module = text();
    return entry;
  }
  line.offset = static_cast<uint32_t>(number(kMaxCopiedCode));
  if (entry == SampleEntry::bytes) {
    bytes = text(kMaxCopiedCode - line.offset);
  } else {
    line.line = small_number();
    if (const std::string_view file = text(); !file.empty()) line.file = file;
  }
  return entry;
}

void SampleDecoder::read_sample() {
  const uint32_t tid = small_number();
  StoredSample& own = latest_[tid];
  own.tid = tid;
  const uint64_t flags = number();
  own.is_cut = (flags & kIsCut) != 0;
  if ((flags & kHasIdentity) != 0) {
    own.pid = small_number();
    own.period_ns = number();
    own.name = format::task_name(text());
  }
  own.monotonic_ns = time_ += number();
  own.cpu = small_number();
  own.registers.resize(number(kMaxRegisters));
  for (uint64_t& value : own.registers) value += protozero::decode_zigzag64(number());
  own.stack.resize(number(own.stack.size()));
  for (uint64_t more = number(kMaxFrames - own.stack.size()); more > 0; --more) {
    const uint32_t id = small_number();
    own.stack.push_back({id, small_number()});
  }
  require(!own.stack.empty());
  sample = &own;
}

}  // namespace jitprobe::blocks
