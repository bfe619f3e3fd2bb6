// gzip and zlib: one stream, or several in a row whose contents are joined.
#include <optional>

#include "trace/import/wrappers/content.h"
#include "trace/import/wrappers/inflater.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kPadding("\0\r\n", 3);

class Streams : public Importer {
 public:
  Streams(Sink& sink, const Origin& content)
      : inflater_(Inflater::Framing::gzip_or_zlib, content), content_(sink, content) {}

  void parse(std::span<const std::byte> bytes) override {
    std::string_view rest = as_text(bytes);
    while (!rest.empty() && !has_foreign_end_) {
      if (!first_byte_) first_byte_ = rest.front();
      if (!inflater_.has_ended()) {
        rest = inflater_.inflate(rest, [&](std::string_view text) { content_.write(text); });
      } else if (rest.front() == first_byte_) {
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
  return std::make_unique<Streams>(sink, inside(origin));
}

}  // namespace jitprobe::trace
