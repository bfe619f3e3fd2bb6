#include "trace/import/jpt/shelf.h"

#include <algorithm>

#include "recorder/blocks/block_reading.h"
#include "recorder/blocks/packing.h"

namespace jitprobe::trace::jpt {
namespace {

constexpr uint64_t kBytesInMemory = 16 << 20;

Bytes allocate(size_t size) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  Bytes bytes = {std::make_unique_for_overwrite<std::byte[]>(size + blocks::kUnpackingSlack)};
  bytes.view = {bytes.storage.get(), size};
  std::fill_n(&bytes.storage[size], blocks::kUnpackingSlack, std::byte{0});
  return bytes;
}

}  // namespace

Piece Shelf::keep(std::span<const std::byte> bytes, uint64_t offset) {
  if (file_ == nullptr || bytes_in_memory_ < kBytesInMemory) return keep_in_memory(bytes);
  return {.offset = offset,
          .size = static_cast<uint32_t>(bytes.size()),
          .checksum = blocks::checksum(bytes, 0)};
}

Piece Shelf::keep_in_memory(std::span<const std::byte> bytes) {
  Piece piece = {.bytes = allocate(bytes.size()), .size = static_cast<uint32_t>(bytes.size())};
  std::ranges::copy(bytes, piece.bytes.storage.get());
  bytes_in_memory_ += bytes.size();
  return piece;
}

Bytes Shelf::take(Piece& piece) {
  Bytes bytes = std::move(piece.bytes);
  if (bytes.storage) {
    bytes_in_memory_ -= piece.size;
  } else if (bytes.view.data() == nullptr) {
    bytes = allocate(piece.size);
    if (file_->read_at(piece.offset, {bytes.storage.get(), piece.size}) != piece.size ||
        blocks::checksum(bytes.view, 0) != piece.checksum) {
      return {};
    }
  }
  if (!piece.is_packed) return bytes;
  // A byte stands for eight words at most.
  Bytes records = allocate(std::min<size_t>(blocks::kMaxRecordBytes, 64 * size_t{piece.size}));
  records.view =
      records.view.first(blocks::unpack(bytes.view, {records.storage.get(), records.view.size()}));
  return records;
}

}  // namespace jitprobe::trace::jpt
