#include "tests/fuzz/compact_jpt.h"

#include <cstring>

#include "recorder/blocks/block_reading.h"
#include "tests/support/trace_builder.h"
#include "trace/import/text.h"

namespace jitprobe::fuzz {
namespace {

namespace version_1 = trace::jpt::version_1;
using format::kChunkSize;
using trace::take_until;

constexpr size_t kMaxChunks = 12;
constexpr size_t kKeptOfHeader = offsetof(format::FileHeader, samples) + 48;

void add_to(std::string& bytes, size_t offset, uint64_t amount) {
  uint64_t number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  number += amount;
  std::memcpy(&bytes[offset], &number, sizeof number);
}

}  // namespace

std::string expand_version_1(std::string_view compact) {
  std::string file(take_until(compact, kNextChunk));
  for (size_t chunks = 1; !compact.empty() && chunks <= kMaxChunks; ++chunks) {
    const size_t start = chunks * kChunkSize;
    file.resize(start);
    std::string_view chunk = take_until(compact, kNextChunk);
    file += take_until(chunk, kNextDefinition);
    while (!chunk.empty()) file += test::framed(std::string(take_until(chunk, kNextDefinition)));
    const size_t size = file.size() - start;
    // One that is too short for its header stands for a file that was cut off.
    if (size < version_1::kChunkHeaderSize) break;
    file.resize(start + kChunkSize);
    add_to(file, start + offsetof(format::ChunkHeader, fill), size);
    add_to(file, offsetof(version_1::FileHeader, chunk_count), 1);
  }
  return file;
}

std::string compact_version_2(std::string file) {
  return file.erase(kKeptOfHeader, format::kHeaderSize - kKeptOfHeader);
}

std::string expand_version_2(std::string_view compact) {
  format::FileHeader header{};
  compact.remove_prefix(compact.copy(reinterpret_cast<char*>(&header), kKeptOfHeader));
  header.ending = compact.size() % 2 == 0 ? format::Ending::exited : format::Ending::unfinished;
  header.checksum = blocks::checksum_of(header);
  std::string file(format::kHeaderSize, '\0');
  std::memcpy(file.data(), &header, sizeof header);
  file += compact;
  format::BlockHeader block{};
  for (size_t offset = format::kHeaderSize; offset + sizeof block <= file.size();) {
    std::memcpy(&block, &file[offset], sizeof block);
    const auto rest = std::as_bytes(std::span(file)).subspan(offset + sizeof block);
    const auto content = rest.first(std::min<uint64_t>(block.size, rest.size()));
    block.content_checksum = blocks::checksum(content, header.run);
    block.header_checksum = blocks::checksum_of(block, header.run);
    std::memcpy(&file[offset], &block, sizeof block);
    offset += format::block_size(content.size());
  }
  return file;
}

}  // namespace jitprobe::fuzz
