// Where parts of a trace wait for their turn. If the file can be read again, only the first few
// megabytes of them wait in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "trace/import/importer.h"

namespace jitprobe::trace::jpt {

struct Bytes {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would fill itself with zeros
  std::unique_ptr<std::byte[]> storage;
  std::span<const std::byte> view;
};

struct Piece {
  Bytes bytes;  ///< without storage if they are left in the file
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t checksum = 0;
  bool is_packed = false;
  bool is_cut = false;  ///< by the file's end

  /// To take while this one still waits.
  Piece borrowed() const {
    return {{nullptr, bytes.view}, offset, size, checksum, is_packed, is_cut};
  }
};

class Shelf {
 public:
  explicit Shelf(const RandomAccess* file) : file_(file) {}

  Piece keep(std::span<const std::byte> bytes, uint64_t offset);
  Piece keep_in_memory(std::span<const std::byte> bytes);
  /// Unpacked, as far as it is sound. Empty if a running program has written over it meanwhile.
  Bytes take(Piece& piece);

 private:
  const RandomAccess* file_;
  uint64_t bytes_in_memory_ = 0;
};

}  // namespace jitprobe::trace::jpt
