// zip, read from front to back by its local headers, so that it needs no file.
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include "printer/escape.h"
#include "trace/import/wrappers/content.h"
#include "trace/import/wrappers/inflater.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::trace {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kDirectoryMagic = "PK\1\2";
constexpr std::string_view kDescriptorMagic = "PK\7\x08";
constexpr size_t kHeaderSize = 30;
/// The longest data descriptor, and the magic number after it.
constexpr size_t kDescriptorRoom = 28;
constexpr uint16_t kEncrypted = 1, kHasDescriptor = 8;
constexpr uint16_t kStored = 0, kDeflated = 8;
constexpr uint16_t kZip64Field = 1;
constexpr size_t kMaxNamedMembers = 10;

template <typename Integer>
Integer number_at(std::string_view bytes, size_t offset) {
  Integer value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

uint64_t packed_size(std::string_view header, std::string_view extra) {
  const auto size = number_at<uint32_t>(header, 18);
  while (size == UINT32_MAX && extra.size() >= 20) {
    if (number_at<uint16_t>(extra, 0) == kZip64Field) return number_at<uint64_t>(extra, 12);
    extra.remove_prefix(std::min<size_t>(extra.size(), 4 + number_at<uint16_t>(extra, 2)));
  }
  return size;
}

struct Member {
  std::string name;
  bool is_deflated = false;
  bool has_descriptor = false;
  uint64_t stored_left = 0;
  uint32_t stated_checksum = 0;
  uint32_t checksum = 0;
  std::string start;
  enum class Use : uint8_t { undecided, read, skipped } use = Use::undecided;
};

class Archive : public Importer {
 public:
  Archive(Sink& sink, const Origin& content)
      : content_(sink, content), inflater_(Inflater::Framing::none, content), origin_(content) {}

  void parse(std::span<const std::byte> bytes) override {
    if (part_ == Part::directory) return;
    pending_.append(as_text(bytes));
    std::string_view rest = pending_;
    while (step(rest)) {
    }
    pending_.erase(0, pending_.size() - rest.size());
  }

  Health finish() override {
    if (part_ == Part::data) decide();
    if (!has_trace_) {
      throw Refusal(part_ == Part::directory
                        ? "no file in this zip is a trace in a known format: " + known_formats()
                        : "the zip was cut off before any trace in it");
    }
    return content_.finish(part_ != Part::directory);
  }

 private:
  enum class Part : uint8_t { header, data, descriptor, directory };

  /// False if it needs more bytes.
  bool step(std::string_view& rest) {
    switch (part_) {
      case Part::header: return read_header(rest);
      case Part::data: return read_data(rest);
      case Part::descriptor: return read_descriptor(rest);
      case Part::directory: break;
    }
    return false;
  }

  bool read_header(std::string_view& rest) {
    if (rest.size() < kHeaderSize) return false;
    if (!rest.starts_with(kMemberMagic)) {
      if (!rest.starts_with("PK")) refuse("is followed by damaged data; copy the zip again");
      part_ = Part::directory;
      return false;
    }
    const size_t name_size = number_at<uint16_t>(rest, 26);
    const size_t extra_size = number_at<uint16_t>(rest, 28);
    if (rest.size() < kHeaderSize + name_size + extra_size) return false;
    const auto flags = number_at<uint16_t>(rest, 6);
    const auto method = number_at<uint16_t>(rest, 8);
    member_ = {.name = std::string(rest.substr(kHeaderSize, name_size)),
               .is_deflated = method == kDeflated,
               .has_descriptor = (flags & kHasDescriptor) != 0,
               .stored_left = packed_size(rest, rest.substr(kHeaderSize + name_size, extra_size)),
               .stated_checksum = number_at<uint32_t>(rest, 14)};
    if ((flags & kEncrypted) != 0) refuse("is encrypted; unpack it first");
    if (method != kStored && method != kDeflated) refuse("is not deflated; unpack it first");
    rest.remove_prefix(kHeaderSize + name_size + extra_size);
    inflater_.reset();
    part_ = Part::data;
    return true;
  }

  bool read_data(std::string_view& rest) {
    if (member_.is_deflated) {
      rest = inflater_.inflate(rest, [&](std::string_view bytes) { write(bytes); });
      if (!inflater_.has_ended()) return false;
    } else {
      const auto size = static_cast<size_t>(std::min<uint64_t>(rest.size(), member_.stored_left));
      count_unpacking(origin_, size, size);
      write(rest.substr(0, size));
      rest.remove_prefix(size);
      member_.stored_left -= size;
      if (member_.stored_left > 0) return false;
    }
    decide();
    part_ = Part::descriptor;
    return true;
  }

  bool read_descriptor(std::string_view& rest) {
    if (member_.has_descriptor) {
      if (rest.size() < kDescriptorRoom) return false;
      const size_t start = rest.starts_with(kDescriptorMagic) ? kDescriptorMagic.size() : 0;
      member_.stated_checksum = number_at<uint32_t>(rest, start);
      // Only what follows tells whether its two sizes have 4 or 8 bytes.
      const std::string_view next = rest.substr(start + 12);
      const bool is_short = next.starts_with(kMemberMagic) || next.starts_with(kDirectoryMagic);
      rest.remove_prefix(start + (is_short ? 12 : 20));
    }
    if (member_.checksum != member_.stated_checksum) {
      refuse(member_.has_descriptor && !member_.is_deflated
                 ? "is stored without its size; unpack it first"
                 : "is damaged; copy the zip again");
    }
    part_ = Part::header;
    return true;
  }

  void write(std::string_view bytes) {
    member_.checksum = static_cast<uint32_t>(
        crc32_z(member_.checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    if (member_.use == Member::Use::read) content_.write(bytes);
    if (member_.use != Member::Use::undecided) return;
    member_.start.append(bytes);
    if (member_.start.size() >= kStartSize) decide();
  }

  /// The first trace is read. Folders, notes and the like are not missed.
  void decide() {
    if (member_.use != Member::Use::undecided) return;
    member_.use = Member::Use::skipped;
    if (!is_known_format(member_.start)) return;
    if (!std::exchange(has_trace_, true)) {
      member_.use = Member::Use::read;
      content_.write(member_.start);
    } else if (unread_traces_++ < kMaxNamedMembers) {
      content_.report_loss(fmt::format(
          "only the zip's first trace was read, not {}; unpack it first", member_.name));
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Refusal(fmt::format("{} in the zip {}", escaped(member_.name), cause));
  }

  Content content_;
  Inflater inflater_;
  Origin origin_;
  std::string pending_;
  Part part_ = Part::header;
  Member member_;
  bool has_trace_ = false;
  uint64_t unread_traces_ = 0;
};

}  // namespace

bool is_zip(std::string_view start) { return start.starts_with(kMemberMagic); }

std::unique_ptr<Importer> make_zip_importer(Sink& sink, const Origin& origin) {
  return std::make_unique<Archive>(sink, inside(origin));
}

}  // namespace jitprobe::trace
