// What `atrace -z` writes: perhaps a banner, the line "TRACE:", and a zlib stream.
#include <string>

#include "trace/import/systrace/parser.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::trace::systrace {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// Where the stream starts, if it does.
size_t stream_start(std::string_view text) {
  constexpr size_t kMaxBannerSize = 1024;
  size_t first = kNone;
  for (const std::string_view sign : {"TRACE:\nx", "TRACE:\r\nx"}) {
    const size_t at = text.substr(0, kMaxBannerSize).find(sign);
    if (at == kNone) continue;
    const size_t start = at + sign.size() - 1;
    if (start < first && is_zlib(text.substr(start))) first = start;
  }
  return first;
}

class CompressedParser : public Importer {
 public:
  CompressedParser(Sink& sink, const Origin& origin)
      : stream_(make_importer(sink, {.wrappers = origin.wrappers, .unpacking = origin.unpacking})) {
  }

  void parse(std::span<const std::byte> bytes) override {
    pending_ += as_text(bytes);
    if (!in_stream_) {
      const size_t start = stream_start(pending_);
      if (start == kNone) return;
      in_stream_ = true;
      went_through_terminal_ = pending_[start - 2] == '\r';
      pending_.erase(0, start);
    }
    std::string stream;
    for (const char c : pending_) {
      // An old `adb shell` puts a CR before each LF, in binary data too.
      if (holds_return_ && c != '\n') stream += '\r';
      holds_return_ = went_through_terminal_ && c == '\r';
      if (!holds_return_) stream += c;
    }
    pending_.clear();
    stream_->parse(std::as_bytes(std::span(stream)));
  }

  Health finish() override {
    if (holds_return_) stream_->parse(std::as_bytes(std::span("\r", 1)));
    return stream_->finish();
  }

 private:
  std::unique_ptr<Importer> stream_;
  std::string pending_;
  bool in_stream_ = false;
  bool went_through_terminal_ = false;
  bool holds_return_ = false;
};

}  // namespace

bool recognizes_compressed(std::string_view start) { return stream_start(start) != kNone; }

std::unique_ptr<Importer> make_compressed_parser(Sink& sink, const Origin& origin) {
  return std::make_unique<CompressedParser>(sink, origin);
}

}  // namespace jitprobe::trace::systrace
