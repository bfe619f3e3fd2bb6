#include "trace/import/jpt/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "probes/stored_values.h"

namespace jitprobe::trace::jpt {
namespace {

constexpr size_t kUpToVersion = offsetof(format::FileHeader, architecture);

}  // namespace

bool recognizes(std::string_view start) {
  const std::string_view magic(format::kMagic.data(), format::kMagic.size());
  return magic.starts_with(start.substr(0, magic.size()));
}

Parser::Parser(Sink& sink, Origin origin, Hits hits)
    : origin_(std::move(origin)), destination_{sink, origin_.file, hits} {}

void Parser::choose_scanner() {
  const auto version =
      load<uint32_t>(std::span(gathered_).subspan(offsetof(format::FileHeader, version)));
  switch (version) {
    case 0: refuse_damaged_header();
    case 1: scanner_ = scan_version_1(destination_); break;
    case 2: scanner_ = scan_version_2(destination_); break;
    default:
      throw Refusal(fmt::format(
          "the trace has format version {}, and this jitprobe reads up to {}; use a newer jitprobe",
          version, format::kVersion));
  }
}

// A sound trace can be nearly all padding. That takes no memory, and one wrapper bounds its time.
void Parser::excuse_from_bomb_check(uint64_t bytes) const {
  if (origin_.wrappers == 1)
    origin_.unpacking->written -= std::min(origin_.unpacking->written, bytes);
}

void Parser::parse(std::span<const std::byte> bytes) {
  const auto advance = [&](uint64_t wanted) {
    const auto part = bytes.first(std::min<uint64_t>(wanted, bytes.size()));
    bytes = bytes.subspan(part.size());
    position_ += part.size();
    return part;
  };
  while (!bytes.empty()) {
    const Scanner::Step step = scanner_ ? scanner_->step() : Scanner::Step{0, kUpToVersion};
    if (position_ < step.offset) {
      excuse_from_bomb_check(advance(step.offset - position_).size());
      continue;
    }
    std::span<const std::byte> part = advance(step.size - gathered_.size());
    if (step.is_mostly_zeros) excuse_from_bomb_check(part.size());
    if (part.size() < step.size || !scanner_) {
      gathered_.insert(gathered_.end(), part.begin(), part.end());
      part = gathered_;
    }
    if (part.size() < step.size) return;
    if (!scanner_) {
      choose_scanner();
      continue;
    }
    scanner_->take(part);
    gathered_.clear();
  }
}

Health Parser::finish() {
  if (!scanner_) refuse_short_header();
  if (!gathered_.empty()) scanner_->take(gathered_);
  return scanner_->finish(position_);
}

Health Parser::read_file() {
  constexpr size_t kPage = 4096;
  std::vector<std::byte> buffer(format::kMaxBlockContent);
  // A file that is being recorded grows. What its pool held when we passed it follows on from the
  // end that it has after that.
  for (int round = 0; round < 2; ++round) {
    for (const uint64_t end = origin_.file->size(); position_ < end;) {
      if (scanner_) position_ = std::clamp(scanner_->step().offset, position_, end);
      size_t size = std::min<uint64_t>(buffer.size(), end - position_);
      if (scanner_ && destination_.hits == Hits::unwanted) {
        size = std::min(size, std::max(scanner_->step().size, kPage));
      }
      size = origin_.file->read_at(position_, std::span(buffer).first(size));
      if (size == 0) break;
      parse(std::span(buffer).first(size));
    }
  }
  return finish();
}

}  // namespace jitprobe::trace::jpt
