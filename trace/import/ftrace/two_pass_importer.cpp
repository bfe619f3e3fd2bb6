#include "trace/import/ftrace/two_pass_importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace jitprobe::trace::ftrace {
namespace {

/// In blocks, so that growing never needs twice the room.
class KeptBytes : public RandomAccess {
 public:
  void append(std::span<const std::byte> bytes) {
    size_ += bytes.size();
    if (size_ > kMaxKeptBytes) {
      throw Refusal(fmt::format(
          "it passes the limit of {} GiB for this format when piped or compressed; pass it as a "
          "plain file",
          kMaxKeptBytes >> 30));
    }
    while (!bytes.empty()) {
      if (blocks_.empty() || blocks_.back().size() == kBlockSize) {
        blocks_.emplace_back().reserve(kBlockSize);
      }
      std::vector<std::byte>& block = blocks_.back();
      const auto part = bytes.first(std::min(bytes.size(), kBlockSize - block.size()));
      block.insert(block.end(), part.begin(), part.end());
      bytes = bytes.subspan(part.size());
    }
  }

  uint64_t size() const override { return size_; }

  size_t read_at(uint64_t offset, std::span<std::byte> into) const override {
    size_t done = 0;
    while (done < into.size() && offset < size_) {
      const auto rest = std::span(blocks_[offset / kBlockSize]).subspan(offset % kBlockSize);
      const size_t count = std::min(rest.size(), into.size() - done);
      std::memcpy(&into[done], rest.data(), count);
      done += count;
      offset += count;
    }
    return done;
  }

 private:
  static constexpr size_t kBlockSize = 256 << 10;

  std::vector<std::vector<std::byte>> blocks_;
  uint64_t size_ = 0;
};

class TwoPassImporter : public Importer {
 public:
  TwoPassImporter(Sink& sink, const RandomAccess* file, ReadEvents read)
      : output_(sink), file_(file), read_(read) {}

  void parse(std::span<const std::byte> bytes) override {
    if (file_ == nullptr) kept_.append(bytes);
  }

  Health finish() override {
    const RandomAccess& bytes = file_ != nullptr ? *file_ : kept_;
    output_.budget().earn(bytes.size());
    read_(bytes, output_);
    return output_.finish();
  }

 private:
  EventOutput output_;
  const RandomAccess* file_;
  ReadEvents read_;
  KeptBytes kept_;
};

}  // namespace

EventOutput::EventOutput(Sink& sink)
    : timeline_(sink, Timeline::Order::by_time), interpreter_(timeline_) {
  info().scheduling_rules = SchedulingRules::whole_machine;
}

std::unique_ptr<Importer> make_two_pass_importer(Sink& sink, const Origin& origin,
                                                 ReadEvents read) {
  return std::make_unique<TwoPassImporter>(sink, origin.file, read);
}

void read_into(std::string& bytes, const RandomAccess& file, uint64_t offset, size_t count) {
  bytes.resize(count);
  bytes.resize(file.read_at(offset, std::as_writable_bytes(std::span(bytes))));
}

}  // namespace jitprobe::trace::ftrace
