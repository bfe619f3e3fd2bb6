#include "trace/import/wrappers/inflater.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

namespace jitprobe::trace {
namespace {

constexpr uint32_t kMaxWrappers = 4;
constexpr uint64_t kFreeMebibytes = 128;
constexpr uint64_t kMaxGrowth = 200;
constexpr size_t kPieceSize = size_t{64} << 10;
constexpr int kDetectHeader = 32;

}  // namespace

Origin inside(const Origin& origin) {
  if (origin.wrappers >= kMaxWrappers) {
    throw Refusal(fmt::format("it is packed more than {} times; unpack it first", kMaxWrappers));
  }
  return {.wrappers = origin.wrappers + 1,
          .unpacking = origin.unpacking ? origin.unpacking : std::make_shared<Unpacking>()};
}

void count_unpacking(const Origin& content, uint64_t read, uint64_t written) {
  Unpacking& total = *content.unpacking;
  if (content.wrappers == 1) total.read += read;
  total.written += written;
  if (total.written > (kFreeMebibytes << 20) + (kMaxGrowth * total.read)) {
    throw Refusal(fmt::format(
        "it unpacks to more than {} MiB plus {} times its size; if it is a trace, unpack it first",
        kFreeMebibytes, kMaxGrowth));
  }
}

Inflater::Inflater(Framing framing, Origin content)
    : stream_(std::make_unique<z_stream>()), content_(std::move(content)), buffer_(kPieceSize) {
  const int window = framing == Framing::none ? -MAX_WBITS : MAX_WBITS + kDetectHeader;
  if (inflateInit2(stream_.get(), window) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

void Inflater::reset() {
  inflateReset(stream_.get());
  has_ended_ = false;
}

std::string_view Inflater::inflate(std::string_view bytes, const Write& write) {
  for (bool is_full = false; !has_ended_ && (is_full || !bytes.empty());) {
    const size_t offered = std::min(bytes.size(), kPieceSize);
    stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_->avail_in = static_cast<uInt>(offered);
    stream_->next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_->avail_out = kPieceSize;
    const int status = ::inflate(stream_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw Refusal(fmt::format("its compressed data is damaged ({}); copy the file again",
                                stream_->msg != nullptr ? stream_->msg : zError(status)));
    }
    const size_t read = offered - stream_->avail_in;
    const size_t written = kPieceSize - stream_->avail_out;
    count_unpacking(content_, read, written);
    bytes.remove_prefix(read);
    has_ended_ = status == Z_STREAM_END;
    is_full = written == kPieceSize;
    write({buffer_.data(), written});
  }
  return bytes;
}

}  // namespace jitprobe::trace
