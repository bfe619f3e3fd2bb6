#include "trace/import/wrappers/inflater.h"

#include <fmt/core.h>

#include <new>
#include <span>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

namespace jitprobe::trace {
namespace {

constexpr uint32_t kMaxWrappers = 4;
constexpr uint64_t kFreeMebibytes = 128;
/// Its window is large, so a call stack on each event packs to nothing.
constexpr uint64_t kMaxZstdGrowth = 2000;
constexpr size_t kPieceSize = size_t{64} << 10;

struct Progress {
  size_t read;
  size_t written;
  bool has_ended;
};

[[noreturn]] void refuse_damage(const char* cause) {
  throw Refusal(fmt::format("its compressed data is damaged ({}); copy the file again", cause));
}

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
  if (total.written > (kFreeMebibytes << 20) + (total.max_growth * total.read)) {
    throw Refusal(fmt::format(
        "it unpacks to more than {} MiB plus {} times its size; if it is a trace, unpack it first",
        kFreeMebibytes, total.max_growth));
  }
}

void count_kept(const Origin& origin, uint64_t events, uint64_t arguments) {
  constexpr uint64_t kEventBytes = 64, kArgumentBytes = 16, kFreeBytes = 64 << 20, kMaxGrowth = 200;
  if (!origin.unpacking) return;
  Unpacking& total = *origin.unpacking;
  total.kept += (events * kEventBytes) + (arguments * kArgumentBytes);
  if (total.kept > kFreeBytes + (kMaxGrowth * total.read)) {
    throw Refusal(fmt::format(
        "its events would take more memory than {} MiB plus {} times its size; if it is a trace, "
        "unpack it first",
        kFreeBytes >> 20, kMaxGrowth));
  }
}

class Inflater::Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  virtual Progress step(std::string_view from, std::span<char> to) = 0;
  virtual void reset() = 0;
};

class Inflater::Zlib : public Codec {
 public:
  explicit Zlib(bool has_header) {
    constexpr int kDetectHeader = 32;
    const int window = has_header ? MAX_WBITS + kDetectHeader : -MAX_WBITS;
    if (inflateInit2(&stream_, window) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override { inflateEnd(&stream_); }

  Progress step(std::string_view from, std::span<char> to) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(from.data());
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = reinterpret_cast<Bytef*>(to.data());
    stream_.avail_out = static_cast<uInt>(to.size());
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      refuse_damage(stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    return {from.size() - stream_.avail_in, to.size() - stream_.avail_out, status == Z_STREAM_END};
  }
  void reset() override { inflateReset(&stream_); }

 private:
  z_stream stream_{};
};

class Inflater::Zstd : public Codec {
 public:
  Zstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDCtx(stream_); }

  Progress step(std::string_view from, std::span<char> to) override {
    ZSTD_inBuffer in = {from.data(), from.size(), 0};
    ZSTD_outBuffer out = {to.data(), to.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Refusal("its zstd window is over 128 MiB; unpack it first, with `zstd -d --long=31`");
    }
    if (ZSTD_isError(status) != 0) refuse_damage(ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }
  void reset() override { ZSTD_DCtx_reset(stream_, ZSTD_reset_session_only); }

 private:
  ZSTD_DCtx* stream_ = ZSTD_createDCtx();
};

Inflater::Inflater(Framing framing, Origin content)
    : content_(std::move(content)), buffer_(kPieceSize) {
  if (framing == Framing::zstd) {
    codec_ = std::make_unique<Zstd>();
    content_.unpacking->max_growth = kMaxZstdGrowth;
  } else {
    codec_ = std::make_unique<Zlib>(framing == Framing::gzip_or_zlib);
  }
}

Inflater::~Inflater() = default;

void Inflater::reset() {
  codec_->reset();
  has_ended_ = false;
}

std::string_view Inflater::inflate(std::string_view bytes, const Write& write) {
  for (bool is_full = false; !has_ended_ && (is_full || !bytes.empty());) {
    const auto [read, written, has_ended] = codec_->step(bytes.substr(0, kPieceSize), buffer_);
    count_unpacking(content_, read, written);
    bytes.remove_prefix(read);
    has_ended_ = has_ended;
    is_full = written == kPieceSize;
    write({buffer_.data(), written});
  }
  return bytes;
}

}  // namespace jitprobe::trace
