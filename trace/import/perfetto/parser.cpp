#include "trace/import/perfetto/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "trace/import/perfetto/kernel_events.h"
#include "trace/import/perfetto/track_events.h"
#include "trace/import/wrappers/inflater.h"

namespace jitprobe::trace::perfetto {
namespace {

constexpr uint64_t kClearsState = 1, kNeedsState = 2;
namespace defaults {
constexpr uint32_t kClockId = 58, kEvents = 11, kTrack = 11, kCounter = 31, kRealCounter = 45;
}
constexpr uint32_t kInternedId = 1, kInternedText = 2, kThreadStartTime = 6;
constexpr size_t kBlockSize = size_t{1} << 20;

/// They describe the recording itself: its settings, statistics, markers and id.
constexpr std::array kBookkeeping = {33U, 35U, 36U, 69U, 89U};

/// The kinds of skipping that lose events which we could otherwise show.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kLosses = {{
    {"perfetto_kernel_overruns", "the kernel's buffer overran {}"},
    {"perfetto_sequence_gaps", "the recorder dropped packets {}"},
    {"perfetto_packets_without_state", "the names that a packet refers to were lost {}"},
    {"perfetto_events_without_time", "an event had no time on the trace's clock {}"},
}};

/// What a packet says of itself.
struct Envelope {
  explicit Envelope(std::string_view packet) {
    for_each_field(packet, [&](const Field& field) {
      switch (field.tag) {
        case packet::kTime: timestamp = field.number; break;
        case packet::kClockId: clock = static_cast<uint32_t>(field.number); break;
        case packet::kSequence: sequence = static_cast<uint32_t>(field.number); break;
        case packet::kFlags: flags |= field.number; break;
        case packet::kCleared: flags |= field.number != 0 ? kClearsState : 0; break;
        case packet::kDropped: follows_loss = field.number != 0; break;
        case packet::kInterned: interned = field.bytes; break;
        case packet::kDefaults: defaults = field.bytes; break;
        default:
          if (field.has_bytes) content = field;
      }
    });
  }

  std::optional<uint64_t> timestamp;
  std::optional<uint32_t> clock;
  uint32_t sequence = 0;
  uint64_t flags = 0;
  bool follows_loss = false;
  std::string_view interned;
  std::optional<std::string_view> defaults;
  Field content;
};

void intern(std::string_view data, Sequence& sequence) {
  for_each_field(data, [&](const Field& entry) {
    const auto table = static_cast<Table>(entry.tag);
    if (entry.tag > static_cast<uint32_t>(Table::locations) &&
        entry.tag != static_cast<uint32_t>(Table::strings)) {
      return;
    }
    sequence.interned[{table, number_of(entry.bytes, kInternedId)}] =
        table == Table::locations ? entry.bytes : bytes_of(entry.bytes, kInternedText);
  });
}

void set_defaults(std::string_view message, Sequence& sequence) {
  sequence.clock = static_cast<uint32_t>(number_of(message, defaults::kClockId));
  const std::string_view events = bytes_of(message, defaults::kEvents);
  sequence.track = number_of(events, defaults::kTrack);
  sequence.counters.clear();
  sequence.real_counters.clear();
  for_each_field(events, [&](const Field& field) {
    if (field.tag != defaults::kCounter && field.tag != defaults::kRealCounter) return;
    auto& uuids = field.tag == defaults::kCounter ? sequence.counters : sequence.real_counters;
    for_each_varint(field, [&](uint64_t uuid) { uuids.push_back(uuid); });
  });
}

class Parser : public Importer {
 public:
  Parser(Sink& sink, Origin origin) : timeline_(sink), origin_(std::move(origin)) {}

  void parse(std::span<const std::byte> bytes) override {
    stream_.parse(as_text(bytes), [&](std::string_view packet) { accept(packet, true); });
  }

  Health finish() override {
    clocks_.settle(timeline_.info());
    for (const std::string_view packet : std::exchange(packets_, {})) {
      try {
        play(Envelope(packet));
      } catch (const Damage&) {
        ++health()[Stat::damaged_events];
      }
    }
    kernel_.finish();
    blocks_.clear();

    health().cut_off = stream_.is_within_packet();
    if (stream_.is_damaged()) ++health()[Stat::damaged_chunks];
    for (const auto& [name, text] : kLosses) {
      if (const auto lost = health().skipped.find(name); lost != health().skipped.end()) {
        health().loss_reports.push_back(
            fmt::format(fmt::runtime(text), quantity(lost->second, "time(s)")));
      }
    }
    return timeline_.finish();
  }

 private:
  Health& health() { return timeline_.health(); }

  /// The first pass: keeps the packet, and takes what holds for the whole trace.
  void accept(std::string_view bytes, bool may_be_compressed) {
    try {
      std::optional<Field> packed;
      for_each_field(bytes, [&](const Field& field) {
        if (field.tag == packet::kCompressed || field.tag == packet::kZstd) packed = field;
      });
      if (packed) {
        if (!may_be_compressed)
          throw Refusal("it has compressed packets within compressed packets");
        unpack(*packed);
      } else if (!bytes.empty()) {
        count_kept(content_ ? *content_ : origin_, 1);
        const std::string_view packet = keep(bytes);
        timeline_.budget().earn(packet.size());
        learn(Envelope(packet));
        packets_.push_back(packet);
      }
    } catch (const Damage&) {
      ++health()[Stat::damaged_events];
    }
  }

  void unpack(const Field& packed) {
    const bool is_zstd = packed.tag == packet::kZstd;
    std::optional<Inflater>& inflater = is_zstd ? zstd_inflater_ : zlib_inflater_;
    if (!inflater) {
      if (!content_) content_ = inside(origin_);
      inflater.emplace(is_zstd ? Inflater::Framing::zstd : Inflater::Framing::gzip_or_zlib,
                       *content_);
    }
    inflater->reset();
    PacketStream stream;
    inflater->inflate(packed.bytes, [&](std::string_view bytes) {
      stream.parse(bytes, [&](std::string_view packet) { accept(packet, false); });
    });
    if (!inflater->has_ended() || stream.is_damaged() || stream.is_within_packet()) {
      ++health()[Stat::damaged_chunks];
    }
  }

  std::string_view keep(std::string_view bytes) {
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < bytes.size()) {
      blocks_.emplace_back().reserve(std::max(kBlockSize, bytes.size()));
    }
    std::string& block = blocks_.back().append(bytes);
    return std::string_view(block).substr(block.size() - bytes.size());
  }

  void learn(const Envelope& envelope) {
    const std::string_view content = envelope.content.bytes;
    switch (const uint32_t kind = envelope.content.tag) {
      case packet::kClocks: clocks_.add_snapshot(envelope.sequence, content); break;
      case packet::kTrack: descriptors_.add_track(content); break;
      case packet::kProcess: descriptors_.add_process(content); break;
      case packet::kProcessTree: descriptors_.add_process_tree(content); break;
      case packet::kSystemInfo: kernel_.add_system_info(content); break;
      case 0:
      case packet::kThread:
      case packet::kEvent:
      case packet::kFtrace: break;
      default:
        if (std::ranges::count(kBookkeeping, kind) == 0) {
          health().skip(fmt::format("perfetto_packet_field_{}", kind));
        }
    }
  }

  /// The second pass, again in the file's order.
  void play(const Envelope& envelope) {
    const auto [entry, is_new] = sequences_.try_emplace(envelope.sequence);
    Sequence& sequence = entry->second;
    // The first packet of a sequence always claims to follow a loss.
    if (envelope.follows_loss && !is_new) {
      health().skip("perfetto_sequence_gaps");
      sequence.is_intact = false;
    }
    if ((envelope.flags & kClearsState) != 0)
      sequence = {.is_intact = true, .thread = sequence.thread};
    if ((envelope.flags & kNeedsState) != 0 && !sequence.is_intact) {
      health().skip("perfetto_packets_without_state");
      return;
    }
    intern(envelope.interned, sequence);
    if (envelope.defaults) set_defaults(*envelope.defaults, sequence);

    const std::string_view content = envelope.content.bytes;
    if (envelope.content.tag == packet::kClocks) {
      clocks_.restart(envelope.sequence, content);
      return;
    }
    // Any packet moves an incremental clock on.
    const std::optional<int64_t> time = time_of(envelope, sequence);
    if (envelope.content.tag == packet::kFtrace) {
      kernel_.add_bundle(content);
    } else if (envelope.content.tag == packet::kThread) {
      sequence.thread = &descriptors_.add_thread(content);
      sequence.microseconds = number_of(content, kThreadStartTime);
    } else if (envelope.content.tag == packet::kEvent) {
      time ? events_.add(*time, content, sequence) : health().skip("perfetto_events_without_time");
    }
  }

  std::optional<int64_t> time_of(const Envelope& envelope, Sequence& sequence) {
    if (envelope.timestamp) {
      const uint32_t clock = envelope.clock.value_or(sequence.clock);
      return clocks_.time_of(envelope.sequence, clock, *envelope.timestamp);
    }
    if (envelope.content.tag != packet::kEvent) return std::nullopt;
    const std::optional<uint64_t> old = old_timestamp(envelope.content.bytes, sequence);
    return old ? clocks_.time_of(0, Clocks::kMonotonic, *old) : std::nullopt;
  }

  Timeline timeline_;
  Origin origin_;
  PacketStream stream_;
  std::optional<Origin> content_;
  std::optional<Inflater> zlib_inflater_;
  std::optional<Inflater> zstd_inflater_;
  std::deque<std::string> blocks_;
  std::deque<std::string_view> packets_;
  std::unordered_map<uint32_t, Sequence> sequences_;
  Clocks clocks_;
  Descriptors descriptors_{timeline_};
  TrackEvents events_{timeline_, descriptors_};
  KernelEvents kernel_{timeline_, clocks_};
};

}  // namespace

std::unique_ptr<Importer> make_parser(Sink& sink, const Origin& origin) {
  return std::make_unique<Parser>(sink, origin);
}

}  // namespace jitprobe::trace::perfetto
