// Recording from inside a program. Under `jitprobe record` none of this is needed.
#pragma once

#include <jitprobe/detail/calls.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace jitprobe {

struct SessionOptions {
  /// Keep only about this many bytes of the latest events. 0 keeps all, and the file grows.
  uint64_t ring_bytes = 0;
};

/// While one lives, all probes of this process and of its forks record into `path`, also probes
/// that were emitted earlier. It may start and end while other threads run probes.
class Session {
 public:
  /// Moves an existing file to `path`.old. Throws if the file can't be made, or if another Session
  /// lives. Under `jitprobe record` it takes the events over until it ends.
  explicit Session(const std::filesystem::path& path, SessionOptions options = {}) {
    const jitprobe_session_options known{sizeof known, options.ring_bytes};
    detail::succeed(jitprobe_session_start(path.c_str(), &known, &session_));
  }
  ~Session() { jitprobe_session_end(session_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  jitprobe_session* session_ = nullptr;
};

/// Whether probes go to a trace now.
inline bool is_recording() { return jitprobe_is_recording() != 0; }

/// States in the trace that it lacks events, and why. Every command that reads it shows `reason`.
inline void report_loss(std::string_view reason) {
  detail::succeed(jitprobe_report_loss(std::string(reason).c_str()));
}

}  // namespace jitprobe
