// gzip, zlib and zstd: one stream, or several in a row whose contents are joined.
#include <optional>

#include "trace/import/wrappers/content.h"
#include "trace/import/wrappers/inflater.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kPadding("\0\r\n", 3);

constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";

/// pzstd writes one before each frame.
bool begins_skippable_frame(char byte) { return (byte & 0xf0) == 0x50; }

class Streams : public Importer {
 public:
  Streams(Sink& sink, Inflater::Framing framing, const Origin& content)
      : framing_(framing), inflater_(framing, content), content_(sink, content) {}

  void parse(std::span<const std::byte> bytes) override {
    std::string_view rest = as_text(bytes);
    while (!rest.empty() && !has_foreign_end_) {
      if (!first_byte_) first_byte_ = rest.front();
      if (!inflater_.has_ended()) {
        rest = inflater_.inflate(rest, [&](std::string_view text) { content_.write(text); });
      } else if (begins_stream(rest.front())) {
        inflater_.reset();
      } else {
        has_foreign_end_ = kPadding.find(rest.front()) == std::string_view::npos;
        rest.remove_prefix(1);
      }
    }
  }

  Health finish() override {
    if (has_foreign_end_) content_.report_loss("what follows the compressed data was not read");
    return content_.finish(!inflater_.has_ended());
  }

 private:
  bool begins_stream(char byte) const {
    if (framing_ != Inflater::Framing::zstd) return byte == first_byte_;
    return byte == kZstdMagic[0] || begins_skippable_frame(byte);
  }

  Inflater::Framing framing_;
  Inflater inflater_;
  Content content_;
  std::optional<char> first_byte_;
  bool has_foreign_end_ = false;
};

}  // namespace

bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

bool is_zlib(std::string_view start) {
  // Deflate with a window of 32 KiB, at each of the four levels. Smaller windows look like text.
  return start.size() >= 2 && start[0] == '\x78' &&
         std::string_view("\x01\x5e\x9c\xda").find(start[1]) != std::string_view::npos;
}

std::unique_ptr<Importer> make_gzip_or_zlib_importer(Sink& sink, const Origin& origin) {
  return std::make_unique<Streams>(sink, Inflater::Framing::gzip_or_zlib, inside(origin));
}

bool is_zstd(std::string_view start) {
  return start.starts_with(kZstdMagic) ||
         (begins_skippable_frame(start[0]) && start.substr(1).starts_with("\x2a\x4d\x18"));
}

std::unique_ptr<Importer> make_zstd_importer(Sink& sink, const Origin& origin) {
  return std::make_unique<Streams>(sink, Inflater::Framing::zstd, inside(origin));
}

}  // namespace jitprobe::trace
