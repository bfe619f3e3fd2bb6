#include "tests/fuzz/compact_jpt.h"

#include <cstring>

#include "runtime/format.h"
#include "tests/support/trace_builder.h"
#include "trace/import/text.h"

namespace jitprobe::fuzz {
namespace {

using format::kChunkSize;
using trace::take_until;

constexpr size_t kMaxChunks = 12;

void add_to(std::string& bytes, size_t offset, uint64_t amount) {
  uint64_t number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  number += amount;
  std::memcpy(&bytes[offset], &number, sizeof number);
}

}  // namespace

std::string expand_jpt(std::string_view compact) {
  std::string file(take_until(compact, kNextChunk));
  for (size_t chunks = 1; !compact.empty() && chunks <= kMaxChunks; ++chunks) {
    const size_t start = chunks * kChunkSize;
    file.resize(start);
    std::string_view chunk = take_until(compact, kNextChunk);
    file += take_until(chunk, kNextDefinition);
    while (!chunk.empty()) file += test::framed(std::string(take_until(chunk, kNextDefinition)));
    const size_t size = file.size() - start;
    // One that is too short for its header stands for a file that was cut off.
    if (size < sizeof(format::ChunkHeader)) break;
    file.resize(start + kChunkSize);
    add_to(file, start + offsetof(format::ChunkHeader, fill), size);
    add_to(file, offsetof(format::FileHeader, chunk_count), 1);
  }
  return file;
}

}  // namespace jitprobe::fuzz
