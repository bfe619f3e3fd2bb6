// Cuts a stream of bytes into TracePackets.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace jitprobe::trace::perfetto {

/// TracePacket's fields.
namespace packet {
inline constexpr uint32_t kFtrace = 1, kProcessTree = 2, kUid = 3, kClocks = 6, kTime = 8,
                          kSequence = 10, kEvent = 11, kInterned = 12, kFlags = 13, kCleared = 41,
                          kDropped = 42, kProcess = 43, kThread = 44, kSystemInfo = 45,
                          kCompressed = 50, kClockId = 58, kDefaults = 59, kTrack = 60, kZstd = 133;
}

/// The format has no magic number, so this decodes the first packets.
bool recognizes(std::string_view start);

class PacketStream {
 public:
  /// Refuses a packet past the limit on size.
  void parse(std::string_view bytes, const std::function<void(std::string_view)>& on_packet);

  /// Something other than a packet came. Nothing marks where the next one starts.
  bool is_damaged() const { return is_damaged_; }
  bool is_within_packet() const { return !pending_.empty(); }

 private:
  std::string pending_;
  bool is_damaged_ = false;
};

}  // namespace jitprobe::trace::perfetto
