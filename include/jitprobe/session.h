// Recording from inside a program. Under `jitprobe record` none of this is needed.
#pragma once

#include <jitprobe/exception.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace jitprobe {

struct SessionOptions {
  /// Keep only about this many bytes of the latest events. 0 keeps all, and the file grows.
  uint64_t ring_bytes = 0;
};

/// While one lives, all probes of this process and of its forks record into `path`, also probes
/// that were emitted earlier. It may start and end while other threads run probes.
class JITPROBE_API Session {
 public:
  /// Moves an existing file to `path`.old. Throws if the file can't be made, or if another Session
  /// lives. Under `jitprobe record` it takes the events over until it ends.
  explicit Session(const std::filesystem::path& path, SessionOptions options = {});
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether probes go to a trace now.
JITPROBE_API bool is_recording();

/// States in the trace that it lacks events, and why. Every command that reads it shows `reason`.
JITPROBE_API void report_loss(std::string_view reason);

}  // namespace jitprobe
