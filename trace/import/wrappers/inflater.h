// Decompression, within limits that hold for all the wrappers of a trace together.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "trace/import/importer.h"

namespace jitprobe::trace {

/// Where the content of a wrapper at `origin` comes from. Refuses one that is nested too deeply.
Origin inside(const Origin& origin);

class Inflater {
 public:
  enum class Framing : uint8_t { gzip_or_zlib, none, zstd };
  using Write = std::function<void(std::string_view)>;

  /// `content` is what inside() gave.
  Inflater(Framing framing, Origin content);
  ~Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  /// Returns the bytes that follow the stream's end. Refuses damage, and growth past the limit.
  std::string_view inflate(std::string_view bytes, const Write& write);
  bool has_ended() const { return has_ended_; }
  /// Gets ready for another stream.
  void reset();

 private:
  class Codec;
  class Zlib;
  class Zstd;

  std::unique_ptr<Codec> codec_;
  Origin content_;
  std::vector<char> buffer_;
  bool has_ended_ = false;
};

/// Counts what a wrapper has read and written, and refuses growth past the limit.
void count_unpacking(const Origin& content, uint64_t read, uint64_t written);

}  // namespace jitprobe::trace
