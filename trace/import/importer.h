// How bytes become the model. A trace's content chooses its importer, never its name.
#pragma once

#include <jitprobe/exception.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// The bytes are not a trace that this version reads. The message does not say where they are from.
class Refusal : public Exception {
 public:
  using Exception::Exception;
};

/// Feeds one Sink. Both calls may throw a Refusal.
class Importer {
 public:
  virtual ~Importer() = default;

  /// Takes the next bytes, cut anywhere.
  virtual void parse(std::span<const std::byte> bytes) = 0;
  /// Ends with the sink's on_end.
  virtual Health finish() = 0;
};

/// The bytes that an importer is fed, for one that must look ahead or read them twice.
class RandomAccess {
 public:
  virtual ~RandomAccess() = default;

  virtual uint64_t size() const = 0;
  /// Fills `into`, unless the bytes end first. Returns how many it read.
  virtual size_t read_at(uint64_t offset, std::span<std::byte> into) const = 0;

  /// Of a file in a file system: whether some process records into it, and its number there.
  virtual bool has_writers() const { return false; }
  virtual std::optional<uint64_t> inode() const { return std::nullopt; }
};

/// The bytes that a trace's outermost wrapper has read, and that all its wrappers have written.
struct Unpacking {
  uint64_t read = 0;
  uint64_t written = 0;
  uint64_t max_growth = 200;  ///< of `written` over `read`
  uint64_t kept = 0;          ///< about the memory that the events take, where they are sorted
};

/// Where an importer's bytes come from.
struct Origin {
  /// Null for a pipe, in a browser and inside a wrapper. It outlives the importer. One that uses it
  /// is still given all bytes by parse(), and may ignore them.
  const RandomAccess* file = nullptr;
  uint32_t wrappers = 0;                 ///< how many were opened to get here
  std::shared_ptr<Unpacking> unpacking;  ///< null outside of them
};

/// A small file may unpack to millions of events. Refuses it before they fill the memory.
void count_kept(const Origin& origin, uint64_t events, uint64_t arguments = 0);

/// A format is told by so many bytes, or by all of a shorter trace.
inline constexpr size_t kStartSize = size_t{16} << 10;

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool is_known_format(std::string_view start);
/// Their names, for a message.
std::string known_formats();

/// Reads any format that we know.
std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin = {});

}  // namespace jitprobe::trace
