// Bytes in memory, which an importer takes for a file.
#pragma once

#include <string_view>

#include "trace/import/importer.h"

namespace jitprobe::test {

struct MemoryFile : trace::RandomAccess {
  explicit MemoryFile(std::string_view all) : bytes(all) {}

  uint64_t size() const override { return bytes.size(); }
  size_t read_at(uint64_t offset, std::span<std::byte> into) const override {
    if (offset >= bytes.size()) return 0;
    return bytes.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  }

  std::string_view bytes;
};

}  // namespace jitprobe::test
