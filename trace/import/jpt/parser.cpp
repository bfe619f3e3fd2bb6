#include "trace/import/jpt/parser.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace jitprobe::trace::jpt {

void Parser::parse(std::span<const std::byte> bytes) {
  file_size_ += bytes.size();
  while (!bytes.empty()) {
    const std::span<std::byte> room = chunk_->storage().subspan(filled_);
    const size_t size = std::min(room.size(), bytes.size());
    std::memcpy(room.data(), bytes.data(), size);
    bytes = bytes.subspan(size);
    filled_ += static_cast<uint32_t>(size);
    if (size == room.size()) end_chunk();
  }
}

void Parser::end_chunk() {
  ChunkPtr chunk = std::exchange(chunk_, make_chunk());
  chunk->size = std::exchange(filled_, 0);
  if (!reader_) {
    reader_.emplace(chunk->storage().first(chunk->size), sink_);
  } else if (reader_->is_ring() && chunk->size >= sizeof chunk->header &&
             (chunk->header.kind == format::ChunkKind::events ||
              chunk->header.kind == format::ChunkKind::switches)) {
    reader_->note_process(chunk->header);
    ring_.push_back(std::move(chunk));
  } else {
    reader_->add(std::move(chunk));
  }
}

Health Parser::finish() {
  end_chunk();
  Reader& reader = *reader_;
  reader.end_definitions();
  std::ranges::stable_sort(ring_, {}, [](const ChunkPtr& chunk) {
    return std::pair(chunk->header.kind == format::ChunkKind::events, chunk->header.opened);
  });
  for (ChunkPtr& chunk : ring_) reader.add(std::move(chunk));
  return reader.finish(file_size_);
}

}  // namespace jitprobe::trace::jpt
