// Reads a trace of any version, from bytes that are cut anywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "trace/import/jpt/scanner.h"

namespace jitprobe::trace::jpt {

/// Also true of a trace that was cut off within its magic number.
bool recognizes(std::string_view start);

/// Memory does not grow with a trace's events, but a stream is held, packed, until its end if it is
/// a ring or has begin probes. It throws if the bytes are not a trace that this version reads.
/// Nothing past the header is an error: damage is counted.
class Parser : public Importer {
 public:
  explicit Parser(Sink& sink, Origin origin = {}, Hits hits = Hits::wanted);

  void parse(std::span<const std::byte> bytes) override;
  Health finish() override;

  /// Takes the place of both, and reads only what it needs of the origin's file.
  Health read_file();

 private:
  void choose_scanner();
  void excuse_from_bomb_check(uint64_t bytes) const;

  Origin origin_;
  Destination destination_;
  std::unique_ptr<Scanner> scanner_;
  std::vector<std::byte> gathered_;
  uint64_t position_ = 0;
};

}  // namespace jitprobe::trace::jpt
