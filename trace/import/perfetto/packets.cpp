#include "trace/import/perfetto/packets.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/import/importer.h"
#include "trace/import/perfetto/fields.h"

namespace jitprobe::trace::perfetto {
namespace {

constexpr char kPacketKey = 0x0a;
constexpr uint64_t kMaxPacketMebibytes = 256;
constexpr int kConvincingPackets = 3;

/// Takes a packet's key and size from `rest`, unless it ends within them.
std::optional<uint64_t> take_size(std::string_view& rest) {
  if (rest.empty()) return std::nullopt;
  if (rest.front() != kPacketKey) throw protozero::invalid_tag_exception();
  const char* at = &rest.front() + 1;
  try {
    const uint64_t size = protozero::decode_varint(&at, rest.data() + rest.size());
    rest.remove_prefix(at - rest.data());
    return size;
  } catch (const protozero::end_of_buffer_exception&) {
    return std::nullopt;
  }
}

bool is_typical(const protozero::pbf_reader& field) {
  using namespace packet;
  const auto is_one_of = [&](std::initializer_list<uint32_t> tags) {
    return std::ranges::count(tags, field.tag()) != 0;
  };
  return field.wire_type() == protozero::pbf_wire_type::varint
             ? is_one_of({kUid, kTime, kSequence})
             : is_one_of({kFtrace, kProcessTree, kClocks, kEvent, kCompressed, kTrack, kZstd});
}

/// A packet's key is a newline, so a text may decode by chance. But it has none of these.
bool is_control(unsigned char byte) {
  return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
}

}  // namespace

bool recognizes(std::string_view start) {
  if (std::ranges::none_of(start, is_control)) return false;
  bool has_typical_field = false;
  bool is_whole = true;
  try {
    for (int count = 0; is_whole && (count < kConvincingPackets || !has_typical_field); ++count) {
      const std::optional<uint64_t> size = take_size(start);
      if (!size) break;
      is_whole = *size <= start.size();
      const std::string_view present =
          start.substr(0, is_whole ? static_cast<size_t>(*size) : start.size());
      for (protozero::pbf_reader field(present.data(), present.size()); field.next();
           field.skip()) {
        has_typical_field |= is_typical(field);
      }
      start.remove_prefix(present.size());
    }
  } catch (const protozero::end_of_buffer_exception&) {
    return has_typical_field && !is_whole;
  } catch (const Damage&) {
    return false;
  }
  return has_typical_field;
}

void PacketStream::parse(std::string_view bytes,
                         const std::function<void(std::string_view)>& on_packet) {
  if (is_damaged_) return;
  pending_.append(bytes);
  std::string_view rest = pending_;
  for (std::string_view content = rest;; rest = content) {
    uint64_t size = 0;
    try {
      const std::optional<uint64_t> stated = take_size(content);
      if (!stated) break;
      size = *stated;
    } catch (const Damage&) {
      is_damaged_ = true;
      rest = {};
      break;
    }
    if (size > kMaxPacketMebibytes << 20) {
      throw Refusal(fmt::format("it has a packet of more than {} MiB, so it is damaged",
                                kMaxPacketMebibytes));
    }
    if (size > content.size()) break;
    on_packet(content.substr(0, static_cast<size_t>(size)));
    content.remove_prefix(static_cast<size_t>(size));
  }
  pending_.erase(0, pending_.size() - rest.size());
}

}  // namespace jitprobe::trace::perfetto
